/* The inside of a file of frames, which trajectories and fields files share: datasets with one row for each
 * frame. The file outlives a killed job or a full disk:
 * - It gets its name only once it holds a whole frame.
 * - Each later frame is one commit of io/hdf5/h5_journal.h. The first series lie in the file's first page, so
 *   /step and the positions grow in the same instant, when the rest of the frame is there.
 * - A file that was not closed, or has frames to drop, is not mended in place: its good frames are copied. */
#ifndef SLABMD_IO_FRAMES_SERIES_H
#define SLABMD_IO_FRAMES_SERIES_H

#include "io/frames/frames.h"
#include "io/identity.h"
#include "model/selection.h"

enum { MAX_SERIES = 48, MAX_RANK = 5 };

/* A packed series has one frame in each chunk, and a chunk must be written whole and at once. HDF5 would
 * otherwise move finished frames, which a kill could then lose. */
typedef enum {
    PACK_NOT,
    PACK_DEFLATED, /* without loss */
    PACK_DECIMALS  /* as whole numbers of 10^-decimals, in as few bits as their range needs */
} Packing;

/* One named .../value gets H5MD's links to step and time. */
typedef struct {
    const char *name, *unit;
    hid_t type;
    int rank;                /* the frames' dimension included */
    hsize_t shape[MAX_RANK]; /* the first is the number of frames, and starts at 0 */
    bool absent;             /* not written, nor may a file to append to have it */
    bool ragged;             /* its second dimension may differ in a file to append to; the larger is taken */
    Packing packing;
    int decimals;
    hsize_t chunk_rows; /* of a packed series, along its second dimension */
    hid_t id;
} Series;

/* The owner fills in the first part, with its own series from SERIES_FIRST_OWN on. */
enum { SERIES_STEP, SERIES_TIME, SERIES_CHECKSUM, SERIES_FIRST_OWN };

struct Frames {
    FileKind kind;
    const char *path;
    const RunStart *start;
    const char *time_unit;
    double interval;                      /* the time between a trajectory's frames */
    double precision;                     /* of a trajectory's positions; 0 if they are exact */
    const Selection *selection;           /* null if the file is of all atoms */
    void (*write_header)(Frames *frames); /* whatever a new file holds beside the series */
    int series_count;
    Series series[MAX_SERIES];

    H5File file;
    uint64_t run; /* a hash of the state and the settings with which the file began */
    int64_t count, dropped;
    FrameStamp last, coming;
    bool in_place; /* an old file can take more frames as it is */
};

/* ---- Writing (frames.c) */

void frames_init(Frames *frames); /* after the owner has filled in its part */
void frames_create(Frames *frames);
void frames_reopen(Frames *frames);
void frames_publish(Frames *frames);
void series_extend(Frames *frames, Series *series, hsize_t rows);

void frames_begin(Frames *frames, FrameStamp stamp);

/* Writes part of the frame's row: `count` entries of the dimension `depth`, from start[depth - 1] on, at one
 * index each of the dimensions before it. A depth of 0 writes the whole row. */
void frames_write(Frames *frames, int series, int depth, const hsize_t *start, hsize_t count,
                  const void *values);

bool frames_end(Frames *frames, Error *error);
bool frames_close(Frames *frames, Error *error); /* also if it was never started */

/* ---- Whose frames an old file holds (frames_lineage.c) */

/* What a link to a file has as its mark while this is the file's last frame. */
uint64_t lineage_mark(uint64_t run, FrameStamp last);

typedef struct {
    uint64_t run;    /* 0 in a file that stores none */
    bool closed;     /* its last run ended in good order */
    int64_t reached; /* the number of frames up to the new run's first step */
    FrameStamp last; /* of those; its step is -1 if there is none, and its checksum 0 if that is unknown */
} OldFrames;

/* Each refuses the file, unless it is of the run's system, or the run may continue it. */
void lineage_check_system(H5File *old, const Frames *frames);
void lineage_check_run(H5File *old, const OldFrames *found, const Frames *frames);

/* ---- Files from before a format's item existed (frames_legacy.c) */

/* Whether a file to append to may lack the series. If so, the other call makes up its rows for the old
 * frames. */
bool legacy_can_supply(const Series *series);
void legacy_supply(H5File *old, Frames *frames, const Series *series);

/* For a file without a fingerprint, and for a frame without a checksum. */
typedef enum { STATE_SAME, STATE_OTHER, STATE_UNKNOWN } Comparison;
bool legacy_has_same_atoms(H5File *old, const RunStart *start);
Comparison legacy_compare_positions(H5File *old, hsize_t frame, const RunStart *start);

#endif
