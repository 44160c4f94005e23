/* The thermostat of Bussi, Donadio and Parrinello (2007). Every tenth step it draws a new kinetic energy,
 * from the exact solution of its stochastic equation, so the interval costs no accuracy. On such a step the
 * integrator stops after its first kick, and sums the kinetic energy and the momentum. The kernels here turn
 * those sums into a rescaling, which a second launch of the integrator applies before it goes on. */
#ifndef SLABMD_MD_COUPLE_BUSSI_KERNELS_H
#define SLABMD_MD_COUPLE_BUSSI_KERNELS_H

#include "device/kernels.h"

enum { BUSSI_INTERVAL = 10 };

/* SUM_KINETIC, and the three of SUM_MOMENTUM that follow it. */
enum { MOTION_SUMS = 4 };

typedef struct {
    double energy;
    double drift[3], drift_energy; /* the centre of mass's velocity, and its part of the energy */
} Kinetics;

/* Along an axis with restraints the centre of mass does not drift. It swings, and that is heat. */
INLINE Kinetics kinetics_of(const Sum sums[MOTION_SUMS], double mass, unsigned restrained_axes) {
    Kinetics kinetics = {sum_value(sums[0]), {0, 0, 0}, 0};
    for (int axis = 0; axis < 3; axis++) {
        kinetics.drift[axis] = restrained_axes >> axis & 1 ? 0 : sum_value(sums[1 + axis]) / mass;
        kinetics.drift_energy += 0.5 * mass * kinetics.drift[axis] * kinetics.drift[axis];
    }
    return kinetics;
}

INLINE double heat_of(Kinetics kinetics) {
    return fmax(kinetics.energy - kinetics.drift_energy, 0.0);
}

typedef struct {
    float factor, offset[3]; /* v = factor v + offset */
} Rescaling;

/* Scales velocities about that of the centre of mass. Where there is only drift, it leaves them alone. */
INLINE Rescaling rescaling_to(Kinetics now, double wanted_heat) {
    Rescaling rescaling = {1.0f, {0.0f, 0.0f, 0.0f}};
    if (heat_of(now) > 1e-10 * now.energy)
        rescaling.factor = (float)sqrt(wanted_heat / heat_of(now));
    for (int axis = 0; axis < 3; axis++)
        rescaling.offset[axis] = (float)((1.0 - rescaling.factor) * now.drift[axis]);
    return rescaling;
}

/* What the bath gives at one coupling. It depends on the step alone, so the host draws it in advance. */
typedef struct {
    double along; /* adds to the root of the heat */
    double across;
} BathNoise;

typedef struct {
    Sum sums[MOTION_SUMS];
    Sum work; /* since the host last took it; the same on all ranks */
    Rescaling rescaling;
} BussiState;

enum { NOISE_RING = 1024 };

typedef struct {
    State state;
    BussiState *bussi;
    const BathNoise *noise; /* [step / BUSSI_INTERVAL % NOISE_RING] */
    double mass;            /* of all atoms */
    double memory;          /* the share of the heat that outlasts an interval */
    unsigned restrained_axes;
    bool is_gathered; /* by gather_motion(), because there are other ranks to add */
} BussiArguments;

/* A stretch ends with the velocities on the full step anyway. There the host asks for the coupling, between
 * steps, so that other things can come first. */
INLINE bool couples_in_step(const Cycle *cycle, int64_t step) {
    return step % BUSSI_INTERVAL == 0 && step > cycle->from_step && step < cycle->to_step;
}

INLINE bool is_coupling(const State *state) {
    return state->age == BETWEEN_STEPS || couples_in_step(&state->control->cycle, current_step(state));
}

/* A thread for each of MOTION_SUMS. */
INLINE void gather_motion(const BussiArguments *arguments, int which) {
    if (!is_coupling(&arguments->state))
        return;
    Sum *stripes = arguments->state.sums + (size_t)(SUM_KINETIC + which) * SUM_STRIPES, total = {0, 0},
        none = {0, 0};
    UNROLL
    for (int n = 0; n < SUM_STRIPES; n++) {
        total.whole += stripes[n].whole;
        total.fraction += stripes[n].fraction;
    }
    for (int n = 0; n < SUM_STRIPES; n++)
        stripes[n] = none;
    arguments->bussi->sums[which] = sum_carry(total);
}

/* One thread. */
INLINE void draw_rescaling(const BussiArguments *arguments, int thread) {
    (void)thread;
    const State *state = &arguments->state;
    BussiState *bussi = arguments->bussi;
    if (!is_coupling(state))
        return;
    NO_UNROLL
    for (int which = 0; which < MOTION_SUMS; which++)
        if (!arguments->is_gathered)
            gather_motion(arguments, which);
    int64_t step = state->age == BETWEEN_STEPS ? state->control->cycle.to_step : current_step(state);
    BathNoise noise = arguments->noise[step / BUSSI_INTERVAL % NOISE_RING];
    Kinetics now = kinetics_of(bussi->sums, arguments->mass, arguments->restrained_axes);
    double root = sqrt(arguments->memory * heat_of(now)) + noise.along;
    Rescaling rescaling = bussi->rescaling = rescaling_to(now, root * root + noise.across);
    sum_add(&bussi->work, ((double)rescaling.factor * rescaling.factor - 1) * heat_of(now));
}

#define BUSSI_KERNELS(X)                      \
    X(gather_motion, BussiArguments, is_idle) \
    X(draw_rescaling, BussiArguments, is_idle)
BUSSI_KERNELS(DECLARE_KERNEL)

#endif
