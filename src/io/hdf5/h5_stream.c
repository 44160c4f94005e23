/* Datasets that are filled row by row. In a large file, making the rows takes as long as HDF5 takes to add
 * checksums and write them. So a second thread can do that for the full chunks, while the next are filled. */
#include <stdlib.h>
#include <string.h>

#include "base/draft.h"
#include "base/memory.h"
#include "base/worker.h"
#include "io/hdf5/h5.h"

enum { STREAM_CHUNK_BYTES = 1 << 18 };

/* Each is a stream as it was when its buffer was full, and owns that buffer. */
typedef struct {
    int count;
    H5Stream *each;
} Chunks;

struct H5Backlog {
    Worker *worker;
    Chunks waiting, handed_over;
};

static void write_chunk(const H5Stream *stream) {
    h5_transfer(stream->file, stream->id, stream->file->path, (hsize_t[]){stream->written, 0},
                (hsize_t[]){stream->buffered, stream->columns}, stream->type, stream->buffer);
}

static void write_chunks(Chunks *chunks) {
    for (int n = 0; n < chunks->count; n++) {
        write_chunk(&chunks->each[n]);
        free(chunks->each[n].buffer);
    }
    free(chunks->each);
    *chunks = (Chunks){0};
}

static void write_in_background(void *context) {
    H5File *file = context;
    h5_enter_thread();
    write_chunks(&file->backlog->handed_over);
    draft_start_writeback(file->path);
}

void h5_write_behind(H5File *file) {
    if (!file->backlog) {
        file->backlog = allocate(1, sizeof *file->backlog);
        file->backlog->worker = worker_create();
    }
    H5Backlog *backlog = file->backlog;
    worker_wait(backlog->worker);
    backlog->handed_over = backlog->waiting;
    backlog->waiting = (Chunks){0};
    worker_start(backlog->worker, write_in_background, file);
}

void h5_catch_up(H5File *file) {
    if (!file->backlog)
        return;
    worker_destroy(file->backlog->worker);
    write_chunks(&file->backlog->waiting);
    free(file->backlog);
    file->backlog = NULL;
}

static void drain(H5Stream *stream) {
    if (stream->file->backlog) {
        Chunks *waiting = &stream->file->backlog->waiting;
        waiting->each = reallocate(waiting->each, waiting->count + 1, sizeof *waiting->each);
        waiting->each[waiting->count++] = *stream;
        stream->buffer = reallocate(NULL, stream->capacity, stream->row_bytes);
    } else {
        write_chunk(stream);
    }
    stream->written += stream->buffered;
    stream->buffered = 0;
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
