/* The group /forcefield/restraints of a system file. */
#ifndef SLABMD_IO_SYSTEM_RESTRAINTS_FILE_H
#define SLABMD_IO_SYSTEM_RESTRAINTS_FILE_H

#include "io/hdf5/h5.h"
#include "model/model.h"

/* The model has its box and its number of atoms already. */
void restraints_read(H5File *file, Model *model);

void restraints_write(H5File *file, const Restraints *restraints, const Box *box);

#endif
