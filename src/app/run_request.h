/* What the command line asks of `run`, and how that overrides the settings stored in the file. */
#ifndef SLABMD_APP_RUN_REQUEST_H
#define SLABMD_APP_RUN_REQUEST_H

#include "app/engine_options.h"
#include "app/overrides.h"
#include "app/terminal.h"
#include "model/selection.h"

typedef enum {
    FOR_TRAJECTORY,
    FOR_FIELDS,
    FOR_CHECKPOINT,
    FOR_REPORT,
    FOR_TRACE,
    FOR_LOG,
    PATH_COUNT
} PathUse;

/* A negative number, an interval of 0 or a null path means that the option was not given. */
typedef struct {
    const char *input;
    Overrides overrides;

    int64_t warmup;
    double max_time;
    const char *paths[PATH_COUNT];
    int64_t energy_every, fields_every, fields_average;
    const char *trajectory_atoms;
    Selection selection; /* those atoms, once run_request_apply() has read them */
    bool append, overwrite, quiet;
    ProgressStyle progress;
    EngineOptions engine;
} RunRequest;

extern const char *const path_options[PATH_COUNT];

/* Both local, and alike on all ranks. */
bool run_request_parse(RunRequest *request, int count, char *const *arguments, Error *error);
bool run_request_apply(RunRequest *request, Model *model, Error *error);

#endif
