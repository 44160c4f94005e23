/* The running sums behind --fields-average, on the rank that writes. A checkpoint holds them too, or a job
 * that is killed would lose the samples between its last frame and its last checkpoint. */
#ifndef SLABMD_IO_FIELD_SUMS_H
#define SLABMD_IO_FIELD_SUMS_H

#include "io/hdf5/h5.h"
#include "model/model.h"

typedef struct {
    int points[3], first_field, field_count;
    int64_t samples;
    int64_t after_step; /* of the frame that the samples follow, or -1 */
    double *values;     /* [field][z][y][x] */
} FieldSums;

/* False, with STATUS_INPUT, if they do not fit in memory. */
bool field_sums_create(FieldSums *sums, const Model *model, const int points[3], Error *error);
void field_sums_destroy(FieldSums *sums);

void field_sums_add(void *sums, int field, int z, const float *plane); /* a PlaneSink */
void field_sums_mean(const FieldSums *sums, int field, int z, float *plane);
void field_sums_clear(FieldSums *sums, int64_t after_step);

/* A checkpoint holds sums only if there are samples in them. Reading creates them if it finds any in the
 * checkpoint that the model came from, and otherwise leaves `values` null. */
void field_sums_write(H5File *file, const FieldSums *sums);
bool field_sums_read(const char *path, const Model *model, FieldSums *sums, Error *error);

#endif
