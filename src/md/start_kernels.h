/* What md/start.c does to each body's velocities. */
#ifndef SLABMD_MD_START_KERNELS_H
#define SLABMD_MD_START_KERNELS_H

#include "md/observe/part_kernels.h"

typedef struct {
    union {
        State state;
        VerletArguments verlet;
    };
    PartAxes axes;
    double heat; /* kT of the random velocities to add; may be 0 */
    int64_t step;
    bool is_flat;
} StirArguments;

/* From Maxwell's distribution. */
INLINE Vec3d thermal_velocity(RandomBits bits, double heat, double inverse_mass, bool is_flat) {
    float normal[3];
    random_normals(bits, normal);
    return vec3d_scale(sqrt(heat * inverse_mass), vec3d(normal[0], normal[1], is_flat ? 0.0f : normal[2]));
}

/* Adds random velocities, and makes the sum obey the constraints. */
INLINE void stir_body(const StirArguments *stir, const Bodies *body, Shape shape) {
    const VerletArguments *verlet = &stir->verlet;
    Vec3d velocity[MAX_GROUP_ATOMS] = {{0, 0, 0}};
    FOR_ATOMS(n, &body->state) {
        RandomBits bits =
            random_bits(verlet->seed, RANDOM_STIR, id_of(&verlet->atoms, body->group.atom[n]), stir->step);
        velocity[n] = vec3d_step(
            velocity_of(body->state.motion[n]), 1,
            along_axes(axes_of_atom(stir->axes, &verlet->atoms, body->group.atom[n]),
                       thermal_velocity(bits, stir->heat, body->state.body.inverse_mass[n], stir->is_flat)));
    }
    project_vectors(body, shape, velocity);
    FOR_ATOMS(n, &body->state) set_velocity(&verlet->atoms.motion[body->group.atom[n]], velocity[n]);
}

BODY_KERNEL(stir_bodies, StirArguments, stir_body)

#define START_KERNELS(X) X(stir_bodies, StirArguments, is_idle)
START_KERNELS(DECLARE_KERNEL)

#endif
