/* Writing system files and checkpoints (docs/file-format.md), on one rank. load.h reads them. */
#ifndef SLABMD_IO_SYSTEM_SYSTEM_FILE_H
#define SLABMD_IO_SYSTEM_SYSTEM_FILE_H

#include "base/error.h"
#include "md/observe/field_sums.h"
#include "model/model.h"

typedef struct SystemWriter SystemWriter;

/* Writes the model as it is, as a checkpoint if it says that it is one. It has velocities
 * only if the model has. Never null: failures wait for the commit, so that the other ranks are not left
 * sending. Lock the path first (base/file_lock.h). The model must outlive the writer. From the first atom to
 * the commit, nothing else may use HDF5. */
SystemWriter *system_writer_begin(const char *path, const Model *model);

void system_writer_add_sums(SystemWriter *writer, const FieldSums *sums); /* to a checkpoint */

/* An AtomSink: takes all atoms in order of id, in blocks of any size. `descent` has FIRE's velocities if the
 * model's minimisation was stopped, and is not read otherwise. */
void system_writer_add(void *writer, const Atom *atoms, const Vec *descent, int count);

/* Puts the file in place and frees the writer. On failure (STATUS_MACHINE) whatever was at the path is still
 * there. */
bool system_writer_commit(SystemWriter *writer, Error *error);

#endif
