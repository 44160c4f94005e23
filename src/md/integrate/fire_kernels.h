/* FIRE, the fast inertial relaxation engine (Bitzek and others, 2006; Guenole and others, 2020). Atoms roll
 * downhill with a velocity that is bent towards the force, and a time step that grows. As soon as they go
 * uphill they are stopped, and the time step is halved.
 *
 * Every atom counts as a unit mass, so one time step suits all. The forces and velocities of a constraint
 * group lose whatever would stretch it. A step has four kernels, with a reduction over all ranks after each
 * of the first two:
 *
 *     fire_find_largest -> fire_add_up -> fire_steer (one thread) -> fire_move */
#ifndef SLABMD_MD_INTEGRATE_FIRE_KERNELS_H
#define SLABMD_MD_INTEGRATE_FIRE_KERNELS_H

#include "md/integrate/verlet_kernels.h"

enum { LARGEST_FORCE, LARGEST_SPEED, FIRE_MAXIMA };
enum { FIRE_POWER, FIRE_FORCE2, FIRE_SPEED2, FIRE_SUMS, FIRE_STRIPES = 8 };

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
    /* What the ranks reduce: bits of floats, and products in 2^-30 of the largest force and speed. */
    int64_t largest[FIRE_MAXIMA];
    int64_t sums[FIRE_STRIPES][FIRE_SUMS];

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

/* A free atom or a constraint group, with forces and velocities that obey its constraints. */
typedef struct {
    Bodies one;
    Vec3d force[MAX_GROUP_ATOMS], velocity[MAX_GROUP_ATOMS];
} FireBody;

/* False if the thread has none. */
INLINE bool load_fire_body(const VerletArguments *verlet, int thread, FireBody *body) {
    const ListArrays *lists = &verlet->lists;
    if (!(lists->group_capacity ? is_listed_group(lists, thread) : thread < home_count(&verlet->state)))
        return false;
    Group alone = {{thread, thread, thread, thread, thread}, 0};
    Group group = lists->group_capacity ? lists->groups[thread] : alone;
    memset(body, 0, sizeof *body);
    body->one = load_body(verlet, group, group.atom[1] == group.atom[0] ? SHAPE_ATOM : SHAPE_GROUP);
    BodyState *state = &body->one.state;
    FOR_ATOMS(n, state) {
        Vec fixed = body->one.force[n];
        body->force[n] = vec3d_scale(1.0 / verlet->fixed_per_force, vec3d(fixed.x, fixed.y, fixed.z));
        body->velocity[n] = velocity_of(state->motion[n]);
        state->body.inverse_mass[n] = 1;
    }
    if (state->atoms > 1) {
        rattle(&state->body, MAX_GROUP_CONSTRAINTS, state->position, body->force);
        rattle(&state->body, MAX_GROUP_CONSTRAINTS, state->position, body->velocity);
    }
    return true;
}

INLINE double longest_of(const FireBody *body, const Vec3d *vectors) {
    double most = 0;
    FOR_ATOMS(n, &body->one.state) most = fmax(most, vec3d_dot(vectors[n], vectors[n]));
    return sqrt(most);
}

/* Shortens a body's vectors alike, until none is longer than the limit. */
INLINE void limit_vectors(const FireBody *body, Vec3d *vectors, double limit) {
    double longest = longest_of(body, vectors);
    if (longest > limit) {
        FOR_ATOMS(n, &body->one.state) vectors[n] = vec3d_scale(limit / longest, vectors[n]);
    }
}

INLINE void fire_find_largest(const FireArguments *arguments, int thread) {
    FireBody body;
    if (!load_fire_body(&arguments->verlet, thread, &body))
        return;
    int64_t *largest = arguments->fire->largest;
    /* The bits of a NaN are the largest of all, so it cannot pass for a small force. */
    FOR_ATOMS(n, &body.one.state)
    atomic_max(&largest[LARGEST_FORCE],
               bits_of_float(fabsf((float)sqrt(vec3d_dot(body.force[n], body.force[n])))));
    atomic_max(&largest[LARGEST_SPEED], bits_of_float((float)longest_of(&body, body.velocity)));
}

/* The units of the sums, which are never 0. */
INLINE double fire_force_unit(const FireState *fire) {
    return fmin((double)float_of_bits((int32_t)fire->largest[LARGEST_FORCE]), fire->force_limit) + 1e-40;
}

INLINE double fire_speed_unit(const FireState *fire) {
    return (double)float_of_bits((int32_t)fire->largest[LARGEST_SPEED]) + 1e-40;
}

INLINE void fire_add_up(const FireArguments *arguments, int thread) {
    FireState *fire = arguments->fire;
    FireBody body;
    if (!load_fire_body(&arguments->verlet, thread, &body))
        return;
    limit_vectors(&body, body.force, fire->force_limit);
    double sums[FIRE_SUMS] = {0, 0, 0};
    FOR_ATOMS(n, &body.one.state) {
        Vec3d force = vec3d_scale(1 / fire_force_unit(fire), body.force[n]);
        Vec3d velocity = vec3d_scale(1 / fire_speed_unit(fire), body.velocity[n]);
        sums[FIRE_POWER] += vec3d_dot(force, velocity);
        sums[FIRE_FORCE2] += vec3d_dot(force, force);
        sums[FIRE_SPEED2] += vec3d_dot(velocity, velocity);
    }
    UNROLL
    for (int which = 0; which < FIRE_SUMS; which++)
        atomic_add(&fire->sums[thread / 32 % FIRE_STRIPES][which], llrint(0x1p30 * sums[which]));
}

/* The force that would make the longest move from rest. A close contact must not give its atoms more speed
 * than ordinary forces can take away again, or it would shoot them through their neighbours. */
INLINE double fire_force_limit(double longest_move, double dt) {
    return longest_move / (dt * dt);
}

INLINE void choose_move(const FireArguments *arguments, FireState *fire, const int64_t sums[FIRE_SUMS]) {
    double force2 = (double)sums[FIRE_FORCE2] * fire_force_unit(fire) * fire_force_unit(fire);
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
        double speed_per_force = sqrt((double)sums[FIRE_SPEED2] / fmax((double)sums[FIRE_FORCE2], 1.0)) *
                                 fire_speed_unit(fire) / fire_force_unit(fire);
        fire->retreat = 0;
        fire->keep = 1 - fire->bend;
        fire->kick = fire->dt + fire->bend * speed_per_force;
    }
    fire->force_limit = fire_force_limit(arguments->longest_move, fire->dt);
}

/* At the end of a stretch the atoms stay, and the next stretch comes to the same step again. */
INLINE bool is_last_of_stretch(const State *state) {
    return current_step(state) >= state->control->cycle.to_step;
}

INLINE void fire_steer(const FireArguments *arguments, int thread) {
    (void)thread;
    const State *state = &arguments->verlet.state;
    FireState *fire = arguments->fire;
    int64_t sums[FIRE_SUMS] = {0, 0, 0};
    for (int stripe = 0; stripe < FIRE_STRIPES; stripe++)
        for (int which = 0; which < FIRE_SUMS; which++)
            sums[which] += fire->sums[stripe][which];
    fire->max_force = float_of_bits((int32_t)fire->largest[LARGEST_FORCE]);
    if (fire->converged_step < 0 && fire->max_force <= arguments->tolerance &&
        current_step(state) >= arguments->earliest_step)
        fire->converged_step = current_step(state);
    if (!is_last_of_stretch(state))
        choose_move(arguments, fire, sums);
    memset(fire->largest, 0, sizeof fire->largest);
    memset(fire->sums, 0, sizeof fire->sums);
}

INLINE void fire_move(const FireArguments *arguments, int thread) {
    const VerletArguments *verlet = &arguments->verlet;
    const FireState *fire = arguments->fire;
    FireBody body;
    if (is_last_of_stretch(&verlet->state) || !load_fire_body(verlet, thread, &body))
        return;
    Bodies *one = &body.one;
    BodyState *state = &one->state;
    FOR_ATOMS(n, state) clear_force(&verlet->atoms, one->group.atom[n]);
    if (fire->converged_step >= 0)
        return;

    limit_vectors(&body, body.force, fire->force_limit);
    FOR_ATOMS(n, state) {
        state->position[n] = vec3d_step(one->start[n], -fire->retreat, body.velocity[n]);
        body.velocity[n] = vec3d_step(vec3d_scale(fire->keep, body.velocity[n]), fire->kick, body.force[n]);
    }
    limit_vectors(&body, body.velocity, arguments->longest_move / fire->dt);
    FOR_ATOMS(n, state) {
        state->position[n] = vec3d_step(state->position[n], fire->dt, body.velocity[n]);
        set_velocity(&verlet->atoms.motion[one->group.atom[n]], body.velocity[n]);
    }
    one->solved =
        state->atoms == 1 || shake(&state->body, MAX_GROUP_CONSTRAINTS, one->start, state->position);
    displace(verlet, one, SHAPE_GROUP);
}

#define FIRE_KERNELS(X)                          \
    X(fire_find_largest, FireArguments, is_idle) \
    X(fire_add_up, FireArguments, is_idle)       \
    X(fire_steer, FireArguments, is_idle)        \
    X(fire_move, FireArguments, is_idle)
FIRE_KERNELS(DECLARE_KERNEL)

#endif
