/* The groups of a system file that hold its protocol (model/protocol.h). */
#ifndef SLABMD_IO_SYSTEM_PROTOCOL_FILE_H
#define SLABMD_IO_SYSTEM_PROTOCOL_FILE_H

#include "io/hdf5/h5.h"
#include "model/model.h"

/* After the box with its boundary, the types, the settings and the named groups. */
void protocol_read(H5File *file, Model *model);
void protocol_write(H5File *file, const Model *model);

#endif
