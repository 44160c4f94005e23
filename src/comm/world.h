/* The start and the end of MPI, and which ranks share a node. */
#ifndef SLABMD_COMM_WORLD_H
#define SLABMD_COMM_WORLD_H

#include "comm/comm.h"

/* Sets `world` to all ranks. False if the job was started wrongly; `speaks` tells if this process should say
 * so. From here on, fail_machine() ends all ranks. */
bool comm_init(int *argc, char ***argv, Comm *world, Error *error, bool *speaks);
void comm_destroy(Comm *world);

#endif
