/* Moves the faces so that the blocks have like amounts of work: atoms, and on a CPU their bonded terms too. A
 * face moves as a whole plane, which keeps the neighbours regular but cannot even out every system. */
#ifndef SLABMD_DOMAIN_BALANCE_H
#define SLABMD_DOMAIN_BALANCE_H

#include "comm/comm.h"
#include "domain/atoms.h"
#include "domain/ownership.h"

typedef struct {
    double fair_share; /* of atoms */
    double achieved;   /* the fullest rank's atoms after the last balancing; 0 until that is known */
    int64_t last_step; /* of that balancing */
    bool is_due;       /* whatever the numbers of atoms are */
} Balancer;

/* If terms are weighed, like numbers of atoms are no proof of balance. */
Balancer balancer_create(int64_t atoms, int ranks, bool is_weighed);

/* To be asked after rebuilds, with the atoms of the fullest rank. */
bool balance_is_due(Balancer *balancer, int64_t most_atoms, int64_t step);

/* Collective. Along each axis, every layer of blocks gets as much work as the next. */
void balance_faces(BlockGrid *grid, Atoms *atoms, const Comm *comm);

#endif
