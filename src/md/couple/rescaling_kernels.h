/* Changing the velocities of a part of the system alike, which takes three kernels: one sums the kinetic
 * energy and the momentum, one thread turns the totals into a Rescaling, and one applies that. The middle one
 * is each module's own. */
#ifndef SLABMD_MD_COUPLE_RESCALING_KERNELS_H
#define SLABMD_MD_COUPLE_RESCALING_KERNELS_H

#include "md/observe/part_kernels.h"

typedef struct {
    float factor, offset[3]; /* v = factor v + offset */
} Rescaling;

typedef struct {
    State state;
    Inertia inertia;
    Rescaling *rescaling;
    AtomArrays atoms;
    PartAxes axes;
} RescaleArguments;

/* Once the sums of sum_kinetics() have been added up. */
INLINE Kinetics present_kinetics(const RescaleArguments *rescale) {
    return kinetics_of(rescale->state.control->totals + SUM_OWN, rescale->inertia);
}

/* Multiplies the heat, and leaves the centre of mass's velocity alone. Where there is only drift, it does
 * nothing. */
INLINE Rescaling rescaling_by(Kinetics now, double heat_factor) {
    Rescaling rescaling = {1.0f, {0.0f, 0.0f, 0.0f}};
    if (heat_of(now) > 1e-10 * now.energy)
        rescaling.factor = (float)sqrt(heat_factor);
    for (int axis = 0; axis < 3; axis++)
        rescaling.offset[axis] = (float)((1.0 - rescaling.factor) * now.drift[axis]);
    return rescaling;
}

INLINE void rescale_velocities(const RescaleArguments *rescale, int i) {
    if (i >= home_count(&rescale->state) || is_site(rescale->atoms.motion[i]))
        return;
    const unsigned axes = axes_of_atom(rescale->axes, &rescale->atoms, i);
    Rescaling by = *rescale->rescaling;
    Motion motion = rescale->atoms.motion[i];
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        if (axes >> axis & 1)
            motion.velocity[axis] = motion.velocity[axis] * by.factor + by.offset[axis];
    rescale->atoms.motion[i] = motion;
}

#define RESCALING_KERNELS(X) X(rescale_velocities, RescaleArguments, is_idle)
RESCALING_KERNELS(DECLARE_KERNEL)

#endif
