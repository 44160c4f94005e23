#include "io/frames/fields_file.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "io/frames/series.h"
#include "md/observe/fields.h"

struct FieldsFile {
    Frames frames; /* its own series are numbered as the fields are */
};

enum { SAMPLES = SERIES_FIRST_OWN + FIELD_DENSITY + 1, BOX_SERIES };

static const struct {
    const char *name, *unit[2]; /* by Units */
} fields_info[] = {
    [FIELD_CHARGE_DENSITY] = {"/charge_density", {"q sigma-3", "e nm-3"}},
    [FIELD_POTENTIAL] = {"/potential", {"epsilon q-1", "kJ mol-1 e-1"}},
    [FIELD_ELECTRIC_X] = {"/electric_field_x", {"epsilon sigma-1 q-1", "kJ mol-1 nm-1 e-1"}},
    [FIELD_ELECTRIC_Y] = {"/electric_field_y", {"epsilon sigma-1 q-1", "kJ mol-1 nm-1 e-1"}},
    [FIELD_ELECTRIC_Z] = {"/electric_field_z", {"epsilon sigma-1 q-1", "kJ mol-1 nm-1 e-1"}},
    [FIELD_DENSITY] = {"/density", {"sigma-3", "nm-3"}},
};

static void write_header(Frames *frames) {
    const Model *model = frames->start->model;
    const hsize_t *shape = frames->series[SERIES_FIRST_OWN + FIELD_POTENTIAL].shape;
    h5_set(&frames->file, "/slabmd@points", H5T_NATIVE_HSIZE, 3, (hsize_t[]){shape[3], shape[2], shape[1]});
    h5_write_texts(&frames->file, "/type_name", model->type_count, model->types->name, sizeof *model->types);
}

FieldsFile *fields_file_create(const char *path, const RunStart *start, const int points[3],
                               bool is_averaged) {
    const Model *model = start->model;
    FieldsFile *fields = allocate(1, sizeof *fields);
    fields->frames = (Frames){.kind = FILE_FIELDS,
                              .path = path,
                              .start = start,
                              .time_unit = model->units == UNITS_REDUCED ? "tau" : "ps",
                              .write_header = write_header,
                              .series_count = BOX_SERIES + 1};
    fields->frames.series[BOX_SERIES] = (Series){.name = "/box",
                                                 .unit = model->units == UNITS_REDUCED ? "sigma" : "nm",
                                                 .type = H5T_NATIVE_DOUBLE,
                                                 .rank = 3,
                                                 .shape = {0, 3, 3},
                                                 .absent = !model_box_varies(model)};
    fields->frames.series[SAMPLES] =
        (Series){.name = "/samples", .type = H5T_NATIVE_INT64, .rank = 1, .absent = !is_averaged};
    for (int field = 0; field <= FIELD_DENSITY; field++) {
        bool by_type = field == FIELD_DENSITY;
        Series *series = &fields->frames.series[SERIES_FIRST_OWN + field];
        *series = (Series){.name = fields_info[field].name,
                           .unit = fields_info[field].unit[model->units],
                           .type = H5T_NATIVE_FLOAT,
                           .rank = 4 + by_type,
                           .shape = {0, model->type_count},
                           .absent = !by_type && model->coulomb.method == COULOMB_NONE};
        memcpy(&series->shape[1 + by_type], (hsize_t[]){points[2], points[1], points[0]}, sizeof(hsize_t[3]));
    }
    frames_init(&fields->frames);
    return fields;
}

void fields_file_old_points(const char *path, int points[3]) {
    H5File old;
    double stored[3];
    h5_open(&old, path);
    h5_numbers(&old, "/slabmd@points", WHOLE(4, 1 << 20), 3, stored);
    for (int axis = 0; h5_ok(&old) && axis < 3; axis++)
        points[axis] = (int)stored[axis];
    h5_close(&old);
}

Frames *fields_file_frames(FieldsFile *fields) {
    return fields ? &fields->frames : NULL;
}

void fields_file_begin_frame(FieldsFile *fields, FrameStamp stamp, const Box *box, int64_t samples) {
    double vectors[3][3];
    box_vectors(box, vectors);
    frames_begin(&fields->frames, stamp);
    frames_write(&fields->frames, BOX_SERIES, 0, NULL, 1, vectors);
    frames_write(&fields->frames, SAMPLES, 0, NULL, 1, &samples);
}

void fields_file_add(void *fields, int field, int z, const float *plane) {
    Frames *frames = &((FieldsFile *)fields)->frames;
    if (field < FIELD_DENSITY)
        frames_write(frames, SERIES_FIRST_OWN + field, 1, (hsize_t[]){z}, 1, plane);
    else
        frames_write(frames, SERIES_FIRST_OWN + FIELD_DENSITY, 2, (hsize_t[]){field - FIELD_DENSITY, z}, 1,
                     plane);
}

bool fields_file_end_frame(FieldsFile *fields, Error *error) {
    return frames_end(&fields->frames, error);
}

bool fields_file_close(FieldsFile *fields, Error *error) {
    bool closed = !fields || frames_close(&fields->frames, error);
    free(fields);
    return closed;
}
