/* The group of atom names in system files, checkpoints and trajectories (docs/file-format.md). Both calls are
 * for the rank that writes. */
#ifndef SLABMD_IO_SYSTEM_NAMES_FILE_H
#define SLABMD_IO_SYSTEM_NAMES_FILE_H

#include "io/hdf5/h5.h"
#include "model/names.h"
#include "model/selection.h"

/* Reads /names, if the file has it. The file has `atoms` atoms, and the system `copies` times as many. */
void names_read(H5File *file, int64_t atoms, int64_t copies, Names *names);

/* Writes the names of a system of `atoms` atoms as `group`, or of the selected ones. Without names it does
 * nothing. */
void names_write(H5File *file, const char *group, const Names *names, int64_t atoms,
                 const Selection *selection);

#endif
