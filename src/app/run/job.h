/* What `run`, `minimize` and `bench` have in common. A job is one command on one machine, with its outputs.
 * It runs stages, each of which is one simulation from a model and its atoms:
 *
 *     job_start
 *         stage_start, stage_advance ..., stage_finish, stage_destroy
 *     job_end
 *
 * Every call is collective, and fails alike on all ranks. */
#ifndef SLABMD_APP_RUN_JOB_H
#define SLABMD_APP_RUN_JOB_H

#include "app/report/outcome.h"
#include "app/run/inspection.h"
#include "app/run/outputs.h"
#include "md/observe/field_sums.h"

/* Options fill in the first two members. */
typedef struct {
    EngineOptions engine;
    Outputs outputs;

    const Comm *comm;
    Machine machine;
    Machine worker; /* runs the stages: the same machine, unless each rank is to work alone */
    Inspection inspection;
} Job;

/* Chooses the machine, and reserves the outputs. `error` may already hold a rank's complaint about its
 * command line. End the job even after a failure. */
bool job_start(Job *job, const Comm *comm, Error *error);
bool job_end(Job *job, Error *error); /* true if there has been no error */

/* Loads the job's input, tiled by `copies`, and hands it to `work`, which need free neither. */
typedef void (*ModelWork)(void *context, Model *model, Share *share, Error *error);
void job_work_on_input(Job *job, const int copies[3], ModelWork work, void *context, Error *error);

/* A launcher can give ranks different options. False, with STATUS_INPUT, unless all bring the same hash of
 * theirs. */
bool job_check_options_agree(const Job *job, uint64_t hash, Error *error);

void job_show_setup(const Job *job); /* the build, the machine and the input's name */

typedef struct {
    Job *job;
    Model *model;
    Simulation *simulation;
    Outcome *outcome; /* which may outlive the stage; the caller destroys it */
} Stage;

/* Makes the simulation, which takes over the share's atoms, and notes its first energies. Set all members but
 * the simulation first. The outcome is fit for a report, and the stage must be destroyed, even after a
 * failure. */
bool stage_start(Stage *stage, Share *share, Error *error);
bool stage_advance(Stage *stage, int64_t until, const Listener *listener, Error *error);
void stage_finish(Stage *stage); /* notes the checksum and the blocks of the last step */
void stage_destroy(Stage *stage);

/* Writes the atoms to a system file, with all else from `model`. `sums` may be null. It is collective as
 * collect_atoms() is, and the Error is rank 0's alone. If that holds a failure already, no file is touched.
 */
void stage_write_system(Stage *stage, OutputKind kind, const Model *model, const FieldSums *sums,
                        Error *error);

#endif
