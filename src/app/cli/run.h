/* The command line of `run`. */
#ifndef SLABMD_APP_CLI_RUN_H
#define SLABMD_APP_CLI_RUN_H

#include "app/run/dynamics.h"

typedef struct {
    Job job;
    RunOptions options;
} RunRequest;

/* Local. */
bool run_request_parse(RunRequest *request, int count, char *const *arguments, Error *error);

#endif
