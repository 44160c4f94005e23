/* Writing system files and checkpoints (docs/file-format.md), on one rank. load.h reads them. */
#ifndef SLABMD_IO_SYSTEM_FILE_H
#define SLABMD_IO_SYSTEM_FILE_H

#include "base/error.h"
#include "io/frame_link.h"
#include "model/model.h"

typedef struct SystemWriter SystemWriter;

/* Where a checkpoint stands. */
typedef struct {
    int64_t step;
    double time;
    History history;
    FrameLinks links;
} Moment;

/* With a moment the file is a checkpoint. With null it is a plain system file, which has velocities only if
 * the model has. Settings and PME parameters are stored as the model has them. Never null: failures wait for
 * the commit, so that the other ranks are not left sending. Lock the path first (base/file_lock.h). */
SystemWriter *system_writer_begin(const char *path, const Model *model, const Moment *moment);

/* An AtomSink: takes all atoms in order of id, in blocks of any size. `forces` is not read. */
void system_writer_add(void *writer, const Atom *atoms, const double (*forces)[3], int count);

/* Puts the file in place and frees the writer. On failure (STATUS_MACHINE) whatever was at the path is still
 * there. */
bool system_writer_commit(SystemWriter *writer, Error *error);

#endif
