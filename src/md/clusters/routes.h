/* Who solves which piece, and the messages that this takes. Each plan gives a piece to the rank that then
 * owns its first atom, so most messages are short and go to neighbours. As molecules wander off, the messages
 * grow, until one is full and brings on a new plan. None of this changes a result. */
#ifndef SLABMD_MD_CLUSTERS_ROUTES_H
#define SLABMD_MD_CLUSTERS_ROUTES_H

#include "domain/domain.h"
#include "md/clusters/cluster_kernels.h"
#include "md/clusters/pieces.h"

typedef struct {
    Device *device;
    Domain *domain;
    Exchange to_solvers, to_owners;
    RouteArguments post; /* its routes are null on a rank that holds all atoms */
    int slot_count;      /* of this rank's pieces */
    Buffer workspace, slots, parcels, slot_of;
} Routes;

/* All collective. */
void routes_init(Routes *routes, const Pieces *pieces, Domain *domain);
void routes_destroy(Routes *routes);
void routes_plan(Routes *routes, const Pieces *pieces);

#endif
