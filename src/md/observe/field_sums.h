/* The running sums behind --fields-average, on rank 0. Only densities are summed. The potential and the
 * electric field are linear in the charge, so they are found once, from its mean (md/observe/fields.h). */
#ifndef SLABMD_MD_OBSERVE_FIELD_SUMS_H
#define SLABMD_MD_OBSERVE_FIELD_SUMS_H

#include "md/observe/sampler_kernels.h"
#include "model/model.h"

typedef struct {
    int points[3], layers; /* the charge, if the model has a Coulomb method, and then each type */
    Tally tally;
    int64_t after_step; /* of the frame that the samples follow, or -1 */
    int64_t *counts;    /* [layer][z][y][x], in the units of md/observe/sampler_kernels.h */
} FieldSums;

/* False, with STATUS_INPUT, if they do not fit in memory. */
bool field_sums_create(FieldSums *sums, const Model *model, const int points[3], Error *error);
void field_sums_destroy(FieldSums *sums);
void field_sums_clear(FieldSums *sums, int64_t after_step);

static inline int field_layers(const Model *model) {
    return (model->coulomb.method != COULOMB_NONE) + model->type_count;
}

size_t field_sums_size(const FieldSums *sums);
int64_t *field_sums_plane(const FieldSums *sums, int layer, int z);

#endif
