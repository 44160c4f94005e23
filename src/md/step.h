/* One time step, and the modules that it calls. md/step.c is the place to start reading slabmd. */
#ifndef SLABMD_MD_STEP_H
#define SLABMD_MD_STEP_H

#include "forces/forces.h"
#include "md/couple/coupling.h"
#include "md/integrate/integrator.h"
#include "md/observe/observer.h"

/* What a step must do. The host knows this in advance, from the step's number (md/schedule.h). */
typedef struct {
    bool rebuilds;    /* the lists, before anything else */
    bool computes;    /* the forces. They are known already where a run goes on after a pause */
    uint8_t measures; /* their energies and virial too, or a part of those: a Measure */
    bool finishes;    /* with the second half kick. A run's first step has its velocities from the input */
    bool observes;    /* hands the host the energies, the temperature and the pressure */
    bool starts;      /* the next step, with its first half kick and its drift. A run's last step does not */
    uint16_t couplings; /* a bit for each of Md.couplings that is due */
} StepWork;

typedef struct {
    Device *device;
    Reduction *reduction;
    Domain *domain;
    Forces *forces;
    Integrator integrator;
    const Couplings *couplings;
    Observer *observer;
} Md;

/* Collective. Queues the step at this offset in its segment (device/state.h). */
void md_step(const Md *md, StepWork work, int offset);

#endif
