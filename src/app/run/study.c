#include "app/run/study.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "app/run/load.h"
#include "base/memory.h"
#include "io/system/stages_file.h"
#include "md/velocity_change.h"
#include "model/boundary.h"
#include "model/tiling.h"

void study_blame(const StageInfo *stage, Error *error) {
    if (error->status == STATUS_OK || stage->count < 2)
        return;
    const Error cause = *error;
    *error = (Error){0};
    error_set(error, cause.status, "stage %d (%s): %s", stage->number, stage->name, cause.message);
}

/* ---- Loading ---- */

static uint64_t fingerprint_of_physics(const Comm *comm, const Model *model, const Share *share) {
    return fingerprint_of_state(model, fingerprints_of_system(comm, model, share).system, 0);
}

static bool load_later_stage(Study *study, const char *path, Error *error) {
    const Model *first = &study->stages[0].model;
    PlannedStage *stage = &study->stages[study->count];
    const int number = first->stage.number + study->count;
    Share share;
    Error cause = {0};
    if (!load_stage(study->comm, path, number, first->stage.options.copies, &stage->model, &share,
                    &stage->entry, &cause))
        return error_set(error, cause.status, "stage %d: %s", number, cause.message);
    study->count++;
    stage->fingerprint = fingerprint_of_physics(study->comm, &stage->model, &share);
    stage->kinds = allocate(share.count, sizeof *stage->kinds);
    for (int n = 0; n < share.count; n++)
        stage->kinds[n] = share.atoms[n].kind;
    free(share.atoms);
    if (stage->model.atoms != first->atoms)
        return error_set(error, STATUS_INPUT, "%s: stage %d has other atoms than the checkpoint", path,
                         number);
    for (const PlannedStage *earlier = study->stages; earlier < stage; earlier++)
        if (strcmp(earlier->model.stage.name, stage->model.stage.name) == 0)
            return error_set(error, STATUS_INPUT, "%s: stages %d and %d are both named %s", path,
                             earlier->model.stage.number, number, stage->model.stage.name);
    return true;
}

bool study_load(Study *study, const Comm *comm, const char *path, const int copies[3], Error *error) {
    *study = (Study){.comm = comm};
    PlannedStage first = {0};
    if (!load_stage(comm, path, STAGE_IN_HAND, copies, &first.model, &study->share, &first.entry, error))
        return false;
    const int left = first.model.stage.count - first.model.stage.number;
    study->stages = allocate(left > 0 ? 1 + left : 1, sizeof *study->stages);
    study->stages[study->count++] = first;
    if (left <= 0)
        return true;

    int *all_copies = study->stages[0].model.stage.options.copies;
    if (!tiling_is_trivial(copies) && !tiling_is_trivial(all_copies))
        return error_set(error, STATUS_INPUT,
                         "%s has been replicated already; give --replicate once in a study", path);
    if (!tiling_is_trivial(copies))
        memcpy(all_copies, copies, sizeof(int[3]));
    study->stages[0].fingerprint = fingerprint_of_physics(comm, &first.model, &study->share);
    while (study->count <= left)
        if (!load_later_stage(study, path, error))
            return false;
    if (comm->rank == 0)
        study->file = study_file_open(path, error);
    for (int n = 0; n < study->count; n++) {
        study->stages[n].model.stage.study = study->file;
        study->stages[n].model.stage.options = study->stages[0].model.stage.options;
    }
    return comm_agree(comm, error);
}

void study_destroy(Study *study) {
    for (PlannedStage *stage = study->stages; stage < study->stages + study->count; stage++) {
        model_destroy(&stage->model);
        stage_entry_destroy(&stage->entry);
        free(stage->kinds);
    }
    study_file_close(study->file);
    free(study->stages);
    free(study->share.atoms);
    *study = (Study){0};
}

int study_find(const Study *study, const char *name, const char *path, Error *error) {
    char list[256] = "", number[16];
    int numbered = -1;
    for (int place = 0; place < study->count && study->stages[place].model.stage.number > 0; place++) {
        const StageInfo *stage = &study->stages[place].model.stage;
        if (strcmp(stage->name, name) == 0)
            return place;
        snprintf(number, sizeof number, "%d", stage->number);
        numbered = strcmp(number, name) == 0 ? place : numbered;
        size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s%s", used ? ", " : "", stage->name);
    }
    if (numbered < 0)
        error_set(error, STATUS_INPUT, "--stage %.100s: %s has %s%s", name, path,
                  list[0] ? "only these left: " : "no stages", list);
    return numbered;
}

/* ---- From one stage to the next ---- */

static bool asks_for_same_mesh(const Coulomb *a, const Coulomb *b) {
    return a->method == b->method && a->cutoff == b->cutoff && a->tolerance == b->tolerance &&
           a->alpha == b->alpha && a->order == b->order && memcmp(a->grid, b->grid, sizeof a->grid) == 0;
}

/* What a run would take from a checkpoint, if options gave it this stage's settings. */
static void go_on_counting(Model *model, const Model *end) {
    const Settings *now = &model->settings, *before = &end->settings;
    const bool is_rescaled = model->restraints.count && now->restraint_scale != before->restraint_scale;
    model->step = end->step;
    model->time = end->time;
    model->origin = end->origin;
    model->box_has_moved = end->box_has_moved;
    model->history = end->history;
    model->has_history = end->has_history && now->thermostat == before->thermostat &&
                         now->remove_drift == before->remove_drift && !is_rescaled &&
                         model->box.following_axes == end->box.following_axes;
    model->after_langevin = end->after_langevin;
    model->is_released = is_rescaled && now->restraint_scale == 0 && model->step > 0;
    if (asks_for_same_mesh(&model->coulomb, &end->coulomb))
        model->coulomb.ewald = end->coulomb.ewald;
}

static void start_counting(Model *model, int64_t step) {
    model->step = step;
    model->time = 0;
    model->origin = (TimeOrigin){step, 0};
    model->has_history = model->after_langevin = model->is_released = model->box_has_moved = false;
    model->coulomb.ewald = (Ewald){0};
}

static void take_over(Study *study, PlannedStage *stage, const Model *end) {
    Model *model = &stage->model;
    for (PlannedStage *other = study->stages; other < stage; other++) { /* one of them has the names */
        if (other->model.names.atoms > 0)
            model->names = other->model.names;
        other->model.names = (Names){0};
    }
    boundary_take_over(model, &end->box, &study->share);
    model->has_velocities = end->has_velocities;
    model->is_replicated = end->is_replicated;
    model->is_checkpoint = end->is_checkpoint;
    model->lineage = (Lineage){0};
    model->unfinished.steps_done = 0;
    go_on_counting(model, end);
    for (int n = 0; n < study->share.count; n++)
        study->share.atoms[n].kind = stage->kinds[n];
}

bool study_enter(Study *study, PlannedStage *stage, const Model *end, Error *error) {
    Model *model = &stage->model;
    const StageEntry *entry = &stage->entry;
    if (end)
        take_over(study, stage, end);
    if (model->stage.descent_steps > 0) /* its entry is for the minimiser */
        return true;
    if (entry->first_step >= 0)
        start_counting(model, entry->first_step);
    if (entry->new_velocities)
        model->has_velocities = false;
    for (int n = 0; n < entry->change_count; n++) {
        model->has_velocities = true;
        model->after_langevin = model->is_released = false; /* either would take away a drift that is meant */
        if (!change_velocities(study->comm, model, &entry->changes[n], &study->share, error))
            return false;
    }
    return !end || load_check_box(model, error);
}

bool load_last_run(const Comm *comm, const char *path, const int copies[3], Model *model, Share *share,
                   Error *error) {
    Study study;
    if (study_load(&study, comm, path, copies, error)) {
        const Model first = study.stages->model;
        PlannedStage *stage = &study.stages[study.count - 1];
        while (stage > study.stages && stage->model.stage.task != TASK_RUN)
            stage--;
        if (study_enter(&study, stage, stage > study.stages ? &first : NULL, error)) {
            *model = stage->model;
            *share = study.share;
            model->stage = (StageInfo){0};
            stage->model = (Model){0};
            study.share = (Share){0};
        }
    }
    study_destroy(&study);
    return error->status == STATUS_OK;
}
