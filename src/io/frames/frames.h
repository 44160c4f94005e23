/* A file that grows by frames, as commands see it: a trajectory or a fields file. One rank writes it.
 *
 * io/frames/trajectory.h or io/frames/fields_file.h lays the file out, touching nothing. frames_examine()
 * reads an old file that is to be continued, and only frames_start() writes. So a run can check all its files
 * before it changes any. */
#ifndef SLABMD_IO_FRAMES_FRAMES_H
#define SLABMD_IO_FRAMES_FRAMES_H

#include "model/fingerprint.h"

typedef struct Frames Frames;

/* Where a run starts. It must outlive the files. */
typedef struct {
    const Model *model;
    Fingerprints fingerprints;
    uint64_t checksum; /* of the first state */
    uint64_t run;      /* run_begun_at() that state, which a new file stores */
} RunStart;

typedef struct {
    int64_t step;
    double time;
    uint64_t checksum;
} FrameStamp;

/* Prepares to append to the file. False, with STATUS_INPUT, if it holds another system, another run or other
 * series, or if frames would be dropped and the run does not start from the file's own checkpoint. */
bool frames_examine(Frames *frames, Error *error);
int64_t frames_dropped(const Frames *frames); /* those after the run's first step, and a damaged tail */

/* Continues the file if it was examined. Otherwise a new one takes its place, once that has a frame. */
bool frames_start(Frames *frames, Error *error);

int64_t frames_last_step(const Frames *frames);           /* -1 while there is no frame */
FileLink frames_link(const Frames *frames, int64_t step); /* for a checkpoint at that step */

/* Forces the finished frames on to the disk. Write a step's frame, call this, and only then write its
 * checkpoint: a checkpoint that is ahead of the trajectory leaves a gap. */
bool frames_sync(Frames *frames, Error *error);

#endif
