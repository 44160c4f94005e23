/* What mpirun or srun has told a process through its environment. */
#ifndef SLABMD_COMM_LAUNCHER_H
#define SLABMD_COMM_LAUNCHER_H

#include "base/error.h"

/* For a process that MPI takes to be alone. False if it is one of several separate copies; `speaks` then
 * tells if this copy should say so. */
bool launcher_check(Error *error, bool *speaks);

int launcher_node_rank(void); /* known before MPI starts; -1 if the launcher says nothing */

#endif
