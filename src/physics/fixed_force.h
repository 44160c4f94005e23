/* Forces are in fixed point: whole numbers of a quantum. Each term is rounded before it is added, so the sum
 * is the same in any order and on any number of ranks.
 *
 * Pair forces are computed in a unit of 2^22 quanta, which the force field fixes so that nearly all are
 * below 1. Then adding 3 inside the last multiplication rounds to a whole quantum at no cost, because floats
 * from 2 to 4 are 2^-22 apart, and leaves the count in the low bits. A stronger force takes exact_fixed(),
 * which rounds alike. */
#ifndef SLABMD_PHYSICS_FIXED_FORCE_H
#define SLABMD_PHYSICS_FIXED_FORCE_H

#include "physics/vector.h"

#define FIXED_PER_UNIT 0x1p22f
#define ROUNDER 3.0f
#define ROUNDER_BITS 0x40400000U

/* 512 terms this large still fit in an atom's total. */
#define LARGEST_FIXED 0x1p54f

typedef struct {
    int64_t x, y, z;
} FixedForce;

/* False for a force that is too large, infinite or NaN. */
INLINE bool fits_fixed(Vec quanta) {
    return fabsf(quanta.x) + fabsf(quanta.y) + fabsf(quanta.z) < LARGEST_FIXED;
}

INLINE FixedForce round_fixed(Vec quanta) {
    FixedForce rounded = {llrintf(quanta.x), llrintf(quanta.y), llrintf(quanta.z)};
    return rounded;
}

/* `force_over_r` times `d`, in the pair unit, as quanta. The product of two floats is exact in a double. */
INLINE FixedForce exact_fixed(float force_over_r, Vec d) {
    double scaled = (double)force_over_r * FIXED_PER_UNIT;
    FixedForce rounded = {llrint(scaled * d.x), llrint(scaled * d.y), llrint(scaled * d.z)};
    return rounded;
}

INLINE void fixed_add(FixedForce *total, FixedForce term) {
    total->x += term.x;
    total->y += term.y;
    total->z += term.z;
}

INLINE FixedForce fixed_negated(FixedForce force) {
    FixedForce negated = {-force.x, -force.y, -force.z};
    return negated;
}

#endif
