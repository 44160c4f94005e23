/* Keeping the centre of mass at rest, and in its place. */
#ifndef SLABMD_MD_COUPLE_DRIFT_KERNELS_H
#define SLABMD_MD_COUPLE_DRIFT_KERNELS_H

#include "md/couple/rescaling_kernels.h"

/* One thread: the rescaling that takes the centre's velocity from every atom. */
INLINE void choose_drift_removal(const RescaleArguments *rescale, int thread) {
    (void)thread;
    Kinetics now = present_kinetics(rescale);
    Rescaling removal = {1.0f, {(float)-now.drift[0], (float)-now.drift[1], (float)-now.drift[2]}};
    *rescale->rescaling = removal;
    note_work(&rescale->state, -now.drift_energy);
}

typedef struct {
    union {
        State state;
        VerletArguments verlet;
    };
    double mass;
    unsigned restrained_axes;
} CentreArguments;

/* Of mass times the unwrapped position, in box edges. */
INLINE void sum_centre(const CentreArguments *centre, int i) {
    if (i >= home_count(&centre->state))
        return;
    Atom atom = load_atom(&centre->verlet.atoms, i);
    double weight = centre->verlet.kinds[atom.kind].mass / (double)((int64_t)1 << FRACTION_BITS);
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        accumulate(&centre->state, SUM_OWN + axis, weight * (double)atom.position[axis]);
}

/* Moves every atom, so that the centre is where the History has it. A move must be less than half the box,
 * and the next one takes what is left. Along an axis with restraints, those hold the system. */
INLINE void return_to_centre(const CentreArguments *centre, int i) {
    const State *state = &centre->state;
    if (i >= home_count(state))
        return;
    double by[3];
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        double now = total_of(state, SUM_OWN + axis) / centre->mass;
        by[axis] = fmax(-0.25, fmin(state->control->history.centre[axis] - now, 0.25));
    }
    box_to_cartesian(&state->control->box, by, by);
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        by[axis] = centre->restrained_axes >> axis & 1 ? 0 : by[axis];
    displace_atom(state, &centre->verlet.atoms, i, vec3d(by[0], by[1], by[2]));
}

#define DRIFT_KERNELS(X)                               \
    X(choose_drift_removal, RescaleArguments, is_idle) \
    X(sum_centre, CentreArguments, is_idle)            \
    X(return_to_centre, CentreArguments, is_idle)
DRIFT_KERNELS(DECLARE_KERNEL)

#endif
