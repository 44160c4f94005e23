/* What the MPI library says of itself. */
#ifndef SLABMD_COMM_LIBRARY_H
#define SLABMD_COMM_LIBRARY_H

#include <stdbool.h>

const char *comm_library(void); /* name and version, on one line */

/* Whether it can be given a card's memory. The answer may be wrong, so comm/probe.h tries it out. */
bool comm_claims_gpu_support(void);

#endif
