/* The files that a run writes as it goes. Rank 0 alone touches them; every call is collective, and hands rank
 * 0's Error to all ranks. */
#ifndef SLABMD_APP_RUN_FILES_H
#define SLABMD_APP_RUN_FILES_H

#include "app/energy_log.h"
#include "app/outputs.h"
#include "app/run_request.h"
#include "io/fields_file.h"
#include "io/trajectory.h"

typedef struct {
    const Comm *comm;
    const RunRequest *request;
    Output outputs[PATH_COUNT];
    Settings stored; /* as the input had them */
    RunStart start;
    int64_t old_checkpoint_step; /* of the one at the checkpoint's path, or 0; no earlier state replaces it */
    Trajectory *trajectory;
    int field_points[3]; /* the same in all its frames, whatever a barostat does */
    FieldsFile *fields;
    EnergyLog log;
    int64_t samples;                 /* of the fields, since their last frame */
    int64_t last_frame, last_fields; /* the step that each file has reached, or -1 */
} RunFiles;

/* Locks the outputs, and checks that all can be written, and that none would replace the input, another
 * output or a file of another kind. */
bool run_files_reserve(RunFiles *files, const Comm *comm, const RunRequest *request, Error *error);
void run_files_release(RunFiles *files); /* local */

/* Notes where the run starts, and checks that it may replace a checkpoint that is there. */
bool run_files_compare(RunFiles *files, const Model *model, const Share *share, Error *error);

/* This is the first call that may change a file. It changes none if any cannot be appended to. */
bool run_files_open(RunFiles *files, Simulation *simulation, Error *error);
bool run_files_close(RunFiles *files, Error *error);

/* Writes whatever is due at the simulation's step. */
bool run_files_write(RunFiles *files, Simulation *simulation, Outcome *outcome, bool is_last, Error *error);

static inline bool falls_on(int64_t step, int64_t interval) {
    return interval > 0 && step % interval == 0;
}

/* The first multiple of the interval after `step`, but no more than `limit`. An interval of 0 has none. */
static inline int64_t next_multiple(int64_t step, int64_t interval, int64_t limit) {
    return interval > 0 && (step / interval + 1) * interval < limit ? (step / interval + 1) * interval
                                                                    : limit;
}

#endif
