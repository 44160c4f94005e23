/* Changing all velocities alike, which takes three kernels: one sums the kinetic energy and the momentum, one
 * thread turns the totals into a Rescaling, and one applies that. The middle one is each module's own. */
#ifndef SLABMD_MD_COUPLE_RESCALING_KERNELS_H
#define SLABMD_MD_COUPLE_RESCALING_KERNELS_H

#include "md/observe/kinetics.h"

typedef struct {
    float factor, offset[3]; /* v = factor v + offset */
} Rescaling;

typedef struct {
    State state;
    Inertia inertia;
    Rescaling *rescaling;
    Motion *motion;
} RescaleArguments;

INLINE void sum_body_kinetics(const VerletArguments *verlet, const Bodies *body, Shape shape) {
    Vec3d kicks[MAX_GROUP_ATOMS] = {{0, 0, 0}};
    find_kicks(verlet, body, shape, 0.5 * verlet->dt, kicks);
    accumulate_kinetics(&verlet->state, SUM_OWN, body, kicks);
}

BODY_KERNEL(sum_kinetics, VerletArguments, sum_body_kinetics)

/* Once those sums have been added up. */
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
    if (i >= home_count(&rescale->state) || is_site(rescale->motion[i]))
        return;
    Rescaling by = *rescale->rescaling;
    Motion motion = rescale->motion[i];
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        motion.velocity[axis] = motion.velocity[axis] * by.factor + by.offset[axis];
    rescale->motion[i] = motion;
}

#define RESCALING_KERNELS(X)                  \
    X(sum_kinetics, VerletArguments, is_idle) \
    X(rescale_velocities, RescaleArguments, is_idle)
RESCALING_KERNELS(DECLARE_KERNEL)

#endif
