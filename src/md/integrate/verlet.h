/* Velocity Verlet, as an Integrator. */
#ifndef SLABMD_MD_INTEGRATE_VERLET_H
#define SLABMD_MD_INTEGRATE_VERLET_H

#include "forces/setup/force_field.h"
#include "md/integrate/integrator.h"
#include "md/integrate/verlet_formulas.h"

typedef struct {
    Device *device;
    const ForceField *field;
    VerletArguments arguments; /* other modules that go over the bodies begin their own with these */
    struct Clusters *clusters; /* moves the atoms with coupled constraints; null if there are none */
} Verlet;

Integrator verlet_init(Verlet *verlet, const Model *model, const ForceField *field, Device *device);

#endif
