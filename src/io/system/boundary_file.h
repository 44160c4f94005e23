/* /boundary: the axes that are not periodic (physics/box.h). */
#ifndef SLABMD_IO_SYSTEM_BOUNDARY_FILE_H
#define SLABMD_IO_SYSTEM_BOUNDARY_FILE_H

#include "io/hdf5/h5.h"
#include "model/model.h"

/* After the box and the force field, and before anything that is stored as fractions of the box. It gives the
 * box the empty room that it lacks. */
void boundary_read(H5File *file, Model *model);
void boundary_write(H5File *file, const Model *model);

#endif
