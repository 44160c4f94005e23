/* The options, and the checks of them, that `run` and `bench` share. */
#ifndef SLABMD_COMMANDS_ENGINE_OPTIONS_H
#define SLABMD_COMMANDS_ENGINE_OPTIONS_H

#include "commands/options.h"
#include "engine/simulation.h"

#define MOST_STEPS 1e15

extern const Option engine_options[]; /* fills in an EngineOptions */
extern const EngineOptions engine_defaults;

/* False, with STATUS_INPUT, if the warm-up takes all the steps. */
bool check_warmup(int64_t warmup, int64_t steps, Error *error);

/* Under PME, settles whatever of the mesh the model leaves open. */
bool settle_mesh(Model *model, Error *error);

#endif
