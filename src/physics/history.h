/* What a run carries from step to step beside its atoms and its box. A checkpoint holds it, so that a
 * continued run does and reports what an unbroken one would. */
#ifndef SLABMD_PHYSICS_HISTORY_H
#define SLABMD_PHYSICS_HISTORY_H

#include "physics/sum.h"

/* Weighted sums over the barostat's probes (md/couple/barostat_kernels.h), each of which has a strain e and
 * the change d of pressure times volume that it caused. */
typedef struct {
    double probes, strain2, response, change2; /* of 1, e.e, -e.d and d.d */
} Stiffness;

typedef struct {
    uint64_t checksum; /* of the atoms that it goes with; if they have changed, the history is void */
    bool has_stepped;  /* the velocities come from the integrator, and not from the input */
    Sum work;          /* the energy that thermostat, barostat and drift removal have added */
    double centre[3];  /* where the removal of drift holds the centre of mass, in box edges */
    Stiffness stiffness;
} History;

#endif
