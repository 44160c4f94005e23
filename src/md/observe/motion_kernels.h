/* Sums over the home atoms, and what thermostats do to all of them alike. */
#ifndef SLABMD_MD_OBSERVE_MOTION_KERNELS_H
#define SLABMD_MD_OBSERVE_MOTION_KERNELS_H

#include "md/integrate/verlet_formulas.h"

/* And the kinetic energy. */
INLINE void measure_momentum(const VerletArguments *verlet, int i) {
    if (i >= home_count(&verlet->state) || is_site(verlet->atoms.motion[i]))
        return;
    Sum sums[MOTION_SUMS] = {{0, 0}, {0, 0}, {0, 0}, {0, 0}};
    add_momentum_and_energy(sums, verlet->atoms.motion[i], verlet->kinds[kind_of(&verlet->atoms, i)].mass);
    accumulate_motion(&verlet->state, sums);
}

INLINE void measure_centre(const VerletArguments *verlet, int i) {
    if (i >= home_count(&verlet->state))
        return;
    Atom atom = load_atom(&verlet->atoms, i);
    double weight = verlet->kinds[atom.kind].mass / (double)((int64_t)1 << FRACTION_BITS);
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        accumulate(&verlet->state, (SumIndex)(SUM_CENTRE + axis), weight * (double)atom.position[axis]);
}

/* Sites follow from the rest, and may round otherwise on the processor that takes up a checkpoint. */
INLINE void measure_checksum(const VerletArguments *verlet, int i) {
    if (i >= home_count(&verlet->state) || is_site(verlet->atoms.motion[i]))
        return;
    Atom atom = load_atom(&verlet->atoms, i);
    uint64_t hash = scramble((uint64_t)atom.id + 1);
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        hash = scramble(hash ^ (uint64_t)atom.position[axis]);
        hash = scramble(hash ^ (uint32_t)bits_of_float(atom.velocity[axis]));
    }
    Sum sum = {(int64_t)hash, 0};
    accumulate_sum(&verlet->state, SUM_CHECKSUM, sum);
}

typedef struct {
    State state;
    Motion *motion;
    Rescaling by;
} ScaleArguments;

INLINE void scale_velocities(const ScaleArguments *scale, int i) {
    if (i < home_count(&scale->state) && !is_site(scale->motion[i]))
        rescale_motion(&scale->motion[i], scale->by);
}

typedef struct {
    State state;
    AtomArrays atoms;
    float stale2;
    Vec3d by;
} ShiftArguments;

/* Only between a drift and the forces that follow it. */
INLINE void shift_atoms(const ShiftArguments *shift, int i) {
    if (i < home_count(&shift->state))
        displace_atom(&shift->state, &shift->atoms, i, shift->by, shift->stale2);
}

#define MOTION_KERNELS(X)                         \
    X(shift_atoms, ShiftArguments, is_idle)       \
    X(measure_momentum, VerletArguments, is_idle) \
    X(measure_centre, VerletArguments, is_idle)   \
    X(measure_checksum, VerletArguments, is_idle) \
    X(scale_velocities, ScaleArguments, is_idle)
MOTION_KERNELS(DECLARE_KERNEL)

#endif
