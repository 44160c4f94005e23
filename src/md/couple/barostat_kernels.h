/* What the barostat does to each body: a constraint group, or a free atom. A body follows the box with its
 * centre of mass, and keeps its shape. */
#ifndef SLABMD_MD_COUPLE_BAROSTAT_KERNELS_H
#define SLABMD_MD_COUPLE_BAROSTAT_KERNELS_H

#include "md/integrate/verlet_formulas.h"

/* A strain e along axis k moves the point r by e along[k] (across[k] . r). */
typedef struct {
    Vec3d along[3], across[3];
} StrainAxes;

typedef struct {
    State state;
    AtomArrays atoms;
    ListArrays lists;
    const Kind *kinds;
    double force_per_fixed;
    StrainAxes axes;
    bool has_motion; /* the centres' velocities count in the pressure, and are scaled */
    Metric new_box;
    double slowing[3]; /* what a velocity gains along each axis, as a fraction */
} StrainArguments;

typedef struct {
    Group group;
    int atoms; /* 0 if there is no such body */
    double mass;
    Vec3d velocity;             /* of the centre */
    Vec3d arm[MAX_GROUP_ATOMS]; /* from the centre to each atom */
} Centred;

INLINE Centred centre_body(const StrainArguments *strain, int n) {
    const AtomArrays *atoms = &strain->atoms;
    Centred body = {{{n, n, n, n, n}, 0}, 0, 0, {0, 0, 0}, {{0, 0, 0}}};
    if (!strain->lists.group_capacity) {
        body.atoms = n < home_count(&strain->state);
    } else if (is_listed_group(&strain->lists, n)) {
        body.group = strain->lists.groups[n];
        body.atoms = strain->kinds[body.group.kind].group.satellites + 1;
    }
    if (!body.atoms)
        return body;
    Vec3d moment = vec3d(0, 0, 0);
    FOR_ATOMS(k, &body) {
        int i = body.group.atom[k], leader = body.group.atom[0];
        double mass = 1 / (double)atoms->motion[i].inverse_mass;
        if (k > 0)
            body.arm[k] =
                fine_separation(metric_in(&strain->state), atoms->position[i], atoms->position_low[i],
                                atoms->position[leader], atoms->position_low[leader]);
        body.mass += mass;
        moment = vec3d_step(moment, mass, body.arm[k]);
        body.velocity = vec3d_step(body.velocity, mass, velocity_of(atoms->motion[i]));
    }
    body.velocity = vec3d_scale(1 / body.mass, body.velocity);
    FOR_ATOMS(k, &body) body.arm[k] = vec3d_step(body.arm[k], -1 / body.mass, moment);
    return body;
}

/* The part along one axis of the product of a distance and a force. */
INLINE double strain_product(const StrainAxes *axes, int axis, Vec3d distance, Vec3d force) {
    return vec3d_dot(axes->across[axis], distance) * vec3d_dot(axes->along[axis], force);
}

/* Turns the virial of atoms into that of bodies, and adds their motion. */
INLINE void measure_bodies(const StrainArguments *strain, int n) {
    Centred body = centre_body(strain, n);
    if (!body.atoms)
        return;
    Vec3d momentum = vec3d_scale(strain->has_motion ? body.mass : 0, body.velocity);
    double push[3];
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        push[axis] = strain_product(&strain->axes, axis, body.velocity, momentum);
    FOR_ATOMS(k, &body) {
        FixedForce fixed = force_on(&strain->atoms, body.group.atom[k]);
        Vec3d force =
            vec3d_scale(strain->force_per_fixed, vec3d((double)fixed.x, (double)fixed.y, (double)fixed.z));
        UNROLL
        for (int axis = 0; axis < 3; axis++)
            push[axis] -= strain_product(&strain->axes, axis, body.arm[k], force);
    }
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        accumulate(&strain->state, (SumIndex)(SUM_BODIES + axis), push[axis]);
}

/* Positions are fractions of the box, so the centre's stays as it is, and only the arms need mending. */
INLINE void strain_bodies(const StrainArguments *strain, int n) {
    const AtomArrays *atoms = &strain->atoms;
    Centred body = centre_body(strain, n);
    Vec3d gain = vec3d(0, 0, 0);
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        gain = vec3d_step(gain, strain->slowing[axis] * vec3d_dot(strain->axes.along[axis], body.velocity),
                          strain->axes.across[axis]);
    FOR_ATOMS(k, &body) {
        int i = body.group.atom[k];
        move_position(&atoms->position[i], &atoms->position_low[i],
                      vec3d_sub(to_fine_units(&strain->new_box, body.arm[k]),
                                to_fine_units(metric_in(&strain->state), body.arm[k])));
        if (strain->has_motion)
            set_velocity(&atoms->motion[i], vec3d_step(velocity_of(atoms->motion[i]), 1, gain));
    }
}

#define BAROSTAT_KERNELS(X)                     \
    X(measure_bodies, StrainArguments, is_idle) \
    X(strain_bodies, StrainArguments, is_idle)
BAROSTAT_KERNELS(DECLARE_KERNEL)

#endif
