/* Going on with a file of frames. It is first examined without being changed. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "io/frames.h"

enum { COPY_BYTES = 1 << 22 };

typedef struct {
    H5File file;
    Series series[MAX_SERIES]; /* with the shapes that they have there */
    hsize_t rows;              /* that all series have */
    bool tidy;                 /* closed, and needs no change to take more frames */
} OldFile;

static void check_same_system(H5File *file, const Frames *frames) {
    Model theirs;
    const Model *ours = frames->model;
    bool same_box = true;
    if (identity_read(file, &theirs) != frames->kind)
        h5_refuse(file, "cannot append: this is not a %s file", content_name(frames->kind));
    for (int axis = 0; axis < 3; axis++)
        same_box = same_box && theirs.box.edges[axis] == ours->box.edges[axis] &&
                   theirs.box.origin[axis] == ours->box.origin[axis];
    if (theirs.atoms != ours->atoms)
        h5_refuse(file, "cannot append: it has %lld atoms, and this run has %lld", (long long)theirs.atoms,
                  (long long)ours->atoms);
    if (!same_box || theirs.units != ours->units)
        h5_refuse(file, "cannot append: its box is not this run's");
}

static void open_series(OldFile *old, Series *theirs, Series *ours) {
    H5File *file = &old->file;
    *theirs = *ours;
    if (h5_has(file, ours->name) == ours->absent)
        h5_refuse(file, "cannot append: %s is in %s; ask for the same output as before", ours->name,
                  ours->absent ? "the file but not in this run's frames"
                               : "this run's frames but not in the file");
    if (ours->absent || !h5_ok(file))
        return;
    h5_check(file, theirs->id = H5Dopen2(file->id, ours->name, H5P_DEFAULT), ours->name);
    hid_t space = H5Dget_space(theirs->id);
    bool fits = H5Sget_simple_extent_ndims(space) == ours->rank &&
                H5Sget_simple_extent_dims(space, theirs->shape, NULL) >= 0;
    h5_release(space);
    for (int axis = 1; axis < ours->rank; axis++)
        fits = fits &&
               (ours->ragged ? theirs->shape[1] - 1 < INT32_MAX : theirs->shape[axis] == ours->shape[axis]);
    if (!fits)
        h5_refuse(file, "cannot append: %s has another shape than this run's frames", ours->name);
    if (theirs->shape[1] > ours->shape[1])
        ours->shape[1] = theirs->shape[1];
    old->tidy = old->tidy && theirs->shape[1] == ours->shape[1] && theirs->shape[0] == old->series->shape[0];
    if (theirs->shape[0] < old->rows)
        old->rows = theirs->shape[0];
}

/* Counts the frames up to the model's step, for as long as their steps are readable and rise. */
static void count_frames(OldFile *old, Frames *frames, hsize_t most) {
    H5File probe = old->file;
    const Series *steps = &old->series[SERIES_STEP];
    frames->last_step = -1;
    for (frames->count = 0; (hsize_t)frames->count < most; frames->count++) {
        int64_t step = 0;
        if (!h5_transfer(&probe, steps->id, steps->name, (hsize_t[]){frames->count}, (hsize_t[]){1},
                         steps->type, &step) ||
            step <= frames->last_step || step > frames->model->step)
            break;
        frames->last_step = step;
    }
}

/* Reads the frames from `first` up to `end` in bounded blocks, and writes them to `copy` if there is one. */
static void pass_frames(H5File *source, const Series *series, hsize_t first, hsize_t end, H5File *target,
                        hid_t copy) {
    hsize_t limit[MAX_RANK], block[MAX_RANK] = {0}, corner[MAX_RANK] = {first},
                             bytes = H5Tget_size(series->type);
    memcpy(limit, series->shape, sizeof limit);
    limit[0] = end;
    for (int axis = series->rank - 1; axis >= 0; axis--) {
        block[axis] = COPY_BYTES / bytes < limit[axis] ? COPY_BYTES / bytes : limit[axis];
        bytes *= block[axis];
    }
    void *buffer = allocate(bytes, 1);
    for (int carry = 0; carry >= 0 && h5_ok(source);) {
        hsize_t size[MAX_RANK];
        for (int axis = 0; axis < series->rank; axis++)
            size[axis] = limit[axis] - corner[axis] < block[axis] ? limit[axis] - corner[axis] : block[axis];
        if (h5_transfer(source, series->id, series->name, corner, size, series->type, buffer) && target)
            h5_transfer(target, copy, series->name, corner, size, series->type, buffer);
        for (carry = series->rank - 1; carry >= 0 && (corner[carry] += block[carry]) >= limit[carry]; carry--)
            corner[carry] = 0;
    }
    free(buffer);
}

static bool is_readable(const OldFile *old, int series_count, hsize_t frame) {
    H5File probe = old->file;
    for (int n = 0; n < series_count; n++)
        if (!old->series[n].absent)
            pass_frames(&probe, &old->series[n], frame, frame + 1, NULL, -1);
    return h5_ok(&probe);
}

static void copy_frames(OldFile *old, Frames *frames) {
    H5File *file = &frames->file;
    const char *group = frames->kept_group;
    if (group && h5_ok(file))
        h5_check(file, H5Ocopy(old->file.id, group, file->id, group, H5P_DEFAULT, H5P_DEFAULT), group);
    for (int n = 0; n < frames->series_count; n++) {
        Series *series = &frames->series[n];
        series_extend(frames, series, frames->count);
        if (!series->absent && h5_ok(file))
            pass_frames(&old->file, &old->series[n], 0, frames->count, file, series->id);
    }
    h5_report(&old->file, &file->error);
    frames_publish(frames);
}

void frames_resume(Frames *frames, const char *path) {
    OldFile old = {.rows = H5S_UNLIMITED};
    h5_open(&old.file, path);
    check_same_system(&old.file, frames);
    old.tidy = h5_number(&old.file, "/slabmd@closed", WHOLE(0, 1), 0) != 0;
    for (int n = 0; n < frames->series_count; n++)
        open_series(&old, &old.series[n], &frames->series[n]);
    count_frames(&old, frames, old.rows);
    hsize_t sound = frames->count;
    while (sound > 0 && !is_readable(&old, frames->series_count, sound - 1))
        sound--;
    if (sound < (hsize_t)frames->count)
        count_frames(&old, frames, sound);

    bool in_place = h5_ok(&old.file) && old.tidy && sound == old.rows && sound > 0;
    if (!h5_ok(&old.file)) {
        frames->file = (H5File){.path = path, .error = old.file.error};
    } else if (!in_place) {
        frames_create(frames, path);
        if (sound > 0)
            copy_frames(&old, frames);
    }
    for (int n = 0; n < frames->series_count; n++)
        h5_release(old.series[n].id);
    h5_close(&old.file);
    if (in_place)
        frames_reopen(frames, path);
}
