/* Going on with a file of frames. It is first examined without being changed. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "io/frames/series.h"

enum { COPY_BYTES = 1 << 22 };

typedef struct {
    H5File file;
    Series series[MAX_SERIES]; /* as they are there */
    hsize_t rows;              /* that all series have */
    bool tidy;                 /* the series need no change to take more frames */
} OldFile;

static void open_series(OldFile *old, Series *theirs, Series *ours) {
    H5File *file = &old->file;
    *theirs = *ours;
    theirs->id = -1;
    theirs->absent = !h5_has(file, ours->name);
    if (theirs->absent && legacy_can_supply(ours))
        old->tidy = false;
    else if (theirs->absent != ours->absent)
        h5_refuse(file, "cannot append: %s is in %s; ask for the same output as before", ours->name,
                  ours->absent ? "the file but not in this run's frames"
                               : "this run's frames but not in the file");
    if (theirs->absent || !h5_ok(file))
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

static void open_old(OldFile *old, Frames *frames) {
    *old = (OldFile){.rows = H5S_UNLIMITED, .tidy = true};
    h5_open(&old->file, frames->path);
    lineage_check_system(&old->file, frames);
    for (int n = 0; n < frames->series_count; n++)
        open_series(old, &old->series[n], &frames->series[n]);
    /* All ragged series get one width, those that the old file lacks too. */
    Series *end = frames->series + frames->series_count;
    hsize_t width = 0;
    for (Series *series = frames->series; series < end; series++)
        width = series->ragged && series->shape[1] > width ? series->shape[1] : width;
    for (Series *series = frames->series; series < end; series++)
        if (series->ragged && old->series[series - frames->series].absent)
            series->shape[1] = width;
}

static void close_old(OldFile *old, int series_count) {
    for (int n = 0; n < series_count; n++)
        h5_release(old->series[n].id);
    h5_close(&old->file);
}

/* What cannot be read is left as it was. */
static void read_number(const OldFile *old, int series, hsize_t frame, void *value) {
    H5File probe = old->file;
    const Series *source = &old->series[series];
    if (!source->absent && frame < source->shape[0])
        h5_transfer(&probe, source->id, source->name, &frame, (hsize_t[]){1}, source->type, value);
}

/* Of the last of the first `count` frames. */
static FrameStamp last_stamp(const OldFile *old, int64_t count) {
    FrameStamp stamp = {.step = -1};
    if (count > 0) {
        read_number(old, SERIES_STEP, count - 1, &stamp.step);
        read_number(old, SERIES_CHECKSUM, count - 1, &stamp.checksum);
    }
    return stamp;
}

/* Counts the frames up to a step, for as long as their steps are readable and rise. */
static int64_t count_frames(const OldFile *old, int64_t limit) {
    for (int64_t count = 0, previous = -1;; count++) {
        int64_t step = -1;
        read_number(old, SERIES_STEP, count, &step);
        if (step <= previous || step > limit)
            return count;
        previous = step;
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

static void choose_frames(const OldFile *old, int64_t reached, Frames *frames) {
    int64_t rows = (int64_t)old->rows, all = count_frames(old, INT64_MAX);
    frames->count = reached < rows ? reached : rows;
    while (frames->count > 0 && !is_readable(old, frames->series_count, frames->count - 1))
        frames->count--;
    frames->dropped = (all > rows ? all : rows) - frames->count;
    frames->last = last_stamp(old, frames->count);
}

bool frames_examine(Frames *frames, Error *error) {
    OldFile old;
    open_old(&old, frames);
    H5File *file = &old.file;
    OldFrames found = {.run = h5_has(file, "/slabmd@run") ? h5_unsigned(file, "/slabmd@run") : 0,
                       .closed = h5_number(file, "/slabmd@closed", WHOLE(0, 1), 0) != 0};
    if (h5_ok(file)) {
        found.reached = count_frames(&old, frames->start->model->step);
        found.last = last_stamp(&old, found.reached);
        choose_frames(&old, found.reached, frames);
        lineage_check_run(file, &found, frames);
    }
    if (found.run)
        frames->run = found.run;
    frames->in_place = found.closed && old.tidy && frames->dropped == 0 && frames->count > 0;
    close_old(&old, frames->series_count);
    return h5_report(file, error);
}

int64_t frames_dropped(const Frames *frames) {
    return frames->dropped;
}

typedef struct {
    H5File *target;
    hid_t group; /* the counterpart there of the old group that is being listed */
} Copying;

/* Copies a member of an old group that the new file lacks: /system, and anything that the user has added. */
static herr_t copy_if_missing(hid_t old_group, const char *name, const H5L_info_t *link, void *context) {
    const Copying *copying = context;
    H5File *target = copying->target;
    htri_t exists = H5Lexists(copying->group, name, H5P_DEFAULT);
    if (!h5_check(target, exists, name))
        return -1;
    if (!exists && link->type != H5L_TYPE_HARD)
        return H5Lcopy(old_group, name, copying->group, name, H5P_DEFAULT, H5P_DEFAULT);
    if (!exists)
        return H5Ocopy(old_group, name, copying->group, name, H5P_DEFAULT, H5P_DEFAULT);
    hid_t theirs = H5Oopen(old_group, name, H5P_DEFAULT), ours = H5Oopen(copying->group, name, H5P_DEFAULT);
    herr_t result = theirs < 0 || ours < 0 ? -1 : 0;
    if (result == 0 && H5Iget_type(theirs) == H5I_GROUP && H5Iget_type(ours) == H5I_GROUP)
        result = H5Literate(theirs, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, copy_if_missing,
                            &(Copying){target, ours});
    h5_release(theirs);
    h5_release(ours);
    return result;
}

static void copy_series(OldFile *old, const Series *theirs, Frames *frames, Series *ours) {
    H5File *file = &frames->file;
    series_extend(frames, ours, frames->count);
    if (!theirs->absent && h5_ok(file))
        pass_frames(&old->file, theirs, 0, frames->count, file, ours->id);
    if (theirs->absent && legacy_can_supply(ours))
        legacy_supply(&old->file, frames, ours);
}

static void continue_in_a_copy(Frames *frames) {
    H5File *file = &frames->file;
    OldFile old;
    open_old(&old, frames);
    frames_create(frames);
    h5_report(&old.file, &file->error);
    if (h5_ok(file))
        h5_check(file,
                 H5Literate(old.file.id, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, copy_if_missing,
                            &(Copying){file, file->id}),
                 frames->path);
    for (int n = 0; n < frames->series_count; n++)
        copy_series(&old, &old.series[n], frames, &frames->series[n]);
    h5_report(&old.file, &file->error);
    close_old(&old, frames->series_count);
    frames_publish(frames);
}

bool frames_start(Frames *frames, Error *error) {
    if (frames->in_place) {
        for (int n = 0; n < frames->series_count; n++)
            frames->series[n].shape[0] = frames->count;
        frames_reopen(frames);
    } else if (frames->count > 0) {
        continue_in_a_copy(frames);
    } else {
        frames_create(frames);
    }
    return h5_report(&frames->file, error);
}
