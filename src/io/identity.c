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
    if (content == 0)
        return h5_has(file, "/state") ? FILE_CHECKPOINT : FILE_SYSTEM;
    model->atoms = (int64_t)h5_number(file, "/slabmd@atoms", WHOLE(1, MAX_ATOMS), REQUIRED);
    h5_numbers(file, "/slabmd@origin", ANY_NUMBER, 3, model->box.origin);
    h5_numbers(file, "/slabmd@edges", POSITIVE, 3, model->box.edges);
    if (h5_has(file, "/slabmd@tilt"))
        h5_numbers(file, "/slabmd@tilt", ANY_NUMBER, 3, model->box.tilt);
    return content == 1 ? FILE_TRAJECTORY : FILE_FIELDS;
}

void identity_write_links(H5File *file, const FrameLinks *links) {
    h5_set(file, "/state@trajectory_mark", H5T_NATIVE_UINT64, 0, &links->trajectory.mark);
    h5_set_integer(file, "/state@trajectory_step", links->trajectory.step);
    h5_set(file, "/state@fields_mark", H5T_NATIVE_UINT64, 0, &links->fields.mark);
    h5_set_integer(file, "/state@fields_step", links->fields.step);
}

static FrameLink read_link(H5File *file, const char *mark, const char *step, int64_t own_step) {
    if (!h5_has(file, mark))
        return (FrameLink){MARK_UNKNOWN, own_step};
    return (FrameLink){h5_unsigned(file, mark), (int64_t)h5_number(file, step, WHOLE(0, 1e15), REQUIRED)};
}

FrameLinks identity_read_links(H5File *file, int64_t step) {
    return (FrameLinks){read_link(file, "/state@trajectory_mark", "/state@trajectory_step", step),
                        read_link(file, "/state@fields_mark", "/state@fields_step", step)};
}
