/* The one way to go over all bodies outside the integrator's own kernels. A body is a free atom or a
 * constraint group; virtual sites belong to none. An atom with coupled constraints counts as a free one under
 * its net force. */
#ifndef SLABMD_MD_INTEGRATE_BODIES_H
#define SLABMD_MD_INTEGRATE_BODIES_H

#include "md/integrate/verlet_kernels.h"

/* The threads that a launch needs. */
static inline int body_threads(const VerletArguments *verlet) {
    return verlet->lists.group_capacity ? verlet->lists.group_capacity + verlet->lists.coupled_capacity
                                        : verlet->atoms.capacity;
}

/* Defines the kernel `name`, which calls visit(arguments, body, shape) for its thread's body. The arguments
 * begin with VerletArguments. The call is compiled for each shape, so that a free atom pays for no
 * constraints. */
#define BODY_KERNEL(name, Arguments, visit)                                                       \
    INLINE void name(const Arguments *arguments, int n) {                                         \
        const VerletArguments *verlet = (const VerletArguments *)arguments;                       \
        const ListArrays *lists = &verlet->lists;                                                 \
        if (lists->group_capacity ? !is_listed_group(lists, n) : n >= home_count(&verlet->state)) \
            return;                                                                               \
        Group group = {{n, n, n, n, n}, 0};                                                       \
        if (lists->group_capacity)                                                                \
            group = lists->groups[n];                                                             \
        if (group.atom[1] == group.atom[0]) {                                                     \
            Bodies body = load_body(verlet, group, SHAPE_ATOM);                                   \
            if (lists->coupled_capacity && n >= lists->group_capacity)                            \
                body.force[0] = lists->net_forces[group.atom[0]];                                 \
            visit(arguments, &body, SHAPE_ATOM);                                                  \
        } else if (n < lists->counts->waters) {                                                   \
            Bodies body = load_body(verlet, group, SHAPE_WATER);                                  \
            visit(arguments, &body, SHAPE_WATER);                                                 \
        } else {                                                                                  \
            Bodies body = load_body(verlet, group, SHAPE_GROUP);                                  \
            visit(arguments, &body, SHAPE_GROUP);                                                 \
        }                                                                                         \
    }

/* Makes vectors on a body's atoms obey its constraints, as velocities must. */
INLINE void project_vectors(const Bodies *body, Shape shape, Vec3d vectors[MAX_GROUP_ATOMS]) {
    if (shape != SHAPE_ATOM)
        rattle(&body->state.body, constraint_capacity(shape), body->state.position, vectors);
}

/* On atom n of a body, in the system's units. */
INLINE Vec3d force_in_body(const VerletArguments *verlet, const Bodies *body, int n) {
    Vec quanta = body->force[n];
    return vec3d_scale(1 / (double)verlet->fixed_per_force, vec3d(quanta.x, quanta.y, quanta.z));
}

INLINE double mass_in_body(const Bodies *body, int n) {
    return 1 / body->state.body.inverse_mass[n];
}

#endif
