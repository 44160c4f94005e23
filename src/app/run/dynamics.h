/* One run of dynamics, from a model and its atoms to the verdict. */
#ifndef SLABMD_APP_RUN_DYNAMICS_H
#define SLABMD_APP_RUN_DYNAMICS_H

#include "app/run/run_options.h"

/* Collective. Applies the options to the model, takes its steps, and writes the job's outputs and the
 * terminal's account. The simulation takes over the share's atoms, if it gets that far. */
bool run_dynamics(Job *job, RunOptions *options, Model *model, Share *share, Ending *ending, Error *error);

#endif
