/* The group /slabmd, with which all of slabmd's HDF5 files say what they are. */
#ifndef SLABMD_IO_IDENTITY_H
#define SLABMD_IO_IDENTITY_H

#include "io/describe.h"
#include "io/hdf5/h5.h"

void identity_write(H5File *file, FileKind kind, const Model *model);

/* Checks the format version, and starts the model with its units and title. A file of frames also gives the
 * box and the number of atoms. */
FileKind identity_read(H5File *file, Model *model);

/* "system", "trajectory" or "fields". */
const char *content_name(FileKind kind);

#endif
