/* A minimisation as a stage. It leaves the velocities, the step and the time as they were. One that is
 * stopped keeps all of FIRE's state in its checkpoint, and goes on from there with the same bits. */
#include <inttypes.h>
#include <stdlib.h>

#include "app/report/results.h"
#include "app/run/checkpoints.h"
#include "app/run/minimization.h"
#include "app/run/stops.h"
#include "app/run/study_run.h"
#include "base/memory.h"
#include "model/ewald.h"

static Vec *copy_velocities(const Share *share) {
    Vec *velocities = allocate(share->count, sizeof *velocities);
    for (int n = 0; n < share->count; n++)
        memcpy(&velocities[n], share->atoms[n].velocity, sizeof share->atoms[n].velocity);
    return velocities;
}

static void swap_velocities(Share *share, Vec *velocities) {
    for (int n = 0; n < share->count; n++) {
        const Vec kept = velocities[n];
        memcpy(&velocities[n], share->atoms[n].velocity, sizeof share->atoms[n].velocity);
        memcpy(share->atoms[n].velocity, &kept, sizeof share->atoms[n].velocity);
    }
}

static void restore_descent(const StageEntry *entry, Share *share) {
    for (int n = 0; entry->changes[0].add && n < share->count; n++)
        for (int axis = 0; axis < 3; axis++)
            share->atoms[n].velocity[axis] = (float)entry->changes[0].add[n][axis];
}

static Model model_at_end(const Minimization *work, const Model *model) {
    Model end = *model;
    end.is_checkpoint = true;
    end.protocol.pulls = work->still.protocol.pulls; /* with what they have taken from the start */
    end.is_replicated = end.has_history = false;
    end.history = (History){0};
    end.after_langevin =
        end.settings.thermostat == THERMOSTAT_LANGEVIN; /* as reading the checkpoint has it */
    end.stage.is_done = !work->outcome.stopped_by;
    end.stage.descent_steps = end.stage.is_done ? 0 : work->descent.step;
    minimizer_remember(work->stage.simulation, end.stage.fire_memory);
    return end;
}

/* The result of a study's last stage is kept, however soon it comes. */
static bool keep(Job *job, const RunOptions *options, const Ending *ending, const Vec *descent,
                 bool *is_written, Error *error) {
    CheckpointClock *clock = &job->checkpoint_clock;
    const Model *end = &ending->model;
    *is_written = job->outputs.paths[OUTPUT_CHECKPOINT] &&
                  (clock->is_promised || ending->is_last || !end->stage.is_done ||
                   seconds_since_start() >= clock->due_time);
    comm_broadcast(job->comm, is_written, sizeof *is_written, 0);
    if (*is_written)
        checkpoint_restart_clock(clock, options);
    return !*is_written || write_shares(job->comm, &job->outputs, OUTPUT_CHECKPOINT, end, ending->share,
                                        end->stage.descent_steps > 0 ? descent : NULL, error);
}

static void show_result(const Minimization *work, const char *checkpoint) {
    const Descent *descent = &work->descent;
    show_energy_terms(&work->outcome);
    say("\n");
    if (work->outcome.stopped_by)
        say("Stopped      by %s at step %" PRId64 "\n", work->outcome.stopped_by, descent->step);
    else if (!descent->converged && work->most_steps > 0)
        say_warning("the minimisation %s has not converged: after %" PRId64
                    " steps the largest force is %.4g, and the tolerance is %g",
                    work->still.stage.name, descent->step, descent->max_force,
                    work->stage.job->engine.simulation.force_tolerance);
    if (checkpoint)
        say("Checkpoint   %s\n", printable(checkpoint));
    terminal_set_quiet(false);
    minimization_show_result(work);
}

bool minimize_stage(Job *job, const RunOptions *options, PlannedStage *stage, Ending *ending, Error *error) {
    Model *model = &stage->model;
    Share *share = ending->share;
    if (!overrides_apply(&options->overrides, job->outputs.input, model, error))
        return false;
    Vec *velocities = copy_velocities(share);
    Minimization work;
    minimization_init(&work, job, model, share, model->stage.force_tolerance, model->settings.steps);
    work.max_time = options->max_time;
    if (model->stage.descent_steps > 0)
        restore_descent(&stage->entry, share);

    bool is_written = false;
    if (minimization_descend(&work, share, error)) {
        ending->model = model_at_end(&work, model);
        ending->was_stopped = work.outcome.stopped_by != NULL;
        *share = stage_collect_share(&work.stage);
        swap_velocities(share, velocities);
        minimization_finish(&work);
        if (keep(job, options, ending, velocities, &is_written, error))
            show_result(&work, is_written ? job->outputs.paths[OUTPUT_CHECKPOINT] : NULL);
    }
    const Error verdict = *error;
    StageReport report = {.outcome = &work.outcome,
                          .verdict = &verdict,
                          .has_result = verdict.status == STATUS_OK,
                          .has_files = true,
                          .checkpoint = is_written ? job->outputs.paths[OUTPUT_CHECKPOINT] : NULL,
                          .add_members = minimization_report,
                          .context = &work};
    if (verdict.status != STATUS_INPUT)
        job_report(job, &report, ending, error);
    free(velocities);
    minimization_destroy(&work);
    return comm_agree(job->comm, error);
}
