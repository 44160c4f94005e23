/* The box in a system file: three edges, or the three box vectors as rows. */
#ifndef SLABMD_IO_SYSTEM_BOX_FILE_H
#define SLABMD_IO_SYSTEM_BOX_FILE_H

#include "io/hdf5/h5.h"
#include "physics/box.h"

void box_read(H5File *file, Box *box);
void box_write(H5File *file, const Box *box);

#endif
