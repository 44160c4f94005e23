/* A way between two layouts of a grid over the ranks, there and back. PME's halo is one, and its transpose
 * another. */
#ifndef SLABMD_FORCES_PME_GRID_ROUTE_H
#define SLABMD_FORCES_PME_GRID_ROUTE_H

#include "comm/exchange.h"
#include "forces/pme/grid_kernels.h"

typedef struct {
    GridRun *runs;
    int count, capacity;
} RunList;

/* One layout's side of the route: which of this rank's words go to, or come from, which rank. */
typedef struct {
    RunList sent, kept; /* on the host: the runs shared with other ranks, and with this one */
    int *words;         /* [rank] */
    int packed_runs;    /* in `uploaded`: the sent ones, and then the kept ones */
    const GridRun *uploaded;
    Exchange leaving;
} RouteEnd;

typedef struct {
    RouteEnd ends[2];
} GridRoute;

/* All but route_add() are collective. */
void route_init(GridRoute *route, Device *device, const Transport *transport, const char *there,
                const char *back);
void route_destroy(GridRoute *route);

/* To plan a route: clear it, add each end's words, and settle it. Both ranks must add the words that they
 * share in the same order. */
void route_clear(GridRoute *route);
void route_add(RouteEnd *end, int rank, size_t first, size_t length);
void route_settle(GridRoute *route);

/* Carries the words from one end's array to the other's. See RunArguments for `sums`. */
void route_carry(GridRoute *route, int from_end, void *from, void *to, bool sums);

#endif
