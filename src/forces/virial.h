/* The virial: the sum over all forces of d (x) f, where the force f acts at a distance d from the point that
 * takes its reaction. Each term as a whole has no torque, so only the symmetric part is kept. */
#ifndef SLABMD_FORCES_VIRIAL_H
#define SLABMD_FORCES_VIRIAL_H

#include "device/state.h"
#include "physics/vector.h"

/* One thread's share. It starts as no_virial(), and ends in accumulate_virial(). */
typedef struct {
    Sum part[TENSOR_PARTS];
} Virial;

INLINE Virial no_virial(void) {
    Virial none = {{{0, 0}}};
    return none;
}

#define SYMMETRIC_PRODUCT(d, f)                                                        \
    {                                                                                  \
        (d).x *(f).x, (d).y *(f).y, (d).z *(f).z, ((d).x * (f).y + (d).y * (f).x) / 2, \
            ((d).x * (f).z + (d).z * (f).x) / 2, ((d).y * (f).z + (d).z * (f).y) / 2   \
    }

/* Both in the system's units. */
INLINE void virial_add(Virial *virial, Vec d, Vec force) {
    const float product[TENSOR_PARTS] = SYMMETRIC_PRODUCT(d, force);
    UNROLL
    for (int n = 0; n < TENSOR_PARTS; n++)
        sum_add_float(&virial->part[n], product[n]);
}

INLINE void virial_add_double(Virial *virial, Vec3d d, Vec3d force) {
    const double product[TENSOR_PARTS] = SYMMETRIC_PRODUCT(d, force);
    UNROLL
    for (int n = 0; n < TENSOR_PARTS; n++)
        sum_add(&virial->part[n], product[n]);
}

/* A force from outside may have a torque. A box shears by moving x with y and z, and y with z, and these are
 * the parts that answer such a strain. */
INLINE void virial_add_external(Virial *virial, Vec d, Vec force) {
    const float product[TENSOR_PARTS] = {d.x * force.x, d.y * force.y, d.z * force.z,
                                         d.y * force.x, d.z * force.x, d.z * force.y};
    UNROLL
    for (int n = 0; n < TENSOR_PARTS; n++)
        sum_add_float(&virial->part[n], product[n]);
}

INLINE void accumulate_virial(const State *state, const Virial *virial) {
    accumulate_sums(state, SUM_VIRIAL, virial->part, TENSOR_PARTS);
}

#endif
