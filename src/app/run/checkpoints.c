#include "app/run/checkpoints.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "app/run/default_names.h"
#include "app/run/load.h"
#include "app/run/stops.h"
#include "base/paths.h"

enum { USUAL_INTERVAL = 15 * 60 };

static Outputs *outputs_of(const Checkpoints *checkpoints) {
    return &checkpoints->stage->job->outputs;
}

static CheckpointClock *clock_of(const Checkpoints *checkpoints) {
    return &checkpoints->stage->job->checkpoint_clock;
}

static bool rank_0_says(const Checkpoints *checkpoints, bool answer) {
    comm_broadcast(checkpoints->stage->job->comm, &answer, sizeof answer, 0);
    return answer;
}

Model checkpoint_model(const Checkpoints *checkpoints) {
    const Model *model = checkpoints->stage->model;
    const Simulation *simulation = checkpoints->stage->simulation;
    Model now = *model;
    now.is_checkpoint = now.has_velocities = true;
    now.settings = settings_to_keep(model, &checkpoints->stored);
    now.step = simulation_step(simulation);
    now.time = simulation_time(simulation);
    now.origin = model_time_origin(model);
    now.unfinished.steps_done =
        now.step < model_last_step(model) ? model->unfinished.steps_done + now.step - model->step : 0;
    now.stage.is_done = now.step >= model_last_step(model);
    now.history = simulation_history(simulation);
    now.lineage = checkpoints->lineage;
    now.lineage.seal =
        run_seal(now.lineage.run, fingerprint_of_state(&now, checkpoints->system, now.history.checksum));
    return now;
}

uint64_t checkpoints_first_state(const Checkpoints *checkpoints) {
    Model first = checkpoint_model(checkpoints);
    return fingerprint_of_state(&first, checkpoints->system, first.history.checksum);
}

/* ---- What a checkpoint may replace ---- */

/* The earliest step at which the run is planned to write a checkpoint. */
static int64_t first_planned_step(const RunOptions *options, const Model *model) {
    return options->max_time > 0
               ? model->step
               : next_multiple(model->step, model->settings.outputs.checkpoint_every, model_last_step(model));
}

/* Nothing is lost if the old checkpoint is one that this very run passes through. It is loaded, since only
 * that shows its system for certain: users may edit one. */
static bool check_old_checkpoint(Checkpoints *checkpoints, const RunOptions *options, Error *error) {
    const Outputs *outputs = outputs_of(checkpoints);
    const Comm *comm = checkpoints->stage->job->comm;
    const Model *model = checkpoints->stage->model;
    Model old;
    Share share;
    Error cause = {0};
    char contents[sizeof cause.message + 64];
    if (!load_file(comm, outputs->paths[OUTPUT_CHECKPOINT], (int[]){1, 1, 1}, &old, &share, &cause)) {
        snprintf(contents, sizeof contents, "a checkpoint that cannot be read (%s)", cause.message);
        return output_refuse(outputs, OUTPUT_CHECKPOINT, contents, error);
    }
    bool is_same_system = fingerprints_of_system(comm, &old, &share).system == checkpoints->system &&
                          (old.box_has_moved || model->box_has_moved || box_is_same(&old.box, &model->box));
    uint64_t old_state = fingerprint_of_state(&old, checkpoints->system, old.history.checksum);
    bool is_same_run = run_from_state(&old, old_state) == checkpoints->lineage.run;
    checkpoints->old_step = old.step;
    free(share.atoms);
    model_destroy(&old);
    if (!is_same_system)
        return output_refuse(outputs, OUTPUT_CHECKPOINT, "a checkpoint of another system", error);
    snprintf(contents, sizeof contents, "a checkpoint of the later step %" PRId64, checkpoints->old_step);
    if (checkpoints->old_step > first_planned_step(options, model))
        return output_refuse(outputs, OUTPUT_CHECKPOINT, contents, error);
    return is_same_run ||
           output_refuse(outputs, OUTPUT_CHECKPOINT,
                         "a checkpoint of another run, from another state or with other settings", error);
}

bool checkpoints_open(Checkpoints *checkpoints, const RunOptions *options, Error *error) {
    const Model *model = checkpoints->stage->model;
    const Outputs *outputs = outputs_of(checkpoints);
    const char *path = outputs->paths[OUTPUT_CHECKPOINT];
    bool is_named = output_is_named(outputs, OUTPUT_CHECKPOINT),
         is_input = path && path_is_same(path, outputs->input);

    checkpoints->lineage = model->lineage;
    checkpoints->lineage.run = run_from_state(model, checkpoints_first_state(checkpoints));
    checkpoints->are_kept = rank_0_says(checkpoints, path != NULL);
    checkpoints->is_asked_for =
        rank_0_says(checkpoints, is_named || is_input || model->settings.outputs.checkpoint_every > 0);
    CheckpointClock *clock = clock_of(checkpoints);
    clock->is_promised |= checkpoints->is_asked_for ||
                          model->unfinished.steps_done > 0; /* a long run's last job may be short */
    if (options->checkpoint_time > 0)
        clock->due_time = fmin(clock->due_time, clock->last_time + options->checkpoint_time);
    bool would_replace = is_named && !is_input && !outputs->overwrite && !clock->is_claimed &&
                         output_holds_data(outputs, OUTPUT_CHECKPOINT);
    return !rank_0_says(checkpoints, would_replace) || check_old_checkpoint(checkpoints, options, error);
}

/* ---- When one is due ---- */

bool checkpoint_is_overdue(const Checkpoints *checkpoints) {
    return checkpoints->are_kept && seconds_since_start() >= clock_of(checkpoints)->due_time;
}

bool checkpoint_is_due(Checkpoints *checkpoints, bool is_last, bool was_interrupted) {
    const Model *model = checkpoints->stage->model;
    const int64_t step = simulation_step(checkpoints->stage->simulation);
    if (!checkpoints->are_kept)
        return false;
    if (is_last)
        return was_interrupted || clock_of(checkpoints)->is_promised ||
               rank_0_says(checkpoints, checkpoint_is_overdue(checkpoints));
    return was_interrupted ||
           (step > model->step && falls_on(step, model->settings.outputs.checkpoint_every));
}

/* ---- Writing ---- */

bool checkpoint_would_be_behind(const Checkpoints *checkpoints, int64_t step) {
    return step < checkpoints->old_step;
}

bool checkpoint_conclude(Checkpoints *checkpoints, int64_t step, bool is_last, Error *cause, Error *error) {
    bool is_behind = checkpoint_would_be_behind(checkpoints, step);
    if (is_behind && is_last) /* only a signal ends a run this early */
        say_warning("no checkpoint is written, as %s holds the later step %" PRId64,
                    outputs_of(checkpoints)->paths[OUTPUT_CHECKPOINT], checkpoints->old_step);
    checkpoints->has_failed = !comm_agree(checkpoints->stage->job->comm, cause);
    if (!checkpoints->has_failed) {
        checkpoints->saved_step = is_behind ? checkpoints->saved_step : step;
        return true;
    }
    if (is_last || checkpoints->is_asked_for)
        return error_set(error, cause->status, "%s", cause->message);
    say_warning("%s; the run goes on, and will try again", cause->message);
    return true;
}

void checkpoint_restart_clock(CheckpointClock *clock, const RunOptions *options) {
    clock->is_promised = true;
    clock->last_time = seconds_since_start();
    clock->due_time =
        clock->last_time + (options->checkpoint_time > 0 ? options->checkpoint_time : USUAL_INTERVAL);
}

static bool save(Checkpoints *checkpoints, const Model *now, const FieldSums *sums) {
    Error cause = {0};
    stage_write_system(checkpoints->stage, OUTPUT_CHECKPOINT, now, sums, &cause);
    if (!comm_agree(checkpoints->stage->job->comm, &cause))
        return false;
    checkpoints->saved_step = now->step;
    return true;
}

static bool move_to_default_name(Checkpoints *checkpoints) {
    Outputs *outputs = outputs_of(checkpoints);
    output_release(outputs, OUTPUT_CHECKPOINT);
    return rank_0_says(checkpoints, checkpoints->stage->job->comm->rank == 0 &&
                                        outputs_name_anew(outputs, 1U << OUTPUT_CHECKPOINT, &(Error){0}));
}

void checkpoint_rescue(Checkpoints *checkpoints, const Model *now, const FieldSums *sums, Error *failure) {
    Stage *stage = checkpoints->stage;
    const int64_t step = now->step;
    bool is_kept_already = step == stage->model->step || step == checkpoints->saved_step ||
                           checkpoint_would_be_behind(checkpoints, step);
    if (!checkpoints->are_kept || is_kept_already)
        return;
    bool is_saved = (!checkpoints->has_failed && save(checkpoints, now, sums)) ||
                    (move_to_default_name(checkpoints) && save(checkpoints, now, sums));
    checkpoints->are_kept = false; /* one attempt is enough */
    size_t used = strlen(failure->message);
    if (is_saved && stage->job->comm->rank == 0)
        snprintf(failure->message + used, sizeof failure->message - used,
                 "; the state of step %" PRId64 " is saved in %s", step,
                 outputs_of(checkpoints)->paths[OUTPUT_CHECKPOINT]);
}
