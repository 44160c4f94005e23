#include "io/describe.h"

#include <stdio.h>
#include <string.h>

#include "io/identity.h"

static void list_contents(H5File *file, const char *group, const char *const *names, FileSummary *summary) {
    for (; *names; names++) {
        char name[H5_NAME_SIZE];
        snprintf(name, sizeof name, "%s/%s", group, *names);
        size_t used = strlen(summary->contents);
        if (h5_has(file, name))
            snprintf(summary->contents + used, sizeof summary->contents - used, "%s%s", used ? ", " : "",
                     *names);
    }
}

static void describe_frames(H5File *file, FileSummary *summary) {
    H5Table steps = h5_table_open(file, "/step", ANY_SIZE, 1),
            times = h5_table_open(file, "/time", ANY_SIZE, 1);
    summary->frames = steps.rows;
    if (steps.rows > 0) {
        h5_table_read_as(file, &steps, 0, 1, H5T_NATIVE_INT64, &summary->first_step);
        h5_table_read_as(file, &steps, steps.rows - 1, 1, H5T_NATIVE_INT64, &summary->last_step);
        h5_table_read(file, &times, 0, 1, ANY_NUMBER, &summary->first_time);
        h5_table_read(file, &times, steps.rows - 1, 1, ANY_NUMBER, &summary->last_time);
    }
    h5_release(steps.id);
    h5_release(times.id);
    if (summary->kind == FILE_TRAJECTORY) {
        list_contents(file, "/particles/trajectory", NAMES("position", "velocity", "force"), summary);
        return;
    }
    list_contents(file, "",
                  NAMES("density", "charge_density", "potential", "electric_field_x", "electric_field_y",
                        "electric_field_z"),
                  summary);
    double points[3];
    h5_numbers(file, "/slabmd@points", WHOLE(1, INT32_MAX), 3, points);
    for (int axis = 0; axis < 3; axis++)
        summary->points[axis] = (int)points[axis];
}

bool describe_file(const char *path, FileSummary *summary, Error *error) {
    H5File file;
    Model model;
    h5_open(&file, path);
    FileKind kind = identity_read(&file, &model);
    *summary = (FileSummary){.kind = kind, .units = model.units, .box = model.box, .atoms = model.atoms};
    memcpy(summary->title, model.title, sizeof summary->title);
    if (kind == FILE_TRAJECTORY || kind == FILE_FIELDS)
        describe_frames(&file, summary);
    h5_close(&file);
    return h5_report(&file, error);
}

bool describe_kind(const char *path, FileKind *kind, Error *error) {
    H5File file;
    h5_open(&file, path);
    *kind = identity_read(&file, &(Model){0});
    h5_close(&file);
    return h5_report(&file, error);
}

const char *hdf5_library(void) {
    static char name[48];
    unsigned major = 0, minor = 0, release = 0;
    H5get_libversion(&major, &minor, &release);
    snprintf(name, sizeof name, "HDF5 %u.%u.%u", major, minor, release);
    return name;
}
