/* The kernels of md/couple/guides.h. */
#ifndef SLABMD_MD_COUPLE_GUIDE_KERNELS_H
#define SLABMD_MD_COUPLE_GUIDE_KERNELS_H

#include "md/integrate/centre.h"
#include "physics/held.h"
#include "physics/timetable.h"

/* ---- Holds ---- */

typedef struct {
    State state;
    AtomArrays atoms;
    const Held *held;      /* by kind */
    int64_t *work;         /* as in VerletArguments */
    double work_per_power; /* takes a force in quanta times a velocity to that unit, for one step */
    bool finishes;         /* the atoms have drifted since the last call */
} HoldArguments;

/* Before the kicks. It takes the force off each held axis, and whoever cancels that force on a moving atom
 * does work. A set velocity is given anew, since constraints and the barostat may have changed it. */
INLINE void hold_atoms(const HoldArguments *hold, int i) {
    const AtomArrays *atoms = &hold->atoms;
    if (i >= home_count(&hold->state))
        return;
    const Held held = hold->held[kind_of(atoms, i)];
    if (!held.axes)
        return;
    Motion motion = atoms->motion[i];
    double power = 0;
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        if (!(held.axes >> axis & 1))
            continue;
        motion.velocity[axis] = held.set_axes >> axis & 1 ? held.velocity[axis] : motion.velocity[axis];
        const int64_t force = force_along(atoms, axis, i);
        power -= (double)force * motion.velocity[axis];
        atoms->force[force_index(atoms, axis, i)] -= force;
    }
    if (!hold->finishes)
        return;
    atoms->motion[i] = motion;
    if (power != 0)
        atomic_add(&hold->work[(uint32_t)i % WORK_STRIPES], llrint(hold->work_per_power * power));
}

/* ---- Reflecting walls ---- */

typedef struct {
    Vec3d inward;
    double position; /* along that */
    uint32_t group;  /* its bit; 0 for all atoms */
} Mirror;

typedef struct {
    union {
        State state;
        VerletArguments verlet;
    };
    const Mirror *mirrors;
    int count;
} MirrorArguments;

/* After the drift. A body whose centre has crossed a wall gets that centre's mirror image, in position and in
 * velocity, and so keeps its constraints and its energy. */
INLINE void reflect_body(const MirrorArguments *walls, const Bodies *body, Shape shape) {
    const AtomArrays *atoms = &walls->verlet.atoms;
    const int leader = body->group.atom[0];
    const Centre centre = centre_of(body);
    const Vec3d place = vec3d_sub(unwrapped_position(&walls->state, atoms, leader), centre.arm[0]);
    Vec3d move = vec3d(0, 0, 0), kick = move;
    (void)shape;
    for (const Mirror *mirror = walls->mirrors; mirror < walls->mirrors + walls->count; mirror++) {
        const double depth = mirror->position - vec3d_dot(mirror->inward, place);
        if (depth > 0 &&
            (!mirror->group || walls->verlet.kinds[kind_of(atoms, leader)].groups & mirror->group)) {
            move = vec3d_step(move, 2 * depth, mirror->inward);
            kick = vec3d_step(kick, -2 * vec3d_dot(mirror->inward, centre.velocity), mirror->inward);
        }
    }
    if (vec3d_dot(move, move) == 0)
        return;
    FOR_ATOMS(n, &body->state) {
        displace_atom(&walls->state, atoms, body->group.atom[n], move);
        set_velocity(&atoms->motion[body->group.atom[n]],
                     vec3d_step(velocity_of(body->state.motion[n]), 1, kick));
    }
}

BODY_KERNEL(reflect_bodies, MirrorArguments, reflect_body)

/* ---- Langevin baths that follow a schedule ---- */

typedef struct {
    int bath;    /* counted from 1; 0 for none */
    float noise; /* at a temperature of 1 */
} KindWarmth;

typedef struct {
    State state;
    const Timetable *baths;
    const KindWarmth *kinds;
    Friction *friction; /* the integrator's */
} WarmthArguments;

/* A thread for each kind, before the friction step that leads to the next step. */
INLINE void warm_baths(const WarmthArguments *warmth, int kind) {
    const KindWarmth own = warmth->kinds[kind];
    if (own.bath)
        warmth->friction[kind].noise =
            own.noise *
            sqrtf((float)timetable_at(&warmth->baths[own.bath - 1], current_step(&warmth->state) + 1));
}

#define GUIDE_KERNELS(X)                        \
    X(hold_atoms, HoldArguments, is_idle)       \
    X(reflect_bodies, MirrorArguments, is_idle) \
    X(warm_baths, WarmthArguments, is_idle)
GUIDE_KERNELS(DECLARE_KERNEL)

#endif
