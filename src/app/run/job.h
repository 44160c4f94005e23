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

#include "app/report/json.h"
#include "app/report/outcome.h"
#include "app/run/inspection.h"
#include "app/run/outputs.h"
#include "md/observe/field_sums.h"

/* What the stages of a job have in common about its checkpoint; app/run/checkpoints.h has the rules. */
typedef struct {
    bool is_claimed;            /* whatever the path holds may be replaced */
    bool is_promised;           /* each stage ends with one, however soon it ends */
    double last_time, due_time; /* of the last and the next, in seconds since the start of the program */
} CheckpointClock;

/* Options fill in the first two members. */
typedef struct {
    EngineOptions engine;
    Outputs outputs;

    const Comm *comm;
    Machine machine;
    Machine worker; /* runs the stages: the same machine, unless each rank is to work alone */
    Inspection inspection;
    CheckpointClock checkpoint_clock;
    JsonList stage_reports;
} Job;

/* Chooses the machine, and reserves the outputs. `error` may already hold a rank's complaint about its
 * command line. End the job even after a failure. */
bool job_start(Job *job, const Comm *comm, Error *error);
bool job_end(Job *job, Error *error); /* true if there has been no error */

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

/* The same from the ranks' shares, with a failure on all ranks. `descent` is as system_writer_add() takes it.
 */
bool write_shares(const Comm *comm, Outputs *outputs, OutputKind kind, const Model *model, const Share *share,
                  const Vec *descent, Error *error);

Share stage_collect_share(Stage *stage); /* a copy of the atoms as they are now, shared out as for a start */

/* How a stage of a study ends. The study sets the first three members, and the stage the others. */
typedef struct {
    Share *share;         /* gets the atoms, if another stage needs them */
    bool is_last;         /* of those that the job is to run */
    int64_t steps_before; /* of earlier stages, which this one only goes on with */
    bool was_stopped;
    Model model; /* as a checkpoint has it, with the memory of the stage's model */
} Ending;

typedef struct {
    const Outcome *outcome;
    const Error *verdict; /* what went wrong, if anything did */
    bool has_result;
    bool has_files;
    const char *checkpoint;                               /* null if none was written */
    void (*add_members)(Json *json, const void *context); /* a minimisation's own */
    const void *context;
} StageReport;

/* Local; the Error is rank 0's. Writes the job's report, unless a later stage will. `ending` is null outside
 * a study. */
void job_report(Job *job, const StageReport *report, const Ending *ending, Error *error);

#endif
