/* The minimiser, as an Integrator. md/integrate/fire_kernels.h has the method. */
#ifndef SLABMD_MD_INTEGRATE_FIRE_H
#define SLABMD_MD_INTEGRATE_FIRE_H

#include "comm/reduction.h"
#include "md/integrate/fire_kernels.h"
#include "md/integrate/verlet.h"

typedef struct {
    Reduction *reduction;
    Integrator verlet; /* never moves an atom, but is kept up to date for its view of the groups */
    FireArguments arguments;
} Fire;

/* `verlet` is from verlet_init(). The atoms stop once no force on one is above the tolerance. */
Integrator fire_init(Fire *fire, Integrator verlet, const Model *model, const ForceField *field,
                     double tolerance, Reduction *reduction);

/* Local, and the same on all ranks. */
FireState fire_read_state(const Fire *fire);

#endif
