/* The formulas of velocity Verlet, for one atom or one constraint group, with the Langevin friction step of
 * Gronbech-Jensen and Farago. md/integrate/verlet_stages.h puts them in order. */
#ifndef SLABMD_MD_INTEGRATE_VERLET_FORMULAS_H
#define SLABMD_MD_INTEGRATE_VERLET_FORMULAS_H

#include "domain/moves.h"
#include "forces/view.h"

#include "physics/constraints.h"
#include "physics/held.h"
#include "physics/ramp.h"
#include "physics/random.h"

typedef struct ALIGNED(16) {
    float decay, noise;   /* v = decay v + noise R / sqrt(m) */
    uint32_t spared_axes; /* a bit for each along which v stays as it is */
} Friction;

/* The Langevin thermostat's work is added up at every step, so it has more parts than other sums. */
enum { WORK_STRIPES = 4096 };

typedef struct VerletArguments {
    State state;
    AtomArrays atoms;
    ListArrays lists;        /* for the groups */
    int group_threads;       /* that share out those which are not waters */
    int most_waters;         /* on this rank */
    bool has_largest_groups; /* of MAX_GROUP_ATOMS */
    bool has_holds;          /* a kernel before the integrator's sets some velocities (md/couple/guides.h) */
    const Kind *kinds;
    double dt;
    float fixed_per_force;
    float half_kick;          /* dt/2, per unit of fixed force */
    const Friction *friction; /* per kind; null without the Langevin thermostat */
    Ramp warmth;              /* the temperature, as a multiple of that for which `friction` was made */
    int64_t *work; /* [WORK_STRIPES]: energy that friction steps and holds have added, in units of 2^-32 */
    uint64_t seed;

    /* The halves that this launch does (md/integrate/integrator.h). Velocities are rounded to their stored
     * precision in between, so it makes no difference whether one launch does both. */
    bool finishes, starts;
} VerletArguments;

/* ---- One atom ---- */

INLINE Vec3d velocity_of(Motion motion) {
    return vec3d(motion.velocity[0], motion.velocity[1], motion.velocity[2]);
}

INLINE void set_velocity(Motion *motion, Vec3d velocity) {
    motion->velocity[0] = (float)velocity.x;
    motion->velocity[1] = (float)velocity.y;
    motion->velocity[2] = (float)velocity.z;
}

INLINE double kinetic_energy(Motion motion) {
    return has_frozen_mass(motion.inverse_mass)
               ? 0
               : 0.5 * vec3d_dot(velocity_of(motion), velocity_of(motion)) / motion.inverse_mass;
}

/* `force` is in fixed units. */
INLINE void half_kick(const VerletArguments *verlet, Motion *motion, Vec force) {
    float rate = verlet->half_kick * motion->inverse_mass;
    motion->velocity[0] = FUSED(rate, force.x, motion->velocity[0]);
    motion->velocity[1] = FUSED(rate, force.y, motion->velocity[1]);
    motion->velocity[2] = FUSED(rate, force.z, motion->velocity[2]);
}

INLINE RandomBits friction_bits(const VerletArguments *verlet, int32_t id, int64_t step) {
    return random_bits(verlet->seed, RANDOM_LANGEVIN, id, step);
}

/* What multiplies the noise in the friction step that leads on from `step`. */
INLINE float noise_gain(const VerletArguments *verlet, int64_t step) {
    return verlet->warmth.steps ? sqrtf((float)ramp_at(verlet->warmth, step + 1)) : 1.0f;
}

INLINE void friction_step(Friction friction, float gain, RandomBits bits, Motion *motion) {
    float normal[3], noise = friction.noise * sqrtf(motion->inverse_mass);
    random_normals(bits, normal);
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        motion->velocity[axis] =
            friction.spared_axes >> axis & 1
                ? motion->velocity[axis]
                : FUSED(friction.decay, motion->velocity[axis], noise * (gain * normal[axis]));
}

/* In the unit of VerletArguments.work. */
INLINE float kinetic_gain(Motion before, Motion after) {
    float gain = 0.0f;
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        gain = FUSED(after.velocity[axis] - before.velocity[axis],
                     after.velocity[axis] + before.velocity[axis], gain);
    return has_frozen_mass(after.inverse_mass) ? 0.0f : 0x1p31f * gain / after.inverse_mass;
}

/* ---- One body: a free atom, or a constraint group ---- */

/* Always a constant, so that each shape is compiled to its own size. A water is solved by SETTLE. A small
 * group has up to three satellites, as nearly all have; the last shape serves any body. */
typedef enum { SHAPE_ATOM, SHAPE_WATER, SHAPE_SMALL_GROUP, SHAPE_GROUP } Shape;

typedef struct {
    Body body;
    int atoms;
    Motion motion[MAX_GROUP_ATOMS];
    /* A group's, from where its leader was. A free atom keeps the sum of its velocities in the two halves of
     * the step here. */
    Vec3d position[MAX_GROUP_ATOMS];
} BodyState;

#define FOR_ATOMS(n, state)                                                            \
    UNROLL                                                                             \
    for (int n = 0; n < MAX_GROUP_ATOMS; n++) /* NOLINT(bugprone-macro-parentheses) */ \
        if (n < (state)->atoms)               /* NOLINT(bugprone-macro-parentheses) */

INLINE int constraint_capacity(Shape shape) {
    return shape == SHAPE_GROUP ? (int)MAX_GROUP_CONSTRAINTS : (int)WATER_SIZE;
}

INLINE int atom_capacity(Shape shape) {
    return shape == SHAPE_ATOM ? 1 : shape == SHAPE_WATER ? 3 : constraint_capacity(shape) + 1;
}

/* Makes the motions obey the constraints. */
INLINE void project_motions(const BodyState *state, Shape shape, Motion motion[MAX_GROUP_ATOMS]) {
    if (shape == SHAPE_ATOM)
        return;
    Vec3d velocity[MAX_GROUP_ATOMS] = {{0, 0, 0}};
    FOR_ATOMS(n, state) velocity[n] = velocity_of(motion[n]);
    rattle(&state->body, constraint_capacity(shape), state->position, velocity);
    FOR_ATOMS(n, state) set_velocity(&motion[n], velocity[n]);
}

/* Ends a friction step, and returns its kinetic_gain(). The motions from `before` it are projected too, since
 * what they lose by that is not the thermostat's doing. */
INLINE float end_friction_step(BodyState *state, Shape shape, Motion before[MAX_GROUP_ATOMS]) {
    project_motions(state, shape, before);
    project_motions(state, shape, state->motion);
    float gain = 0.0f;
    FOR_ATOMS(n, state) gain += kinetic_gain(before[n], state->motion[n]);
    return gain;
}

/* Drifts for one or both halves of the step. A group stays within its constraints, and is left with the
 * velocities that did so; false if there is no such way. */
INLINE bool drift_body(BodyState *state, Shape shape, double dt, int halves) {
    if (shape == SHAPE_ATOM) {
        state->position[0] = vec3d_step(state->position[0], halves, velocity_of(state->motion[0]));
        return true;
    }
    double time = 0.5 * halves * dt, rate = quotient(1, time);
    Vec3d moved[MAX_GROUP_ATOMS] = {{0, 0, 0}};
    FOR_ATOMS(n, state) moved[n] = vec3d_step(state->position[n], time, velocity_of(state->motion[n]));
    bool solved = shape == SHAPE_WATER
                      ? settle(&state->body, state->position, moved)
                      : shake(&state->body, constraint_capacity(shape), state->position, moved);
    FOR_ATOMS(n, state) {
        set_velocity(&state->motion[n], vec3d_scale(rate, vec3d_sub(moved[n], state->position[n])));
        state->position[n] = moved[n];
    }
    return solved;
}

/* What the drifts came to, for an atom whose BodyState.position went from `start` to `end`. */
INLINE Vec3d displacement(Shape shape, double dt, Vec3d start, Vec3d end) {
    return shape == SHAPE_ATOM ? vec3d_scale(0.5 * dt, end) : vec3d_sub(end, start);
}

#endif
