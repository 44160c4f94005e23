/* Particle-mesh Ewald: spread the charges onto a Grid, convolve them with the influence function, and
 * gather the forces. It needs the home atoms alone, and runs in PME_QUEUE. */
#ifndef SLABMD_FORCES_PME_PME_H
#define SLABMD_FORCES_PME_PME_H

#include "domain/domain.h"
#include "forces/pme/grid.h"
#include "forces/pme/pme_kernels.h"
#include "forces/setup/force_field.h"

typedef struct {
    Device *device;
    Grid grid;
    PmeView view;
    KSpaceArguments kspace;
    Buffer scratch;
    int headroom;     /* a grid point can hold 2^headroom times the largest charge */
    double per_count; /* q sqrt(k) in one count of the grid */
} Pme;

/* All collective. */
void pme_init(Pme *pme, const Ewald *ewald, const ForceField *field, const Domain *domain,
              const Reduction *reduction);
void pme_destroy(Pme *pme);

/* Local. Queues a new influence function, for the box that the device has by then. */
void pme_follow_box(Pme *pme);

/* Gives up precision for more headroom. */
void pme_add_headroom(Pme *pme, int bits);

/* After domain_plan(). Until the next rebuild no atom will move farther than `max_displacement`. */
void pme_plan(Pme *pme, const Domain *domain, double max_displacement);

/* Local. The points of a grid that a rank's atoms can touch until then. */
Brick brick_of(const Domain *domain, int rank, const int grid[3], int order, double max_displacement);

/* Spreads something other than the charges, or them, and adds the bricks up into the grid's counts. */
void pme_spread_onto_planes(Pme *pme, int type, float scale);

#endif
