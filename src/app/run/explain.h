/* --explain: tells the story of a step, with the run's own numbers. */
#ifndef SLABMD_APP_RUN_EXPLAIN_H
#define SLABMD_APP_RUN_EXPLAIN_H

#include "md/simulation.h"

/* Collective. Of the step just taken, as the first of its sort: an ordinary step, or a rebuild. */
void explain_step(Simulation *simulation);

#endif
