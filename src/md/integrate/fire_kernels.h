/* FIRE, the fast inertial relaxation engine (Bitzek and others, 2006; Guenole and others, 2020). Atoms roll
 * downhill with a velocity that is bent towards the force, and a time step that grows. As soon as they go
 * uphill they are stopped, and the time step is halved.
 *
 * Every atom counts as a unit mass, so one time step suits all. The forces and velocities of a constraint
 * group lose whatever would stretch it. A step has three kernels, and the ranks add up their sums after the
 * first:
 *
 *     fire_add_up -> fire_steer (one thread) -> fire_move */
#ifndef SLABMD_MD_INTEGRATE_FIRE_KERNELS_H
#define SLABMD_MD_INTEGRATE_FIRE_KERNELS_H

#include "md/integrate/bodies.h"

enum { FIRE_POWER, FIRE_FORCE2, FIRE_SPEED2, FIRE_SUMS };

enum { FIRE_DELAY = 5 }; /* downhill steps before the time step grows */
#define FIRE_GROWTH 1.1
#define FIRE_FIRST_BEND 0.1
#define FIRE_BEND_DECAY 0.99

/* FIRE is several times faster if its time step stays stable, and the limit is not known in advance. A stop
 * that comes with a sudden rise of the squared forces shows that it was passed. */
#define FIRE_UNSTABLE_RISE 1.5
#define FIRE_LIMIT_SHARE 0.75   /* of the time step that was unstable */
#define FIRE_LIMIT_GROWTH 1.002 /* in each step, since the stiffest contact may have gone */

typedef struct {
    int64_t largest_force; /* bits of a float */
    double force_unit;     /* of the sums: the largest force of the step before, as far as it was felt */

    double dt, bend;
    double dt_limit;    /* below what has lately proved unstable */
    double force2;      /* the sum of squares, at the step before */
    int32_t downhill;   /* steps since the last stop */
    double force_limit; /* a body that is pushed harder feels only this */

    /* The move that fire_steer() has chosen: x -= retreat v; v = keep v + kick F; x += dt v. */
    double retreat, keep, kick;

    double max_force;       /* on any atom, at the last forces */
    int64_t converged_step; /* -1 until then; afterwards nothing moves */
} FireState;

typedef struct {
    union {
        State state;
        VerletArguments verlet; /* for the atoms and their groups; it begins with the State */
    };
    FireState *fire;
    double tolerance;
    double longest_move; /* of an atom in one step */
    double least_dt, most_dt;
    int64_t earliest_step; /* that may count as converged */
} FireArguments;

/* A body's forces and velocities, as far as its constraints allow them. */
typedef struct {
    Vec3d force[MAX_GROUP_ATOMS], velocity[MAX_GROUP_ATOMS];
} FireVectors;

INLINE FireVectors fire_vectors(const VerletArguments *verlet, Bodies *body, Shape shape) {
    FireVectors vectors = {{{0, 0, 0}}, {{0, 0, 0}}};
    FOR_ATOMS(n, &body->state) {
        vectors.force[n] = force_in_body(verlet, body, n);
        vectors.velocity[n] = velocity_of(body->state.motion[n]);
        body->state.body.inverse_mass[n] = minimizer_inverse_mass(body->state.body.inverse_mass[n]);
    }
    project_vectors(body, shape, vectors.force);
    project_vectors(body, shape, vectors.velocity);
    return vectors;
}

/* The bits of a NaN are the largest of all, so it cannot pass for a small force. */
INLINE float longest_of(const Bodies *body, const Vec3d *vectors) {
    int32_t most = 0;
    FOR_ATOMS(n, &body->state)
    most = greater(most, bits_of_float(fabsf((float)sqrt(vec3d_dot(vectors[n], vectors[n])))));
    return float_of_bits(most);
}

/* Shortens a body's vectors alike, until none is longer than the limit. */
INLINE void limit_vectors(const Bodies *body, Vec3d *vectors, double limit) {
    double longest = longest_of(body, vectors);
    if (longest > limit) {
        FOR_ATOMS(n, &body->state) vectors[n] = vec3d_scale(limit / longest, vectors[n]);
    }
}

/* Forces fall by many orders of magnitude on the way down, so the sums have units that fall with them. */
INLINE void add_up_fire_body(const FireArguments *arguments, Bodies *body, Shape shape) {
    FireState *fire = arguments->fire;
    FireVectors vectors = fire_vectors(&arguments->verlet, body, shape);
    shared_max(&fire->largest_force, bits_of_float(longest_of(body, vectors.force)));
    limit_vectors(body, vectors.force, fire->force_limit);
    double sums[FIRE_SUMS] = {0, 0, 0}, per_force = 1 / fire->force_unit, per_speed = per_force / fire->dt;
    FOR_ATOMS(n, &body->state) {
        Vec3d force = vec3d_scale(per_force, vectors.force[n]),
              velocity = vec3d_scale(per_speed, vectors.velocity[n]);
        sums[FIRE_POWER] += vec3d_dot(force, velocity);
        sums[FIRE_FORCE2] += vec3d_dot(force, force);
        sums[FIRE_SPEED2] += vec3d_dot(velocity, velocity);
    }
    UNROLL
    for (int which = 0; which < FIRE_SUMS; which++)
        accumulate(&arguments->state, SUM_OWN + which, sums[which]);
}

BODY_KERNEL(fire_add_up, FireArguments, add_up_fire_body)

/* The force that would make the longest move from rest. A close contact must not give its atoms more speed
 * than ordinary forces can take away again, or it would shoot them through their neighbours. */
INLINE double fire_force_limit(double longest_move, double dt) {
    return longest_move / (dt * dt);
}

INLINE void choose_move(const FireArguments *arguments, FireState *fire, const double sums[FIRE_SUMS]) {
    double force2 = sums[FIRE_FORCE2] * fire->force_unit * fire->force_unit;
    double speed_per_force = sqrt(sums[FIRE_SPEED2] / fmax(sums[FIRE_FORCE2], 0x1p-32)) * fire->dt;
    bool is_unstable = force2 > FIRE_UNSTABLE_RISE * fire->force2;
    fire->force2 = force2;
    fire->dt_limit = fmin(FIRE_LIMIT_GROWTH * fire->dt_limit, arguments->most_dt);
    if (sums[FIRE_POWER] <= 0 && sums[FIRE_SPEED2] > 0) {
        if (is_unstable) /* else the atoms have only rolled past the bottom */
            fire->dt_limit = fmax(FIRE_LIMIT_SHARE * fire->dt, arguments->least_dt);
        fire->retreat = 0.5 * fire->dt; /* the lowest point was in the last move */
        fire->dt = fmax(0.5 * fire->dt, arguments->least_dt);
        fire->bend = FIRE_FIRST_BEND;
        fire->downhill = 0;
        fire->keep = 0;
        fire->kick = fire->dt;
    } else {
        if (++fire->downhill > FIRE_DELAY) {
            fire->dt = fmin(FIRE_GROWTH * fire->dt, fire->dt_limit);
            fire->bend *= FIRE_BEND_DECAY;
        }
        fire->retreat = 0;
        fire->keep = 1 - fire->bend;
        fire->kick = fire->dt + fire->bend * speed_per_force;
    }
    fire->force_limit = fire_force_limit(arguments->longest_move, fire->dt);
    fire->force_unit = fmax(fmin(fire->max_force, fire->force_limit), arguments->tolerance);
}

/* A step that does not start the next leaves the atoms where they are, and the run comes to it again. */
INLINE void fire_steer(const FireArguments *arguments, int thread) {
    (void)thread;
    const State *state = &arguments->state;
    FireState *fire = arguments->fire;
    const double sums[FIRE_SUMS] = {total_of(state, SUM_OWN), total_of(state, SUM_OWN + 1),
                                    total_of(state, SUM_OWN + 2)};
    fire->max_force = float_of_bits((int32_t)fire->largest_force);
    fire->largest_force = 0;
    if (fire->converged_step < 0 && fire->max_force <= arguments->tolerance &&
        current_step(state) >= arguments->earliest_step) {
        fire->converged_step = current_step(state);
        state->control->status.stop = 1;
    }
    if (arguments->verlet.starts)
        choose_move(arguments, fire, sums);
}

INLINE void move_fire_body(const FireArguments *arguments, Bodies *body, Shape shape) {
    const VerletArguments *verlet = &arguments->verlet;
    const FireState *fire = arguments->fire;
    BodyState *state = &body->state;
    FOR_ATOMS(n, state) clear_force(&verlet->atoms, body->group.atom[n]);
    if (fire->converged_step >= 0)
        return;

    FireVectors vectors = fire_vectors(verlet, body, shape);
    Vec3d *velocity = vectors.velocity;
    limit_vectors(body, vectors.force, fire->force_limit);
    FOR_ATOMS(n, state) {
        state->position[n] = vec3d_step(body->start[n], -fire->retreat, velocity[n]);
        velocity[n] = vec3d_step(vec3d_scale(fire->keep, velocity[n]), fire->kick, vectors.force[n]);
    }
    limit_vectors(body, velocity, arguments->longest_move / fire->dt);
    FOR_ATOMS(n, state) {
        state->position[n] = vec3d_step(state->position[n], fire->dt, velocity[n]);
        set_velocity(&verlet->atoms.motion[body->group.atom[n]], velocity[n]);
    }
    if (shape == SHAPE_ATOM) {
        displace_atom(&verlet->state, &verlet->atoms, body->group.atom[0], state->position[0]);
        return;
    }
    body->solved = shake(&state->body, constraint_capacity(shape), body->start, state->position);
    displace(verlet, body, shape);
}

BODY_KERNEL(fire_move, FireArguments, move_fire_body)

#define FIRE_KERNELS(X)                    \
    X(fire_add_up, FireArguments, is_idle) \
    X(fire_steer, FireArguments, is_idle)  \
    X(fire_move, FireArguments, is_idle)
FIRE_KERNELS(DECLARE_KERNEL)

#endif
