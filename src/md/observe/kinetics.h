/* The kinetic energy, and the temperature that goes with it.
 *
 * Velocity Verlet's velocities on the full step read cold: a vibration of frequency w lacks the share
 * (w dt)^2 / 4 of its kinetic energy. The velocities half a kick before and after do not. Their mean square
 * is v^2 + (a dt / 2)^2, so the thermostats, the temperature and the pressure all add the half kicks' energy.
 * Without it, water at 4 fs would be 8 K hotter than its thermostat was set to. */
#ifndef SLABMD_MD_OBSERVE_KINETICS_H
#define SLABMD_MD_OBSERVE_KINETICS_H

#include "md/integrate/bodies.h"

/* Sums that follow each other. */
enum { KINETIC_ENERGY, KICK_ENERGY, MOMENTUM, KINETIC_SUMS = MOMENTUM + 3 };

/* What the forces would add to a body's velocities in this time, less what its constraints would undo. */
INLINE void find_kicks(const VerletArguments *verlet, const Bodies *body, Shape shape, double time,
                       Vec3d kicks[MAX_GROUP_ATOMS]) {
    FOR_ATOMS(n, &body->state)
    kicks[n] = vec3d_scale(time * body->state.body.inverse_mass[n], force_in_body(verlet, body, n));
    project_vectors(body, shape, kicks);
}

INLINE void accumulate_kinetics(const State *state, int first_sum, const Bodies *body,
                                const Vec3d kicks[MAX_GROUP_ATOMS]) {
    double energy = 0, kick_energy = 0;
    Vec3d momentum = vec3d(0, 0, 0);
    FOR_ATOMS(n, &body->state) {
        double mass = mass_in_body(body, n);
        Vec3d velocity = velocity_of(body->state.motion[n]);
        energy += 0.5 * mass * vec3d_dot(velocity, velocity);
        kick_energy += 0.5 * mass * vec3d_dot(kicks[n], kicks[n]);
        momentum = vec3d_step(momentum, mass, velocity);
    }
    const double terms[KINETIC_SUMS] = {energy, kick_energy, momentum.x, momentum.y, momentum.z};
    UNROLL
    for (int n = 0; n < KINETIC_SUMS; n++)
        accumulate(state, first_sum + n, terms[n]);
}

typedef struct {
    double energy, kick_energy;
    double drift[3], drift_energy; /* the centre of mass's velocity, and its part of the energy */
} Kinetics;

/* What turns the momentum into a drift. */
typedef struct {
    double mass[3]; /* of the atoms that move along each axis */
    unsigned restrained_axes;
} Inertia;

/* Along an axis with restraints the centre of mass does not drift. It swings, and that is heat. */
INLINE Kinetics kinetics_of(const Sum totals[KINETIC_SUMS], Inertia inertia) {
    Kinetics kinetics = {sum_value(totals[KINETIC_ENERGY]), sum_value(totals[KICK_ENERGY]), {0, 0, 0}, 0};
    for (int axis = 0; axis < 3; axis++) {
        kinetics.drift[axis] =
            inertia.restrained_axes >> axis & 1 ? 0 : sum_value(totals[MOMENTUM + axis]) / inertia.mass[axis];
        kinetics.drift_energy += 0.5 * inertia.mass[axis] * kinetics.drift[axis] * kinetics.drift[axis];
    }
    return kinetics;
}

/* The kinetic energy about the centre of mass, on the full step. */
INLINE double heat_of(Kinetics kinetics) {
    return fmax(kinetics.energy - kinetics.drift_energy, 0.0);
}

#endif
