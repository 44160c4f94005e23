/* The options, and the checks of them, that `run`, `minimize` and `bench` share. */
#ifndef SLABMD_APP_ENGINE_OPTIONS_H
#define SLABMD_APP_ENGINE_OPTIONS_H

#include "app/machine.h"
#include "base/option.h"
#include "md/simulation.h"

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

#endif
