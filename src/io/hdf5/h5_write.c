/* Writing attributes and datasets into the draft of a file. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/draft.h"
#include "base/memory.h"
#include "io/hdf5/h5.h"

enum { STREAM_CHUNK_BYTES = 1 << 18 };

void h5_create_draft(H5File *file, const char *path, hid_t creation, hid_t access) {
    *file = (H5File){.path = path, .writing = true};
    char *draft = draft_name(path);
    draft_discard(path);
    h5_check(file, file->id = H5Fcreate(draft, H5F_ACC_EXCL, creation, access), path);
    free(draft);
    h5_release(creation);
    h5_release(access);
}

void h5_publish_draft(H5File *file) {
    if (h5_ok(file))
        draft_publish(file->path, &file->error);
    else
        draft_discard(file->path);
}

static hid_t making_groups(H5File *file) {
    hid_t links = H5Pcreate(H5P_LINK_CREATE);
    h5_check(file, H5Pset_create_intermediate_group(links, 1), file->path);
    return links;
}

void h5_set(H5File *file, const char *name, hid_t type, int count, const void *values) {
    char object[H5_NAME_SIZE];
    const char *attribute = h5_split_name(name, object);
    if (!h5_has(file, object) && h5_ok(file)) {
        hid_t links = making_groups(file),
              group = H5Gcreate2(file->id, object, links, H5P_DEFAULT, H5P_DEFAULT);
        h5_check(file, group, name);
        h5_release(group);
        h5_release(links);
    }
    bool exists = h5_has(file, name);
    if (!h5_ok(file))
        return;
    hid_t owner = H5Oopen(file->id, object, H5P_DEFAULT);
    hid_t space = count ? H5Screate_simple(1, (hsize_t[]){count}, NULL) : H5Screate(H5S_SCALAR);
    hid_t id = exists ? H5Aopen(owner, attribute, H5P_DEFAULT)
                      : H5Acreate2(owner, attribute, type, space, H5P_DEFAULT, H5P_DEFAULT);
    if (h5_check(file, id, name))
        h5_check(file, H5Awrite(id, type, values), name);
    h5_release(id);
    h5_release(space);
    h5_release(owner);
}

void h5_set_number(H5File *file, const char *name, double value) {
    h5_set(file, name, H5T_NATIVE_DOUBLE, 0, &value);
}

void h5_set_integer(H5File *file, const char *name, int64_t value) {
    h5_set(file, name, H5T_NATIVE_INT64, 0, &value);
}

/* Of variable length, the only kind that MDAnalysis reads. */
static hid_t text_type(H5File *file) {
    hid_t type = H5Tcopy(H5T_C_S1);
    h5_check(file, H5Tset_size(type, H5T_VARIABLE), file->path);
    h5_check(file, H5Tset_cset(type, H5T_CSET_UTF8), file->path);
    return type;
}

void h5_set_texts(H5File *file, const char *name, int count, const char *const *texts) {
    hid_t type = text_type(file);
    h5_set(file, name, type, count, texts);
    h5_release(type);
}

void h5_set_text(H5File *file, const char *name, const char *text) {
    h5_set_texts(file, name, 0, &text);
}

hid_t h5_create_dataset(H5File *file, const char *name, hid_t type, int rank, const hsize_t *shape,
                        const hsize_t *limit, hid_t layout) {
    hid_t space = H5Screate_simple(rank, shape, limit), links = making_groups(file), id = -1;
    if (h5_ok(file))
        h5_check(file, id = H5Dcreate2(file->id, name, type, space, links, layout, H5P_DEFAULT), name);
    h5_release(links);
    h5_release(space);
    h5_release(layout);
    return id;
}

void h5_write_texts(H5File *file, const char *name, int count, const char *texts, size_t stride) {
    const char **pointers = allocate(count, sizeof *pointers);
    for (int n = 0; n < count; n++)
        pointers[n] = texts + n * stride;
    hsize_t start = 0, size = count;
    hid_t type = text_type(file), id = h5_create_dataset(file, name, type, 1, &size, NULL, H5P_DEFAULT);
    h5_transfer(file, id, name, &start, &size, type, pointers);
    h5_release(id);
    h5_release(type);
    free(pointers);
}

H5Stream h5_stream_open(H5File *file, const char *name, hid_t type, int64_t rows, int columns) {
    H5Stream stream = {.file = file, .type = type, .columns = columns};
    stream.row_bytes = H5Tget_size(type) * (columns ? columns : 1);
    /* Chunks of even size, as the last one takes its full room in the file. */
    hsize_t chunks = rows * stream.row_bytes / STREAM_CHUNK_BYTES + 1;
    stream.capacity = (rows + chunks - 1) / chunks;
    stream.buffer = allocate(stream.capacity, stream.row_bytes);
    int rank = columns ? 2 : 1;
    hid_t layout = H5Pcreate(H5P_DATASET_CREATE);
    if (rows > 0 && h5_check(file, H5Pset_chunk(layout, rank, (hsize_t[]){stream.capacity, columns}), name))
        h5_check(file, H5Pset_fletcher32(layout), name);
    stream.id = h5_create_dataset(file, name, type, rank, (hsize_t[]){rows, columns}, NULL, layout);
    return stream;
}

static void drain(H5Stream *stream) {
    h5_transfer(stream->file, stream->id, stream->file->path, (hsize_t[]){stream->written, 0},
                (hsize_t[]){stream->buffered, stream->columns}, stream->type, stream->buffer);
    stream->written += stream->buffered;
    stream->buffered = 0;
}

void h5_stream_put(H5Stream *stream, const void *row) {
    if (stream->capacity == 0)
        return;
    memcpy(stream->buffer + stream->buffered * stream->row_bytes, row, stream->row_bytes);
    if (++stream->buffered == stream->capacity)
        drain(stream);
}

void h5_stream_close(H5Stream *stream) {
    if (stream->buffered > 0)
        drain(stream);
    if (stream->file && h5_ok(stream->file))
        h5_check(stream->file, H5Dclose(stream->id), stream->file->path);
    free(stream->buffer);
    *stream = (H5Stream){0};
}

void h5_write_table(H5File *file, const char *name, int rows, int columns, const double *values) {
    H5Stream stream = h5_stream_open(file, name, H5T_NATIVE_DOUBLE, rows, columns);
    for (int row = 0; row < rows; row++)
        h5_stream_put(&stream, &values[(size_t)row * (columns ? columns : 1)]);
    h5_stream_close(&stream);
}
