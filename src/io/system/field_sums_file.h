/* The sums behind --fields-average in a checkpoint. Without them, a job that is killed would lose the samples
 * between its last frame and its last checkpoint. */
#ifndef SLABMD_IO_SYSTEM_FIELD_SUMS_FILE_H
#define SLABMD_IO_SYSTEM_FIELD_SUMS_FILE_H

#include "io/hdf5/h5.h"
#include "md/observe/field_sums.h"

/* A checkpoint holds sums only if there are samples in them. Reading creates them if it finds any in the
 * checkpoint that the model came from, and otherwise leaves `counts` null. */
void field_sums_write(H5File *file, const FieldSums *sums);
bool field_sums_read(const char *path, const Model *model, FieldSums *sums, Error *error);

#endif
