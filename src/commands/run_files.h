/* The files that a run writes as it goes. Rank 0 alone touches them; every call is collective, and hands rank
 * 0's Error to all ranks. */
#ifndef SLABMD_COMMANDS_RUN_FILES_H
#define SLABMD_COMMANDS_RUN_FILES_H

#include "commands/run_request.h"
#include "io/claim.h"
#include "io/fields_file.h"
#include "io/outcome.h"
#include "io/trajectory.h"

typedef struct {
    const RunRequest *request;
    Claim *claims[PATH_COUNT];
    Trajectory *trajectory;
    FieldsFile *fields;
    int64_t last_frame, last_fields; /* the step that each file has reached, or -1 */
} RunFiles;

/* Checks, changing nothing, that all outputs can be written and none is the input or another output. */
bool run_files_claim(RunFiles *files, const RunRequest *request, Error *error);
void run_files_release(RunFiles *files); /* local */

bool run_files_open(RunFiles *files, const Model *model, const Simulation *simulation, Error *error);
bool run_files_close(RunFiles *files, Error *error);

/* Writes whatever is due at the simulation's step. */
bool run_files_write(RunFiles *files, Simulation *simulation, Outcome *outcome, bool is_last, Error *error);

static inline bool falls_on(int64_t step, int64_t interval) {
    return interval > 0 && step % interval == 0;
}

#endif
