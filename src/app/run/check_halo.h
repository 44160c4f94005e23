/* --check-halo: tests the exchange against the global state, by a route that shares nothing with it. Every
 * rank broadcasts all its atoms at every step, so it is slow. */
#ifndef SLABMD_APP_RUN_CHECK_HALO_H
#define SLABMD_APP_RUN_CHECK_HALO_H

#include "md/simulation.h"

/* Collective. False, with STATUS_UNSOUND, if the step just taken had a wrong halo or wrong terms. */
bool check_halo(Simulation *simulation, Error *error);

#endif
