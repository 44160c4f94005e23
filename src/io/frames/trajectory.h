/* The H5MD trajectory (docs/file-format.md), written by one rank. */
#ifndef SLABMD_IO_FRAMES_TRAJECTORY_H
#define SLABMD_IO_FRAMES_TRAJECTORY_H

#include "io/frames/frames.h"
#include "md/simulation.h"
#include "model/selection.h"

typedef struct Trajectory Trajectory;

/* Lays the file out; io/frames/frames.h has the calls that then open it. The selection must outlive it. */
Trajectory *trajectory_create(const char *path, const RunStart *start, const OutputSettings *asked, int ranks,
                              const Selection *selection);
Frames *trajectory_frames(Trajectory *trajectory); /* null for null */

typedef struct {
    FrameStamp stamp;
    Box box;
    Energies energies;
    int ranks;
    const DomainSummary *domains; /* one per rank */
    double halo_width;
} FrameHeader;

/* A frame is begun, given all atoms in order of id through the AtomSink, and ended. Failures (STATUS_MACHINE)
 * wait for the end. An ended frame survives a kill. */
void trajectory_begin_frame(Trajectory *trajectory, const FrameHeader *header);
void trajectory_add(void *context, const Atom *atoms, const Vec *forces, int count);
bool trajectory_end_frame(Trajectory *trajectory, Error *error);

bool trajectory_close(Trajectory *trajectory, Error *error); /* takes null too */

#endif
