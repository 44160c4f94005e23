/* /forcefield/table and /forcefield/eam, read and written. */
#ifndef SLABMD_IO_SYSTEM_POTENTIALS_FILE_H
#define SLABMD_IO_SYSTEM_POTENTIALS_FILE_H

#include "io/hdf5/h5.h"
#include "model/potentials.h"

bool file_has_potentials(H5File *file);

/* `types` is their number, or 0 if no other part of the file has fixed it. Returns the number. */
int potentials_read(H5File *file, int types, Potentials *potentials);

void potentials_write(H5File *file, const Potentials *potentials);

#endif
