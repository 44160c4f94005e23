#include "io/frames.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* HDF5 finds chunks through a tree, and splitting one of its nodes is the only change to finished frames that
 * a kill could interrupt. Large chunks and wide nodes make that rare. */
enum {
    SMALLEST_CHUNK = 1 << 17,
    LARGEST_CHUNK = 1 << 25,
    MOST_FRAMES_PER_CHUNK = 256,
    HALF_NODE_ENTRIES = 128,
    TREE_GROWTH_BYTES = 1 << 16, /* the most that one new chunk adds to it */
};

bool output_mode_allows(OutputMode mode, const char *path, Error *error) {
    struct stat status;
    if (stat(path, &status) != 0)
        return true;
    if (!S_ISREG(status.st_mode))
        return error_set(error, STATUS_INPUT, "cannot write %s: it is not a plain file", path);
    return mode != OUTPUT_CREATE ||
           error_set(error, STATUS_INPUT,
                     "%s exists; give --append to continue it or --overwrite to replace it", path);
}

static hsize_t chunk_bytes(const Series *series) {
    hsize_t bytes = H5Tget_size(series->type);
    for (int axis = 0; axis < series->rank; axis++)
        bytes *= series->chunk[axis];
    return bytes;
}

static void choose_chunk(Series *series, hsize_t most_frames) {
    memcpy(series->chunk, series->shape, sizeof series->chunk);
    series->chunk[0] = 1;
    while (chunk_bytes(series) <= SMALLEST_CHUNK / 2 && series->chunk[0] < most_frames)
        series->chunk[0] *= 2;
    for (int axis = 1; axis < series->rank; axis++)
        while (chunk_bytes(series) > LARGEST_CHUNK && series->chunk[axis] > 1)
            series->chunk[axis] = (series->chunk[axis] + 1) / 2;
}

static void create_series(Frames *frames, Series *series) {
    H5File *file = &frames->file;
    choose_chunk(series, series == &frames->series[SERIES_STEP] ? SMALLEST_CHUNK : MOST_FRAMES_PER_CHUNK);
    hsize_t limit[MAX_RANK];
    memcpy(limit, series->shape, sizeof limit);
    limit[0] = H5S_UNLIMITED;
    hid_t layout = H5Pcreate(H5P_DATASET_CREATE);
    h5_check(file, H5Pset_chunk(layout, series->rank, series->chunk), series->name);
    h5_check(file, H5Pset_fill_time(layout, H5D_FILL_TIME_NEVER), series->name);
    series->id =
        h5_create_dataset(file, series->name, series->type, series->rank, series->shape, limit, layout);

    char name[H5_NAME_SIZE];
    snprintf(name, sizeof name, "%s@unit", series->name);
    if (series->unit)
        h5_set_text(file, name, series->unit);
    const char *leaf = strrchr(series->name, '/');
    for (int n = 0; h5_ok(file) && strcmp(leaf, "/value") == 0 && n < SERIES_FIRST_OWN; n++) {
        const char *shared = frames->series[n].name;
        snprintf(name, sizeof name, "%.*s%s", (int)(leaf - series->name), series->name, shared);
        h5_check(file, H5Lcreate_hard(file->id, shared, file->id, name, H5P_DEFAULT, H5P_DEFAULT), name);
    }
}

/* Without a chunk cache, data go straight to their place in the file. */
static hid_t uncached(void) {
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    return H5Pset_cache(access, 0, 0, 0, 1) < 0 ? -1 : access;
}

static void find_descriptor(Frames *frames) {
    void *handle = NULL;
    H5File *file = &frames->file;
    if (h5_ok(file) && h5_check(file, H5Fget_vfd_handle(file->id, H5P_DEFAULT, &handle), file->path) &&
        handle)
        frames->descriptor = *(int *)handle;
}

/* Also gives back the space that was reserved and not used. */
static void flush(Frames *frames) {
    H5File *file = &frames->file;
    hsize_t size = 0;
    if (h5_ok(file) && h5_check(file, H5Fflush(file->id, H5F_SCOPE_LOCAL), file->path) &&
        h5_check(file, H5Fget_filesize(file->id, &size), file->path) &&
        ftruncate(frames->descriptor, (off_t)size) != 0)
        h5_cannot_write(file, errno);
}

static void mark_closed(Frames *frames, bool closed) {
    h5_set_integer(&frames->file, "/slabmd@closed", closed);
    flush(frames);
}

void frames_create(Frames *frames, const char *path) {
    H5File *file = &frames->file;
    hid_t creation = H5Pcreate(H5P_FILE_CREATE);
    h5_create_draft(file, path, H5Pset_istore_k(creation, HALF_NODE_ENTRIES) < 0 ? -1 : creation, uncached());
    find_descriptor(frames);
    identity_write(file, frames->kind, frames->model);
    h5_set_integer(file, "/slabmd@closed", false);
    for (int n = 0; n < frames->series_count; n++)
        if (!frames->series[n].absent)
            create_series(frames, &frames->series[n]);
    frames->write_header(frames);
}

void frames_reopen(Frames *frames, const char *path) {
    H5File *file = &frames->file;
    hid_t access = uncached();
    *file = (H5File){.path = path, .writing = true};
    h5_check(file, file->id = H5Fopen(path, H5F_ACC_RDWR, access), path);
    h5_release(access);
    find_descriptor(frames);
    for (Series *series = frames->series; series < frames->series + frames->series_count; series++) {
        if (series->absent || !h5_ok(file))
            continue;
        h5_check(file, series->id = H5Dopen2(file->id, series->name, H5P_DEFAULT), series->name);
        hid_t layout = H5Dget_create_plist(series->id);
        h5_check(file, H5Pget_chunk(layout, series->rank, series->chunk), series->name);
        h5_release(layout);
    }
    mark_closed(frames, false);
}

bool frames_open(Frames *frames, const char *path, OutputMode mode, Error *error) {
    if (!output_mode_allows(mode, path, error))
        return false;
    frames->series[SERIES_STEP] = (Series){.name = "/step", .type = H5T_NATIVE_INT64, .rank = 1};
    frames->series[SERIES_TIME] =
        (Series){.name = "/time", .unit = frames->time_unit, .type = H5T_NATIVE_DOUBLE, .rank = 1};
    frames->last_step = -1;
    if (mode == OUTPUT_APPEND && access(path, F_OK) == 0)
        frames_resume(frames, path);
    else
        frames_create(frames, path);
    return h5_ok(&frames->file) || frames_close(frames, error);
}

/* Secures disk space for `more` bytes beyond the file's end, and with `whole` for any holes in it. Returns an
 * errno value. */
static int reserve(Frames *frames, bool whole, hsize_t more) {
    H5File *file = &frames->file;
    hsize_t size = 0;
    if (!h5_ok(file) || !h5_check(file, H5Fget_filesize(file->id, &size), file->path))
        return 0;
    off_t start = whole ? 0 : (off_t)size;
    int cause = posix_fallocate(frames->descriptor, start, (off_t)(size + more) - start);
    return cause == EOPNOTSUPP || cause == EINVAL ? 0 : cause;
}

void frames_publish(Frames *frames) {
    flush(frames);
    int cause = reserve(frames, true, 0);
    if (cause)
        h5_cannot_write(&frames->file, cause);
    h5_publish_draft(&frames->file);
}

/* How much the file may grow by a frame that starts new chunks of the series. */
static hsize_t series_growth(const Series *series) {
    hsize_t chunks = 1;
    for (int axis = 1; axis < series->rank; axis++)
        chunks *= (series->shape[axis] + series->chunk[axis] - 1) / series->chunk[axis];
    return chunks * (chunk_bytes(series) + TREE_GROWTH_BYTES);
}

void series_extend(Frames *frames, Series *series, hsize_t rows) {
    series->shape[0] = rows;
    if (!series->absent && h5_ok(&frames->file))
        h5_check(&frames->file, H5Dset_extent(series->id, series->shape), series->name);
}

void frames_begin(Frames *frames, int64_t step, double time) {
    hsize_t growth = 0;
    for (const Series *series = frames->series; series < frames->series + frames->series_count; series++)
        if (frames->count > 0 && !series->absent && frames->count % series->chunk[0] == 0)
            growth += series_growth(series);
    int cause = growth ? reserve(frames, false, growth) : 0;
    if (cause) {
        mark_closed(frames, true); /* it is whole, and a copy is the last thing that a full disk needs */
        h5_cannot_write(&frames->file, cause);
    }
    frames->coming_step = step;
    for (int n = SERIES_TIME; n < frames->series_count; n++)
        series_extend(frames, &frames->series[n], frames->count + 1);
    frames_write(frames, SERIES_TIME, 0, NULL, 1, &time);
}

void frames_write(Frames *frames, int series, int depth, const hsize_t *start, hsize_t count,
                  const void *values) {
    const Series *target = &frames->series[series];
    hsize_t corner[MAX_RANK] = {frames->count}, size[MAX_RANK] = {1};
    for (int axis = 1; axis < target->rank; axis++) {
        corner[axis] = axis <= depth ? start[axis - 1] : 0;
        size[axis] = axis < depth ? 1 : axis == depth ? count : target->shape[axis];
    }
    if (!target->absent)
        h5_transfer(&frames->file, target->id, target->name, corner, size, target->type, (void *)values);
}

bool frames_end(Frames *frames, Error *error) {
    flush(frames);
    const Series *steps = &frames->series[SERIES_STEP];
    int cause = frames->count % steps->chunk[0] ? 0 : reserve(frames, false, series_growth(steps));
    if (cause)
        h5_cannot_write(&frames->file, cause);
    series_extend(frames, &frames->series[SERIES_STEP], frames->count + 1);
    frames_write(frames, SERIES_STEP, 0, NULL, 1, &frames->coming_step);
    if (frames->count == 0)
        frames_publish(frames);
    else
        flush(frames);
    if (h5_ok(&frames->file)) {
        frames->count++;
        frames->last_step = frames->coming_step;
    }
    return h5_report(&frames->file, error);
}

bool frames_sync(Frames *frames, Error *error) {
    if (h5_ok(&frames->file) && fsync(frames->descriptor) != 0 && errno != EINVAL)
        h5_cannot_write(&frames->file, errno);
    return h5_report(&frames->file, error);
}

bool frames_close(Frames *frames, Error *error) {
    H5File *file = &frames->file;
    mark_closed(frames, true);
    frames_sync(frames, error);
    for (int n = 0; h5_ok(file) && n < frames->series_count; n++)
        h5_release(frames->series[n].id);
    h5_close(file);
    h5_discard_draft(file); /* there is one if no frame was ever finished */
    return h5_report(file, error);
}
