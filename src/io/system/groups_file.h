/* /groups: the named groups of atoms. */
#ifndef SLABMD_IO_SYSTEM_GROUPS_FILE_H
#define SLABMD_IO_SYSTEM_GROUPS_FILE_H

#include "io/hdf5/h5.h"
#include "model/groups.h"

void groups_read(H5File *file, int64_t atoms, Groups *groups);
void groups_write(H5File *file, const Groups *groups);

/* The group that an attribute names. Null stands for all atoms, which an absent attribute means too. */
NamedGroup *group_named_by(H5File *file, const char *attribute, const Groups *groups);

#endif
