/* One time step, and the modules that it calls. md/step.c is the place to start reading slabmd. */
#ifndef SLABMD_MD_STEP_H
#define SLABMD_MD_STEP_H

#include "forces/forces.h"

/* Whatever moves the atoms by their forces. */
typedef struct {
    void *self;
    /* The arrays have moved or the skin has changed. The lists hold until an atom has moved by
     * `max_displacement`. */
    void (*plan)(void *self, const ForceView *view, double max_displacement);
    /* Queues the move from the current step to the next, clears the forces, and ends the cycle if an atom
     * has gone too far. At the Cycle's `to_step` the atoms stay where they are, with their forces. */
    void (*integrate)(void *self);
} Integrator;

typedef struct {
    Device *device;
    Reduction *reduction;
    Domain *domain;
    Forces *forces;
    Integrator integrator;
} Md;

/* Collective. Queues the step of this age in its cycle (device/state.h). */
void md_step(const Md *md, int age);

#endif
