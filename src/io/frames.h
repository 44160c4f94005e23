/* An HDF5 file that grows by frames and outlives a killed job or a full disk: what trajectories and fields
 * files share.
 *
 * HDF5 has no transactions, so the order of writes has to do:
 * - The file gets its name only once it holds a whole frame.
 * - Disk space for a frame is reserved before HDF5 is told of it, so a full disk leaves nothing half done.
 * - A frame's data are flushed before its entry in /step is, so /step counts the finished frames.
 * - A file that was not closed, or has frames to drop, is not mended in place: its good frames are copied. */
#ifndef SLABMD_IO_FRAMES_H
#define SLABMD_IO_FRAMES_H

#include "io/identity.h"
#include "io/output_mode.h"

enum { MAX_SERIES = 32, MAX_RANK = 5 };

/* A dataset with one row for each frame. One named .../value gets H5MD's links to step and time. */
typedef struct {
    const char *name, *unit;
    hid_t type;
    int rank;                /* the frames' dimension included */
    hsize_t shape[MAX_RANK]; /* the first is the number of frames, and starts at 0 */
    bool absent;             /* not written, nor may a file to append to have it */
    bool ragged;             /* its second dimension may differ in a file to append to; the larger is taken */
    hid_t id;
    hsize_t chunk[MAX_RANK];
} Series;

/* The owner fills in the first part, with its own series from SERIES_FIRST_OWN on. */
enum { SERIES_STEP, SERIES_TIME, SERIES_FIRST_OWN };

typedef struct Frames {
    FileKind kind;
    const Model *model;
    const char *time_unit;
    void (*write_header)(struct Frames *frames); /* whatever a new file holds beside the series */
    const char *kept_group;                      /* null, or one that is written with the first frame */
    int series_count;
    Series series[MAX_SERIES];

    H5File file;
    int descriptor;
    int64_t count, last_step, coming_step;
} Frames;

/* After a failure there is nothing to close. */
bool frames_open(Frames *frames, const char *path, OutputMode mode, Error *error);

void frames_begin(Frames *frames, int64_t step, double time);

/* Writes part of the frame's row: `count` entries of the dimension `depth`, from start[depth - 1] on, at one
 * index each of the dimensions before it. A depth of 0 writes the whole row. */
void frames_write(Frames *frames, int series, int depth, const hsize_t *start, hsize_t count,
                  const void *values);

bool frames_end(Frames *frames, Error *error);
bool frames_sync(Frames *frames, Error *error);
bool frames_close(Frames *frames, Error *error);

/* ---- Between frames.c and frames_append.c */

void frames_create(Frames *frames, const char *path);
void frames_reopen(Frames *frames, const char *path);
void frames_resume(Frames *frames, const char *path); /* does one of the two above */
void series_extend(Frames *frames, Series *series, hsize_t rows);
void frames_publish(Frames *frames);

#endif
