/* Velocity Verlet, as an Integrator. */
#ifndef SLABMD_MD_INTEGRATE_VERLET_H
#define SLABMD_MD_INTEGRATE_VERLET_H

#include "md/couple/bussi.h"
#include "md/integrate/verlet_formulas.h"
#include "md/step.h"

typedef struct {
    Device *device;
    const ForceField *field;
    VerletArguments arguments;
    int most_waters; /* on this rank */
    Bussi bussi;     /* if `arguments` has a rescaling */
} Verlet;

Integrator verlet_init(Verlet *verlet, const Model *model, const ForceField *field,
                       int64_t degrees_of_freedom, Reduction *reduction);

/* Between steps: fits the velocities to the constraints. */
void verlet_project(Verlet *verlet);

/* Collective. The energy that the thermostat has added since the last call. */
Sum verlet_take_work(Verlet *verlet, const Comm *comm);

#endif
