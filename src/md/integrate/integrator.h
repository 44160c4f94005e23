/* Whatever moves the atoms by their forces: velocity Verlet, or the minimiser. */
#ifndef SLABMD_MD_INTEGRATE_INTEGRATOR_H
#define SLABMD_MD_INTEGRATE_INTEGRATOR_H

#include "forces/lists.h"

typedef struct {
    void *self;

    /* The arrays have moved. */
    void (*plan)(void *self, const ForceView *view);

    /* Queues either half of the way through a step, or both. To finish it is to bring the velocities to the
     * instant of the positions. To start the next is to move the atoms, with displace_atom() or its like, and
     * to clear their forces. The bits must be the same whether the halves come together or apart. */
    void (*integrate)(void *self, bool finishes, bool starts);

    /* May be null. In a rebuild, once the atoms are sorted. It may void the cycle. */
    void (*rebuild)(void *self);

    /* May be null, or return false and do nothing. In place of compute_forces() and both halves, in a step
     * that has no other work. It saves a GPU a pass over the atoms if one kernel has each atom's whole force.
     */
    bool (*move_with_forces)(void *self, Lists *lists);
} Integrator;

#endif
