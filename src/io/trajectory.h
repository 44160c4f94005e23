/* The H5MD trajectory (docs/file-format.md), written by one rank. */
#ifndef SLABMD_IO_TRAJECTORY_H
#define SLABMD_IO_TRAJECTORY_H

#include "engine/simulation.h"
#include "io/output_mode.h"

typedef struct Trajectory Trajectory;

enum { WRITE_POSITION = 1, WRITE_VELOCITY = 2, WRITE_FORCE = 4 };

/* `elements` is a set of WRITE_ flags. The model must outlive the trajectory. Null with STATUS_INPUT if the
 * mode forbids it, or if the file to append to is of another system or has other elements; the file is then
 * unchanged. */
Trajectory *trajectory_open(const char *path, const Model *model, OutputMode mode, unsigned elements,
                            Error *error);

/* The step of the last frame in the file, or -1 if there is none. */
int64_t trajectory_last_step(const Trajectory *trajectory);

typedef struct {
    int64_t step;
    double time;
    Energies energies;
    int ranks;
    const DomainSummary *domains; /* one per rank */
    double halo_width;
} FrameHeader;

/* A frame is begun, given all atoms in order of id through the AtomSink, and ended. Failures (STATUS_MACHINE)
 * wait for the end. An ended frame survives a kill. */
void trajectory_begin_frame(Trajectory *trajectory, const FrameHeader *header);
void trajectory_add(void *trajectory, const Atom *atoms, const double (*forces)[3], int count);
bool trajectory_end_frame(Trajectory *trajectory, Error *error);

/* Forces the ended frames on to the disk. Write a step's frame, call this, and only then write its
 * checkpoint: a checkpoint that is ahead of the trajectory leaves a gap. */
bool trajectory_sync(Trajectory *trajectory, Error *error);

bool trajectory_close(Trajectory *trajectory, Error *error); /* takes null too */

#endif
