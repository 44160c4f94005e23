/* What an observation adds to the forces' sums: the atoms' motion, the constraint forces and the checksum. */
#ifndef SLABMD_MD_OBSERVE_OBSERVER_KERNELS_H
#define SLABMD_MD_OBSERVE_OBSERVER_KERNELS_H

#include "device/backend.h"
#include "forces/virial.h"
#include "md/observe/kinetics.h"

enum {
    SUM_FRICTION_WORK = SUM_OWN, /* from collect_friction_work() */
    SUM_CHECKSUM,
    SUM_KINETICS,
    SUM_MOTION = SUM_KINETICS + KINETIC_SUMS, /* the tensor of m v v, and the constraints' virial */
    OBSERVER_SUMS = SUM_MOTION + TENSOR_PARTS - SUM_OWN
};

/* The two halves of each atom's hash are added up apart, since a sum over the ranks must not wrap. Virtual
 * sites have no part in it: they follow from the rest, and may round otherwise on another processor. */
INLINE void accumulate_checksum(const VerletArguments *verlet, const Bodies *body) {
    Sum halves = {0, 0};
    FOR_ATOMS(n, &body->state) {
        Atom atom = load_atom(&verlet->atoms, body->group.atom[n]);
        uint64_t hash = scramble((uint64_t)atom.id + 1);
        UNROLL
        for (int axis = 0; axis < 3; axis++) {
            hash = scramble(hash ^ (uint64_t)atom.position[axis]);
            hash = scramble(hash ^ (uint32_t)bits_of_float(atom.velocity[axis]));
        }
        halves.whole += (int64_t)(hash >> 32);
        halves.fraction += (int64_t)(hash & UINT32_MAX);
    }
    accumulate_sum(&verlet->state, SUM_CHECKSUM, halves);
}

INLINE uint64_t checksum_of(Sum halves) {
    return ((uint64_t)halves.whole << 32) + (uint64_t)halves.fraction;
}

/* The forces that keep the constraints' lengths from changing at this instant. */
INLINE void add_constraint_virial(const VerletArguments *verlet, const Bodies *body,
                                  const Vec3d kicks[MAX_GROUP_ATOMS], Virial *virial) {
    const BodyState *state = &body->state;
    Vec3d velocity[MAX_GROUP_ATOMS] = {{0, 0, 0}}, acceleration[MAX_GROUP_ATOMS] = {{0, 0, 0}},
          bond[MAX_GROUP_CONSTRAINTS];
    FOR_ATOMS(n, state) {
        velocity[n] = velocity_of(state->motion[n]);
        acceleration[n] = vec3d_scale(state->body.inverse_mass[n], force_in_body(verlet, body, n));
    }
    double force_over_r[MAX_GROUP_CONSTRAINTS];
    along_constraints(&state->body, MAX_GROUP_CONSTRAINTS, state->position, bond);
    constraint_forces(&state->body, bond, velocity, kicks, acceleration, force_over_r);
    UNROLL
    for (int k = 0; k < MAX_GROUP_CONSTRAINTS; k++)
        virial_add_double(virial, bond[k], vec3d_scale(force_over_r[k], bond[k]));
}

/* The velocities of an input are taken as they are, since no integrator has made them read cold. */
INLINE void observe_body(const VerletArguments *verlet, const Bodies *body, Shape shape) {
    const State *state = &verlet->state;
    Vec3d kicks[MAX_GROUP_ATOMS] = {{0, 0, 0}};
    find_kicks(verlet, body, shape, state->control->history.has_stepped ? 0.5 * verlet->dt : 0, kicks);
    accumulate_kinetics(state, SUM_KINETICS, body, kicks);
    accumulate_checksum(verlet, body);

    Virial virial = no_virial();
    if (shape != SHAPE_ATOM)
        add_constraint_virial(verlet, body, kicks, &virial);
    FOR_ATOMS(n, &body->state) {
        Vec3d velocity = velocity_of(body->state.motion[n]);
        virial_add_double(&virial, velocity, vec3d_scale(mass_in_body(body, n), velocity));
        virial_add_double(&virial, kicks[n], vec3d_scale(mass_in_body(body, n), kicks[n]));
    }
    accumulate_sums(state, SUM_MOTION, virial.part, TENSOR_PARTS);
}

BODY_KERNEL(observe_bodies, VerletArguments, observe_body)

typedef struct {
    Sum totals[SUM_COUNT];
    Box box;
    History history;
    Readings readings;
} Observation;

typedef struct {
    State state;
    Observation *observations; /* in the host's pinned memory: [segment % MARK_COUNT] */
} PublishArguments;

/* A thread for each total, and three more. */
INLINE void publish_observation(const PublishArguments *publish, int n) {
    const Control *control = publish->state.control;
    Observation *observation = &publish->observations[control->segments % MARK_COUNT];
    if (n < SUM_COUNT)
        observation->totals[n] = control->totals[n];
    else if (n == SUM_COUNT)
        observation->box = control->box;
    else if (n == SUM_COUNT + 1)
        observation->history = control->history;
    else
        observation->readings = control->readings;
}

#define OBSERVER_KERNELS(X)                     \
    X(observe_bodies, VerletArguments, is_idle) \
    X(publish_observation, PublishArguments, is_idle)
OBSERVER_KERNELS(DECLARE_KERNEL)

#endif
