/* Moves the faces so that the blocks have like amounts of work. A CPU counts its work from its lists, since a
 * protein's atom costs several times a water's, and an atom at a surface less than one inside. On a GPU the
 * work is the number of atoms. No clock is read, so a slow node still shows as one. */
#ifndef SLABMD_DOMAIN_BALANCE_H
#define SLABMD_DOMAIN_BALANCE_H

#include "comm/comm.h"
#include "domain/atoms.h"
#include "domain/ownership.h"

typedef struct {
    double fair_share; /* of atoms */
    double
        achieved; /* the busiest rank's work over the mean after the last balancing; 0 until that is known */
    int64_t last_step; /* of that balancing */
    int tries;         /* so far */
} Balancer;

Balancer balancer_create(int64_t atoms, int ranks);

/* Of a rank with so many atoms, in a unit of the back end's own. */
int64_t balance_work(const Device *device, int atoms);

/* Collective. To be asked after rebuilds, with the atoms of the fullest rank. */
bool balance_is_due(Balancer *balancer, const Device *device, const Comm *comm, int64_t most_atoms,
                    int64_t step);

/* Collective. Every layer of blocks gets as much work as the next, then every row of a layer, and then every
 * block of a row. */
void balance_faces(BlockGrid *grid, Atoms *atoms, const Comm *comm);

#endif
