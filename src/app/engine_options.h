/* The options, and the checks of them, that `run` and `bench` share. */
#ifndef SLABMD_APP_ENGINE_OPTIONS_H
#define SLABMD_APP_ENGINE_OPTIONS_H

#include "app/machine.h"
#include "app/options.h"
#include "md/simulation.h"

#define MOST_STEPS 1e15

typedef struct {
    MachineOptions machine;
    SimulationOptions simulation;
    bool check_halo, explain;
} EngineOptions;

extern const Option engine_options[]; /* fills in an EngineOptions */
extern const EngineOptions engine_defaults;

/* False, with STATUS_INPUT, if --grid has not one block for each rank. */
bool check_grid(const EngineOptions *options, int ranks, Error *error);

/* False, with STATUS_INPUT, if the warm-up takes all the steps. */
bool check_warmup(int64_t warmup, int64_t steps, Error *error);

/* Applies --restraint-scale, unless it is negative. It replaces the stored scale, so a job may repeat it. */
bool scale_restraints(double scale, const char *input, Model *model, Error *error);

/* Under PME, settles whatever of the grid the model leaves open. */
bool settle_pme_grid(Model *model, Error *error);

#endif
