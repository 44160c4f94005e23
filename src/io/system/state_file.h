/* The attributes of a checkpoint's group /state: where the run stands, and what it carries beside its atoms.
 */
#ifndef SLABMD_IO_SYSTEM_STATE_FILE_H
#define SLABMD_IO_SYSTEM_STATE_FILE_H

#include "io/hdf5/h5.h"
#include "model/model.h"

void state_read(H5File *file, Model *model); /* after the settings */
void state_write(H5File *file, const Model *model);

#endif
