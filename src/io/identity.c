#include "io/identity.h"

/* Every file is written in this version of the format, and all earlier ones are read. */
enum { FORMAT_VERSION = 3 };

static const char *const contents[] = {"system", "trajectory", "fields", NULL};

static bool has_frames(FileKind kind) {
    return kind == FILE_TRAJECTORY || kind == FILE_FIELDS;
}

const char *content_name(FileKind kind) {
    return contents[has_frames(kind) ? 1 + (kind == FILE_FIELDS) : 0];
}

void identity_write(H5File *file, FileKind kind, const Model *model) {
    h5_set_integer(file, "/slabmd@version", FORMAT_VERSION);
    h5_set_text(file, "/slabmd@units", units_names[model->units]);
    h5_set_text(file, "/slabmd@title", model->title);
    if (model->box.is_flat)
        h5_set_integer(file, "/slabmd@dimensions", 2);
    if (!has_frames(kind))
        return;
    h5_set_text(file, "/slabmd@content", content_name(kind));
    h5_set_integer(file, "/slabmd@atoms", model->atoms);
    h5_set(file, "/slabmd@origin", H5T_NATIVE_DOUBLE, 3, model->box.origin);
    h5_set(file, "/slabmd@edges", H5T_NATIVE_DOUBLE, 3, model->box.edges);
    if (box_is_tilted(&model->box))
        h5_set(file, "/slabmd@tilt", H5T_NATIVE_DOUBLE, 3, model->box.tilt);
}

FileKind identity_read(H5File *file, Model *model) {
    if (!h5_has(file, "/slabmd"))
        h5_refuse(
            file,
            "not a slabmd file: /slabmd is missing; slabmd-convert makes system files from other formats");
    double version = h5_number(file, "/slabmd@version", WHOLE(1, INT32_MAX), REQUIRED);
    if (version > FORMAT_VERSION)
        h5_refuse(file, "/slabmd@version is %.0f, newer than the format version %d that this slabmd reads",
                  version, FORMAT_VERSION);
    model_init(model, (Units)h5_choice(file, "/slabmd@units", units_names, REQUIRED));
    if (h5_has(file, "/slabmd@title"))
        h5_texts(file, "/slabmd@title", 1, model->title, sizeof model->title, 0);
    model->box.is_flat = h5_number(file, "/slabmd@dimensions", WHOLE(2, 3), 3) == 2;
    int content = h5_choice(file, "/slabmd@content", contents, 0);
    /* The group /state alone makes no checkpoint: slabmd 0.1.0 left one in some results of the minimiser. */
    if (content == 0)
        return h5_has(file, "/state@step") || h5_has(file, "/state/position_bits") ? FILE_CHECKPOINT
                                                                                   : FILE_SYSTEM;
    model->atoms = (int64_t)h5_number(file, "/slabmd@atoms", WHOLE(1, MAX_ATOMS), REQUIRED);
    h5_numbers(file, "/slabmd@origin", ANY_NUMBER, 3, model->box.origin);
    h5_numbers(file, "/slabmd@edges", POSITIVE, 3, model->box.edges);
    if (h5_has(file, "/slabmd@tilt"))
        h5_numbers(file, "/slabmd@tilt", ANY_NUMBER, 3, model->box.tilt);
    return content == 1 ? FILE_TRAJECTORY : FILE_FIELDS;
}
