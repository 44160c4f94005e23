/* What a run of dynamics is asked for, beyond what its model and its job say. */
#ifndef SLABMD_APP_RUN_RUN_OPTIONS_H
#define SLABMD_APP_RUN_RUN_OPTIONS_H

#include "app/report/terminal.h"
#include "app/run/job.h"
#include "app/run/overrides.h"
#include "model/selection.h"

/* An interval of 0, a negative time or a null text means that the option was not given. */
typedef struct {
    Overrides overrides;
    const char *stage; /* the only one of a study to be run */
    unsigned declined; /* a bit for each OutputKind whose file was named "none" */
    int64_t energy_every, fields_every, fields_average;
    const char *trajectory_atoms;
    Selection selection;              /* those atoms */
    RowRange listed_rows[MAX_RANGES]; /* its ranges, unless they are a named group's */
    double checkpoint_time, max_time;
    int64_t warmup;
    bool quiet;
    ProgressStyle progress;
} RunOptions;

/* Collective. Changes the model as the options ask, and fills in what they leave open. From then on the
 * model's output settings are those in force, with an interval of 0 for a trajectory or log that is not
 * written. */
bool run_options_apply(RunOptions *options, const Job *job, Model *model, Error *error);

static inline bool is_declined(const RunOptions *options, OutputKind kind) {
    return options->declined >> kind & 1;
}

static inline bool falls_on(int64_t step, int64_t interval) {
    return interval > 0 && step % interval == 0;
}

/* The first multiple of the interval after `step`, but no more than `limit`. An interval of 0 has none. */
static inline int64_t next_multiple(int64_t step, int64_t interval, int64_t limit) {
    return interval > 0 && (step / interval + 1) * interval < limit ? (step / interval + 1) * interval
                                                                    : limit;
}

#endif
