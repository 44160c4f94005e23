/* A run's checkpoint: when one is due, what it may replace, and where the state goes if it cannot be written.
 * The calls are collective, unless they say otherwise. */
#ifndef SLABMD_APP_RUN_CHECKPOINTS_H
#define SLABMD_APP_RUN_CHECKPOINTS_H

#include "app/run/run_options.h"
#include "model/fingerprint.h"

typedef struct {
    Stage *stage;
    Settings stored;    /* as the input had them */
    uint64_t system;    /* the fingerprint */
    Lineage lineage;    /* the caller keeps its links up to date */
    bool are_kept;      /* false for --checkpoint none */
    bool is_asked_for;  /* by an option or by the input, and not only by default */
    bool has_failed;    /* the last attempt to write */
    int64_t old_step;   /* of the checkpoint that was at the path, or 0; no earlier state replaces it */
    int64_t saved_step; /* of the last one written, or -1 */
} Checkpoints;

/* Local. The model as a checkpoint of the present step has it. It shares the memory of the stage's model. */
Model checkpoint_model(const Checkpoints *checkpoints);

/* Local. The fingerprint of the state that the run starts from. */
uint64_t checkpoints_first_state(const Checkpoints *checkpoints);

/* Set the first three members before, and `saved_step` to -1. False, with STATUS_INPUT, if the path holds a
 * checkpoint that must stay: one of another system or run, or of a later step. */
bool checkpoints_open(Checkpoints *checkpoints, const RunOptions *options, Error *error);

/* Local. Whether this rank's clock asks for a checkpoint. */
bool checkpoint_is_overdue(const Checkpoints *checkpoints);

/* `was_interrupted`: the steps were halted by a request to stop, or because a checkpoint was overdue. */
bool checkpoint_is_due(Checkpoints *checkpoints, bool is_last, bool was_interrupted);

/* Both local. One that is due is not written if the path holds a later step. Either way the clock begins
 * anew. */
bool checkpoint_would_be_behind(const Checkpoints *checkpoints, int64_t step);
void checkpoint_restart_clock(CheckpointClock *clock, const RunOptions *options);

/* Takes note of an attempt to write one, whose failure rank 0 brings in `cause`. Only the failure of one that
 * was asked for, or of the last, ends the run. */
bool checkpoint_conclude(Checkpoints *checkpoints, int64_t step, bool is_last, Error *cause, Error *error);

/* After a failure of some output: saves the state if that has not been done, under a default name if the
 * checkpoint's own cannot be written. The failure's message is told where the state has gone. */
void checkpoint_rescue(Checkpoints *checkpoints, const Model *now, const FieldSums *sums, Error *failure);

#endif
