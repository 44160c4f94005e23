/* Writing a file of frames. */
#include <stdio.h>
#include <string.h>

#include "base/draft.h"
#include "io/frames/series.h"
#include "io/hdf5/h5_journal.h"

enum { SMALLEST_CHUNK = 1 << 17, LARGEST_CHUNK = 1 << 25, MOST_FRAMES_PER_CHUNK = 256 };

void frames_init(Frames *frames) {
    frames->series[SERIES_STEP] = (Series){.name = "/step", .type = H5T_NATIVE_INT64, .rank = 1};
    frames->series[SERIES_TIME] =
        (Series){.name = "/time", .unit = frames->time_unit, .type = H5T_NATIVE_DOUBLE, .rank = 1};
    frames->series[SERIES_CHECKSUM] = (Series){.name = "/checksum", .type = H5T_NATIVE_UINT64, .rank = 1};
    frames->run = frames->start->run;
    frames->last.step = -1;
}

static hsize_t chunk_bytes(const Series *series, const hsize_t *chunk) {
    hsize_t bytes = H5Tget_size(series->type);
    for (int axis = 0; axis < series->rank; axis++)
        bytes *= chunk[axis];
    return bytes;
}

static void choose_chunk(const Series *series, hsize_t chunk[MAX_RANK]) {
    memcpy(chunk, series->shape, sizeof series->shape);
    chunk[0] = 1;
    if (series->packing != PACK_NOT) {
        chunk[1] = series->chunk_rows;
        return;
    }
    while (chunk_bytes(series, chunk) <= SMALLEST_CHUNK / 2 && chunk[0] < MOST_FRAMES_PER_CHUNK)
        chunk[0] *= 2;
    for (int axis = 1; axis < series->rank; axis++)
        while (chunk_bytes(series, chunk) > LARGEST_CHUNK && chunk[axis] > 1)
            chunk[axis] = (chunk[axis] + 1) / 2;
}

/* The scale-offset filter would take any number near the fill value for that, so there is none. */
static herr_t choose_filters(hid_t layout, const Series *series) {
    if (series->packing == PACK_DEFLATED)
        return H5Pset_shuffle(layout) < 0 ? -1 : H5Pset_deflate(layout, 1);
    if (series->packing == PACK_DECIMALS)
        return H5Pset_fill_value(layout, series->type, NULL) < 0
                   ? -1
                   : H5Pset_scaleoffset(layout, H5Z_SO_FLOAT_DSCALE, series->decimals);
    return 0;
}

/* The dataset gets no name yet. Its header must lie in the file's first page, which the groups on the way to
 * it would fill. */
static void create_series(H5File *file, Series *series) {
    hsize_t chunk[MAX_RANK], limit[MAX_RANK];
    choose_chunk(series, chunk);
    memcpy(limit, series->shape, sizeof limit);
    limit[0] = H5S_UNLIMITED;
    hid_t layout = H5Pcreate(H5P_DATASET_CREATE),
          space = H5Screate_simple(series->rank, series->shape, limit);
    if (h5_check(file, H5Pset_chunk(layout, series->rank, chunk), series->name) &&
        h5_check(file, choose_filters(layout, series), series->name) &&
        h5_check(file, H5Pset_fill_time(layout, H5D_FILL_TIME_NEVER), series->name))
        h5_check(file, series->id = H5Dcreate_anon(file->id, series->type, space, layout, H5P_DEFAULT),
                 series->name);
    h5_release(space);
    h5_release(layout);
}

static void give_name(H5File *file, hid_t dataset, const char *name) {
    hid_t links = H5Pcreate(H5P_LINK_CREATE);
    if (h5_check(file, H5Pset_create_intermediate_group(links, 1), name))
        h5_check(file, H5Olink(dataset, file->id, name, links, H5P_DEFAULT), name);
    h5_release(links);
}

static void name_series(Frames *frames, const Series *series) {
    H5File *file = &frames->file;
    give_name(file, series->id, series->name);
    char name[H5_NAME_SIZE];
    snprintf(name, sizeof name, "%s@unit", series->name);
    if (series->unit)
        h5_set_text(file, name, series->unit);
    const char *leaf = strrchr(series->name, '/');
    for (int n = SERIES_STEP; strcmp(leaf, "/value") == 0 && n <= SERIES_TIME; n++) {
        snprintf(name, sizeof name, "%.*s%s", (int)(leaf - series->name), series->name,
                 frames->series[n].name);
        give_name(file, frames->series[n].id, name);
    }
}

void frames_create(Frames *frames) {
    H5File *file = &frames->file;
    h5_create_draft(file, frames->path, h5_journal_creation(), h5_journal_access());
    for (int n = 0; n < frames->series_count; n++)
        if (!frames->series[n].absent)
            create_series(file, &frames->series[n]);
    for (int n = 0; n < frames->series_count; n++)
        if (!frames->series[n].absent)
            name_series(frames, &frames->series[n]);
    identity_write(file, frames->kind, frames->start->model);
    h5_set(file, "/slabmd@fingerprint", H5T_NATIVE_UINT64, 0, &frames->start->fingerprints.system);
    h5_set(file, "/slabmd@run", H5T_NATIVE_UINT64, 0, &frames->run);
    h5_set_integer(file, "/slabmd@closed", false);
    frames->write_header(frames);
}

static void mark_closed(H5File *file, bool closed) {
    h5_set_integer(file, "/slabmd@closed", closed);
    h5_journal_commit(file);
}

void frames_reopen(Frames *frames) {
    H5File *file = &frames->file;
    hid_t access = h5_journal_access();
    *file = (H5File){.path = frames->path, .writing = true};
    h5_check(file, file->id = H5Fopen(frames->path, H5F_ACC_RDWR, access), frames->path);
    h5_release(access);
    for (Series *series = frames->series; series < frames->series + frames->series_count; series++)
        if (!series->absent && h5_ok(file))
            h5_check(file, series->id = H5Dopen2(file->id, series->name, H5P_DEFAULT), series->name);
    mark_closed(file, false);
}

void frames_publish(Frames *frames) {
    h5_journal_commit(&frames->file);
    h5_publish_draft(&frames->file);
}

void series_extend(Frames *frames, Series *series, hsize_t rows) {
    series->shape[0] = rows;
    if (!series->absent && h5_ok(&frames->file))
        h5_check(&frames->file, H5Dset_extent(series->id, series->shape), series->name);
}

void frames_begin(Frames *frames, FrameStamp stamp) {
    frames->coming = stamp;
    for (int n = 0; n < frames->series_count; n++)
        series_extend(frames, &frames->series[n], frames->count + 1);
    frames_write(frames, SERIES_STEP, 0, NULL, 1, &stamp.step);
    frames_write(frames, SERIES_TIME, 0, NULL, 1, &stamp.time);
    frames_write(frames, SERIES_CHECKSUM, 0, NULL, 1, &stamp.checksum);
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
    if (frames->count == 0)
        frames_publish(frames);
    else
        h5_journal_commit(&frames->file);
    if (h5_ok(&frames->file)) {
        frames->count++;
        frames->last = frames->coming;
    }
    return h5_report(&frames->file, error);
}

int64_t frames_last_step(const Frames *frames) {
    return frames->last.step;
}

FileLink frames_link(const Frames *frames, int64_t step) {
    return (FileLink){lineage_mark(frames->run, frames->last), step};
}

bool frames_sync(Frames *frames, Error *error) {
    h5_journal_sync(&frames->file);
    return h5_report(&frames->file, error);
}

bool frames_close(Frames *frames, Error *error) {
    H5File *file = &frames->file;
    if (!file->writing)
        return true;
    mark_closed(file, true);
    h5_journal_sync(file);
    for (int n = 0; h5_ok(file) && n < frames->series_count; n++)
        h5_release(frames->series[n].id);
    h5_close(file);
    draft_discard(frames->path); /* there is one if no frame was ever finished */
    return h5_report(file, error);
}
