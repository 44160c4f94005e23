/* What a command may do between two steps of a simulation: --check-halo, --explain, and SLABMD_FLIP_BIT. None
 * of it is known to the engine. */
#ifndef SLABMD_APP_RUN_INSPECTION_H
#define SLABMD_APP_RUN_INSPECTION_H

#include "md/simulation.h"

typedef struct {
    bool check_halo;
    bool explain[2]; /* still to be told: an ordinary step; a rebuild */
    /* SLABMD_FLIP_BIT=rank,step makes the smallest fault that a node can, once, to show that the checksum
     * finds it. */
    int64_t flip_step; /* or -1 */
    bool flips_here;
} Inspection;

/* All collective. `world` numbers the ranks for SLABMD_FLIP_BIT. */
Inspection inspection_create(const Comm *world, bool check_halo, bool explain);

/* For a simulation that has just been made. */
bool inspect_start(const Inspection *inspection, Simulation *simulation, Error *error);

/* simulation_advance(), in single steps while there is something to look at. */
bool advance_inspected(Inspection *inspection, Simulation *simulation, int64_t until,
                       const Listener *listener, Error *error);

#endif
