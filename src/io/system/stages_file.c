#include "io/system/stages_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "io/system/settings_file.h"

#define STEPS WHOLE(0, MOST_STEPS)
#define FLAG WHOLE(0, 1)
#define OPTIONS "/stage/options"
#define DESCENT "/stage/descent"

static const char *const task_names[] = {"run", "minimize", NULL};

/* The full name of an item of a group. It lasts until the end of the enclosing block. */
static const char *joined(char name[H5_NAME_SIZE], const char *group, const char *item) {
    snprintf(name, H5_NAME_SIZE, "%s%s", group, item);
    return name;
}

#define ITEM(group, item) joined((char[H5_NAME_SIZE]){""}, group, item)

/* A group's members must be named 1, 2 and so on. */
static int count_numbered(H5File *file, const char *group, int limit, const char *what) {
    H5G_info_t info = {0};
    if (!h5_has(file, group) ||
        !h5_check(file, H5Gget_info_by_name(file->id, group, &info, H5P_DEFAULT), group))
        return 0;
    if (info.nlinks > (hsize_t)limit)
        h5_refuse(file, "%s has %llu %s; the limit is %d", group, (unsigned long long)info.nlinks, what,
                  limit);
    for (int number = 1; h5_ok(file) && number <= (int)info.nlinks; number++) {
        char name[H5_NAME_SIZE];
        snprintf(name, sizeof name, "%s/%d", group, number);
        if (!h5_has(file, name))
            h5_refuse(file, "%s is missing; the %s must be named 1, 2 and so on", name, what);
    }
    return h5_ok(file) ? (int)info.nlinks : 0;
}

/* ---- Choosing a stage ---- */

static void read_identity(H5File *file, const char *group, StageInfo *stage) {
    char name[2 * STAGE_NAME_SIZE];
    snprintf(name, sizeof name, "stage%d", stage->number);
    if (h5_has(file, ITEM(group, "@name")))
        h5_texts(file, ITEM(group, "@name"), 1, name, sizeof name, 0);
    size_t length = strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_");
    if (length == 0 || name[length] || length >= STAGE_NAME_SIZE)
        h5_refuse(file, "%s@name: found '%s', expected 1 to %d letters, digits, - and _", group, name,
                  STAGE_NAME_SIZE - 1);
    else
        memcpy(stage->name, name, length + 1);
    stage->task = (StageTask)h5_choice(file, ITEM(group, "@task"), task_names, TASK_RUN);
    stage->force_tolerance = h5_number(file, ITEM(group, "@force_tolerance"), POSITIVE, 0);
    if (stage->force_tolerance > 0 && stage->task != TASK_MINIMIZE)
        h5_refuse(file, "%s@force_tolerance needs a @task of minimize", group);
}

static void check_members(H5File *file, const char *group) {
    h5_allow_only(file, group,
                  NAMES("@name", "@task", "@force_tolerance", "@first_step", "@new_velocities", "velocity",
                        "settings", "forcefield", "topology", "types", "particles", "groups", "holds",
                        "thermostats", "drift_removal", "walls", "constant_forces", "pulls", "boundary",
                        "deform"));
    for (const char *const *part = NAMES("position", "image", "velocity", "box/edges", "box/origin"); *part;
         part++)
        if (h5_has(file, ITEM(ITEM(group, "/particles/all/"), *part)))
            h5_refuse(file, "%s/particles/all/%s cannot be given; a stage takes it over from the one before",
                      group, *part);
}

static void read_stage_in_hand(H5File *file, StageInfo *stage) {
    stage->number = stage->count = (int)h5_number(file, "/stage@number", WHOLE(1, MAX_STAGES), REQUIRED);
    if (h5_has(file, "/study"))
        stage->count = count_numbered(file, "/study/stages", MAX_STAGES, "stages");
    read_identity(file, "/stage", stage);
    stage->is_done = h5_number(file, "/stage@is_done", FLAG, 0) != 0;
    if (h5_has(file, DESCENT)) {
        stage->descent_steps = (int64_t)h5_number(file, DESCENT "@steps", STEPS, REQUIRED);
        h5_numbers(file, DESCENT "@fire", (Interval){0, INFINITY, false, "0 or more"}, FIRE_MEMORY,
                   stage->fire_memory);
    }
    StudyOptions *options = &stage->options;
    double copies[3] = {1, 1, 1};
    setting_changes_read(file, OPTIONS, &options->changes);
    options->friction = h5_number(file, OPTIONS "@friction", NOT_NEGATIVE, -1);
    options->ewald_tolerance =
        h5_number(file, OPTIONS "@ewald_tolerance", (Interval){1e-6, 0.1, false, NULL}, -1);
    if (h5_has(file, OPTIONS "@replicate"))
        h5_numbers(file, OPTIONS "@replicate", WHOLE(1, INT32_MAX), 3, copies);
    for (int axis = 0; axis < 3; axis++)
        options->copies[axis] = (int)copies[axis];
}

/* A checkpoint to which somebody has added /stages begins a new study. */
static const char *study_root(H5File *file) {
    return h5_has(file, "/stages") ? "" : "/study";
}

StageInfo stage_select(H5File *file, int number) {
    StageInfo stage = {.options = {.friction = -1, .ewald_tolerance = -1, .copies = {1, 1, 1}}};
    const char *root = study_root(file);
    if (root[0] && number == STAGE_IN_HAND) {
        if (h5_has(file, "/stage"))
            read_stage_in_hand(file, &stage);
        return stage;
    }
    char group[sizeof file->overlay];
    stage.number = number == STAGE_IN_HAND ? 1 : number;
    stage.count = count_numbered(file, ITEM(root, "/stages"), MAX_STAGES, "stages");
    snprintf(group, sizeof group, "%s/stages/%d", root, stage.number);
    if (stage.number > stage.count)
        h5_refuse(file, "%s is missing", group);
    check_members(file, group);
    read_identity(file, group, &stage);
    file->root = root;
    memcpy(file->overlay, group, sizeof group);
    return stage;
}

/* ---- The way into a stage ---- */

/* Each copy of a replicated system has the rows of the file's atoms. The caller frees the result. */
static double *read_share(H5File *file, const char *name, EntryRows rows, int columns, Interval range) {
    if (!h5_has(file, name))
        return NULL;
    H5Table table = h5_table_open(file, name, rows.atoms, columns);
    double *values = allocate(rows.count * columns, sizeof *values);
    for (int64_t done = 0, part; h5_ok(file) && done < rows.count; done += part) {
        int64_t row = (rows.first + done) % rows.atoms;
        part = rows.count - done < rows.atoms - row ? rows.count - done : rows.atoms - row;
        h5_table_read(file, &table, row, part, range, &values[done * columns]);
    }
    h5_release(table.id);
    return values;
}

static VelocityChange read_change(H5File *file, const char *group, EntryRows rows) {
    VelocityChange change = {.factor = {1, 1, 1},
                             .add = (double(*)[3])read_share(file, ITEM(group, "/add"), rows, 3, ANY_NUMBER),
                             .removes_drift = h5_number(file, ITEM(group, "@remove_drift"), FLAG, 0) != 0,
                             .removes_spin = h5_number(file, ITEM(group, "@remove_spin"), FLAG, 0) != 0,
                             .kinetic_energy =
                                 (double)rows.copies *
                                 h5_number(file, ITEM(group, "@kinetic_energy"), NOT_NEGATIVE, -1)};
    if (h5_has(file, ITEM(group, "@factor")))
        h5_numbers(file, ITEM(group, "@factor"), ANY_NUMBER, 3, change.factor);
    double *chosen = read_share(file, ITEM(group, "/chosen"), rows, 1, FLAG);
    change.chosen = chosen ? allocate(rows.count, sizeof *change.chosen) : NULL;
    for (int64_t n = 0; chosen && n < rows.count; n++)
        change.chosen[n] = chosen[n] != 0;
    free(chosen);
    return change;
}

static void read_entry(H5File *file, const char *stage, EntryRows rows, StageEntry *entry) {
    entry->first_step = (int64_t)h5_number(file, ITEM(stage, "@first_step"), STEPS, -1);
    entry->new_velocities = h5_number(file, ITEM(stage, "@new_velocities"), FLAG, 0) != 0;
    entry->change_count = count_numbered(file, ITEM(stage, "/velocity"), MAX_VELOCITY_CHANGES, "changes");
    entry->changes = allocate(entry->change_count, sizeof *entry->changes);
    if (entry->new_velocities && entry->change_count > 0)
        h5_refuse(file, "%s has both @new_velocities and changes to the old ones", stage);
    for (int n = 0; n < entry->change_count; n++) {
        char group[H5_NAME_SIZE];
        snprintf(group, sizeof group, "%s/velocity/%d", stage, n + 1);
        h5_allow_only(file, group,
                      NAMES("@factor", "@remove_drift", "@remove_spin", "@kinetic_energy", "chosen", "add"));
        entry->changes[n] = read_change(file, group, rows);
    }
}

void stage_entry_read(H5File *file, const StageInfo *stage, EntryRows rows, StageEntry *entry) {
    H5File plain = *file;
    plain.overlay[0] = '\0';
    *entry = (StageEntry){.first_step = -1};
    if (file->overlay[0]) {
        read_entry(&plain, file->overlay, rows, entry);
    } else if (stage->descent_steps > 0) {
        entry->changes = allocate(entry->change_count = 1, sizeof *entry->changes);
        entry->changes[0] = read_change(&plain, DESCENT, rows);
    }
    file->error = plain.error;
}

void stage_entry_destroy(StageEntry *entry) {
    for (int n = 0; n < entry->change_count; n++) {
        free(entry->changes[n].chosen);
        free(entry->changes[n].add);
    }
    free(entry->changes);
    *entry = (StageEntry){.first_step = -1};
}

/* ---- Writing ---- */

struct StudyFile {
    H5File file;
    const char *root;
};

StudyFile *study_file_open(const char *path, Error *error) {
    StudyFile *study = allocate(1, sizeof *study);
    h5_open(&study->file, path);
    study->root = study_root(&study->file)[0] ? "/study" : "/";
    h5_report(&study->file, error);
    return study;
}

void study_file_close(StudyFile *study) {
    if (study)
        h5_close(&study->file);
    free(study);
}

void stage_write(H5File *file, const StageInfo *stage) {
    if (stage->number == 0)
        return;
    h5_set_integer(file, "/stage@number", stage->number);
    h5_set_text(file, "/stage@name", stage->name);
    h5_set_text(file, "/stage@task", task_names[stage->task]);
    h5_set_integer(file, "/stage@is_done", stage->is_done);
    if (stage->force_tolerance > 0)
        h5_set_number(file, "/stage@force_tolerance", stage->force_tolerance);
    if (stage->descent_steps > 0) {
        h5_set_integer(file, DESCENT "@steps", stage->descent_steps);
        h5_set(file, DESCENT "@fire", H5T_NATIVE_DOUBLE, FIRE_MEMORY, stage->fire_memory);
    }
    if (!has_later_stages(stage))
        return;
    const StudyOptions *options = &stage->options;
    setting_changes_write(file, OPTIONS, &options->changes);
    h5_set(file, OPTIONS "@replicate", H5T_NATIVE_INT, 3, options->copies);
    if (options->friction >= 0)
        h5_set_number(file, OPTIONS "@friction", options->friction);
    if (options->ewald_tolerance >= 0)
        h5_set_number(file, OPTIONS "@ewald_tolerance", options->ewald_tolerance);
    h5_copy_tree(file, "/study", &stage->study->file, stage->study->root);
}
