/* Adds the atoms to the running sums of the averaged fields. They are spread with PME's window, onto this
 * rank's brick of the grid. The sums are wide integers, so they hold any number of samples, in any order. */
#ifndef SLABMD_MD_OBSERVE_SAMPLER_KERNELS_H
#define SLABMD_MD_OBSERVE_SAMPLER_KERNELS_H

#include "domain/atom_arrays.h"
#include "physics/spline.h"

#define COUNTS_PER_ATOM 0x1p24f
#define COUNTS_PER_TAG 0x1p-7f /* of charge, which is the species tag (physics/pair_model.h) */

/* The samples so far, and the sum of their boxes. */
typedef struct {
    int64_t samples;
    double edges[3], tilt[3];
} Tally;

typedef struct {
    State state;
    AtomArrays atoms;
    int points[3], order, type_mask;
    Window window;
    Range brick[3];
    bool has_charges; /* then layer 0 is the charge; a layer for each type follows */
    int64_t *counts;  /* [layer][z][y][x] of the brick */
    Tally *tally;
} SamplerArguments;

/* A point's place in the brick. */
INLINE int place_along(const SamplerArguments *sampler, int axis, int point) {
    int points = sampler->points[axis];
    return wrap_index(wrap_index(point, points) - sampler->brick[axis].first, points);
}

/* A thread for each atom and each of the planes that it touches. */
INLINE void sample_atoms(const SamplerArguments *sampler, int thread) {
    const int order = lesser(sampler->order, MAX_ORDER), i = thread / order, z = thread % order;
    if (i >= home_count(&sampler->state))
        return;
    const Range *brick = sampler->brick;
    Position position = sampler->atoms.position[i];
    Spline spline[3];
    for (int axis = 0; axis < 3; axis++)
        spline[axis] = spline_at(&sampler->window, position.at[axis], sampler->points[axis], order);
    int64_t plane_size = (int64_t)brick[0].count * brick[1].count;
    int64_t *charges = sampler->counts + plane_size * place_along(sampler, 2, spline[2].first + z);
    int64_t *atoms =
        charges + plane_size * brick[2].count * (sampler->has_charges + (position.tag & sampler->type_mask));
    for (int y = 0; y < order; y++) {
        int64_t row = (int64_t)brick[0].count * place_along(sampler, 1, spline[1].first + y);
        for (int x = 0; x < order; x++) {
            int64_t place = row + place_along(sampler, 0, spline[0].first + x);
            float weight = spline[2].weight[z] * spline[1].weight[y] * spline[0].weight[x];
            atomic_add(&atoms[place], llrintf(weight * COUNTS_PER_ATOM));
            if (sampler->has_charges)
                atomic_add(&charges[place], llrintf(weight * COUNTS_PER_TAG * (float)position.tag));
        }
    }
}

INLINE void tally_sample(const SamplerArguments *sampler, int thread) {
    (void)thread;
    const Box *box = &sampler->state.control->box;
    sampler->tally->samples++;
    for (int axis = 0; axis < 3; axis++) {
        sampler->tally->edges[axis] += box->edges[axis];
        sampler->tally->tilt[axis] += box->tilt[axis];
    }
}

#define SAMPLER_KERNELS(X) \
    X(sample_atoms, SamplerArguments, is_idle) X(tally_sample, SamplerArguments, is_idle)
SAMPLER_KERNELS(DECLARE_KERNEL)

#endif
