/* What the pressure holds beside the force field's virial: the atoms' motion, and the constraint forces. */
#ifndef SLABMD_MD_OBSERVE_PRESSURE_KERNELS_H
#define SLABMD_MD_OBSERVE_PRESSURE_KERNELS_H

#include "forces/virial.h"
#include "md/integrate/verlet_kernels.h"

/* Under Langevin's thermostat, velocities on the full step are colder than the positions. Those half a kick
 * before and after are not, so the pressure takes the mean over both. */
typedef struct {
    union {
        State state;
        VerletArguments verlet;
    };
    double half_kick; /* its duration, or 0 for the velocities as they are */
} PressureArguments;

INLINE void add_motion(Virial *virial, Vec3d velocity, Vec3d kick, double inverse_mass) {
    if (inverse_mass <= 0)
        return;
    virial_add_double(virial, velocity, vec3d_scale(1 / inverse_mass, velocity));
    virial_add_double(virial, kick, vec3d_scale(1 / inverse_mass, kick));
}

INLINE Vec3d acceleration_of(const VerletArguments *verlet, int i) {
    FixedForce force = force_on(&verlet->atoms, i);
    return vec3d_scale(verlet->atoms.motion[i].inverse_mass / (double)verlet->fixed_per_force,
                       vec3d((double)force.x, (double)force.y, (double)force.z));
}

/* For a system without constraints. */
INLINE void atom_pressure(const PressureArguments *pressure, int i) {
    if (i >= home_count(&pressure->state))
        return;
    Motion motion = pressure->verlet.atoms.motion[i];
    Virial virial = no_virial();
    add_motion(&virial, velocity_of(motion),
               vec3d_scale(pressure->half_kick, acceleration_of(&pressure->verlet, i)), motion.inverse_mass);
    accumulate_virial(&pressure->state, &virial);
}

INLINE void group_pressure(const PressureArguments *pressure, int n) {
    const VerletArguments *verlet = &pressure->verlet;
    if (!is_listed_group(&verlet->lists, n))
        return;
    Bodies one = load_body(verlet, verlet->lists.groups[n], SHAPE_GROUP);
    const BodyState *state = &one.state;
    Vec3d velocity[MAX_GROUP_ATOMS] = {{0, 0, 0}}, acceleration[MAX_GROUP_ATOMS] = {{0, 0, 0}};
    Vec3d half_kicks[MAX_GROUP_ATOMS] = {{0, 0, 0}}, bond[MAX_GROUP_CONSTRAINTS];
    FOR_ATOMS(k, state) {
        velocity[k] = velocity_of(state->motion[k]);
        acceleration[k] = acceleration_of(verlet, one.group.atom[k]);
        half_kicks[k] = vec3d_scale(pressure->half_kick, acceleration[k]);
    }
    rattle(&state->body, MAX_GROUP_CONSTRAINTS, state->position, half_kicks);

    Virial virial = no_virial();
    double force_over_r[MAX_GROUP_CONSTRAINTS];
    along_constraints(&state->body, MAX_GROUP_CONSTRAINTS, state->position, bond);
    constraint_forces(&state->body, bond, velocity, half_kicks, acceleration, force_over_r);
    UNROLL
    for (int k = 0; k < MAX_GROUP_CONSTRAINTS; k++)
        virial_add_double(&virial, bond[k], vec3d_scale(force_over_r[k], bond[k]));
    FOR_ATOMS(k, state) add_motion(&virial, velocity[k], half_kicks[k], state->body.inverse_mass[k]);
    accumulate_virial(&pressure->state, &virial);
}

#define PRESSURE_KERNELS(X)                      \
    X(atom_pressure, PressureArguments, is_idle) \
    X(group_pressure, PressureArguments, is_idle)
PRESSURE_KERNELS(DECLARE_KERNEL)

#endif
