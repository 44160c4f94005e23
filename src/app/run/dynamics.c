/* The run goes from one frame or checkpoint to the next; the steps themselves are in src/md. A GPU idles
 * during each halt, so all else is looked after from inside, by a Listener: energies, progress, the clock and
 * requests to stop. */
#include "app/run/dynamics.h"

#include <inttypes.h>

#include "app/report/results.h"
#include "app/report/setup.h"
#include "app/report/trace.h"
#include "app/run/run_files.h"
#include "app/run/stops.h"

typedef struct {
    Stage stage;
    const RunOptions *options;
    RunFiles *files;
    Ending *ending; /* null outside a study */
    bool is_sound;  /* the simulation exists, and its last steps have succeeded */
} Run;

static bool watch(void *context, int64_t step) {
    const Run *run = context;
    progress_update(step);
    meter_keep_up(&run->stage.outcome->meter);
    return stop_is_requested(run->options->max_time) || run_files_want_halt(run->files);
}

static int64_t next_row(void *context, int64_t step) {
    const Run *run = context;
    int64_t shown = next_multiple(step, run->options->energy_every, INT64_MAX);
    return next_multiple(step, run->stage.model->settings.outputs.log_every, shown);
}

static void show_row(Run *run) {
    outcome_note_energies(run->stage.outcome, run->stage.simulation);
    show_energy_row(&run->stage.outcome->last_row);
}

static void take_row(void *context) {
    Run *run = context;
    if (falls_on(simulation_step(run->stage.simulation), run->options->energy_every))
        show_row(run);
    run_files_take_row(run->files);
}

static bool take_steps(Run *run, Error *error) {
    const RunOptions *options = run->options;
    Simulation *simulation = run->stage.simulation;
    Outcome *outcome = run->stage.outcome;
    const int64_t first = run->stage.model->step, last = model_last_step(run->stage.model);
    const int64_t warm = first + options->warmup;
    bool was_interrupted = false;

    for (int64_t step = first; step < last && !outcome->stopped_by;) {
        if (!run_files_write(run->files, false, was_interrupted, error))
            return false;
        if (step == warm) {
            if (!run_files_catch_up(run->files, error))
                return false;
            outcome_start_clock(outcome, simulation);
        }
        int64_t halt = run_files_next_halt(run->files, step, step < warm ? warm : last);
        run->is_sound = stage_advance(&run->stage, halt, &(Listener){watch, run, next_row, take_row}, error);
        if (!run->is_sound)
            return false;
        step = simulation_step(simulation);

        /* If no rank was asked to stop, it was the files that wanted the halt. */
        was_interrupted = simulation_was_stopped(simulation);
        if (was_interrupted && step < last) {
            outcome->stopped_by = stop_cause(run->stage.job->comm, options->max_time);
            simulation_resume(simulation);
        }
        if (step > outcome->last_row.step && (step == last || outcome->stopped_by))
            show_row(run);
    }
    outcome_stop_clock(outcome, simulation);
    return run_files_write(run->files, true, was_interrupted, error);
}

static void simulate(Run *run, Share *share, Error *error) {
    Stage *stage = &run->stage;
    run->is_sound = stage_start(stage, share, error) && run_files_open(run->files, error);
    if (!run->is_sound)
        return;
    outcome_survey(stage->outcome, stage->simulation);
    show_domains(stage->outcome);
    show_energy_heading(stage->model);
    show_energy_row(&stage->outcome->last_row);

    progress_begin(run->options->progress, stage->model->step, model_last_step(stage->model));
    bool is_complete = take_steps(run, error);
    progress_end();
    if (is_complete)
        stage_finish(stage);
}

static void show_setup(const Run *run, const Settings *stored) {
    const Model *model = run->stage.model;
    const Outputs *outputs = &run->stage.job->outputs;
    if (!run->ending)
        job_show_setup(run->stage.job);
    show_model(model);
    show_output_settings(&model->settings.outputs);
    const char *label = "Files";
    for (OutputKind kind = 0; kind < OUTPUT_KINDS; kind++) {
        if (!outputs->default_names[kind])
            continue;
        say("%-12s %s%s\n", label, printable(outputs->default_names[kind]),
            kind == OUTPUT_CHECKPOINT ? ", at the latest if the run is stopped or lasts a minute" : "");
        label = "";
    }
    if (model->step > 0 && model->settings.seed != stored->seed)
        say("Note         the new seed %" PRIu64 " replaces the checkpoint's seed %" PRIu64 " from here on\n",
            model->settings.seed, stored->seed);
}

static void show_result(const Run *run) {
    const Outcome *outcome = run->stage.outcome;
    const char *checkpoint = run->stage.job->outputs.paths[OUTPUT_CHECKPOINT];
    int64_t step = outcome->last_row.step;
    show_energy_terms(outcome);
    if (outcome->ranks > 1 && step > outcome->model->step)
        show_domains(outcome);
    show_phases(outcome);
    if (outcome->timed_steps == 0)
        say("\n");
    terminal_set_quiet(false);
    show_speed(outcome);
    terminal_set_quiet(run->options->quiet);
    if (outcome->stopped_by)
        say("Stopped      by %s at step %" PRId64 ", with %" PRId64 " steps to go\n", outcome->stopped_by,
            step, model_last_step(outcome->model) - step);
    if (checkpoint && run_files_have_checkpoint(run->files))
        say("Checkpoint   %s, at step %" PRId64 "\n", printable(checkpoint), step);
    terminal_set_quiet(false);
    say("Checksum     %016" PRIx64 "\n", outcome->checksum);
    say("Verdict      pass\n");
}

static void write_report(const Run *run, Error *error) {
    Job *job = run->stage.job;
    const Error verdict = *error;
    StageReport report = {
        .outcome = run->stage.outcome,
        .verdict = &verdict,
        .has_result = verdict.status == STATUS_OK,
        .has_files = true,
        .checkpoint = run_files_have_checkpoint(run->files) ? job->outputs.paths[OUTPUT_CHECKPOINT] : NULL};
    job_report(job, &report, run->ending, error);
}

static void rescue_if_failed(Run *run, Error *error) {
    if (!comm_agree(run->stage.job->comm, error) && run->is_sound)
        run_files_rescue(run->files, error);
}

/* Trace and report are written after a failure too, unless it was the input's and no run took place. */
static void wind_up(Run *run, Error *error) {
    const Stage *stage = &run->stage;
    const char *trace = stage->job->outputs.paths[OUTPUT_TRACE];
    run_files_close(run->files, error);
    if (error->status == STATUS_INPUT)
        return;
    rescue_if_failed(run, error);
    if (trace && stage->simulation)
        trace_write(trace, simulation_timings(stage->simulation), stage->outcome, error);
    write_report(run, error);
    if (comm_agree(stage->job->comm, error)) {
        show_result(run);
    } else if (error->status == STATUS_UNSOUND) {
        say("\n");
        terminal_set_quiet(false);
        say("Verdict      fail\n");
    }
    terminal_flush(error);
    rescue_if_failed(run, error);
}

/* The model is made what reading its checkpoint would make it. */
static void hand_on(Run *run) {
    Ending *ending = run->ending;
    ending->was_stopped = run->stage.outcome->stopped_by != NULL;
    if (ending->was_stopped || ending->is_last)
        return;
    ending->model = run_files_state(run->files);
    ending->model.is_replicated = false;
    ending->model.has_history = true;
    ending->model.after_langevin = ending->model.settings.thermostat == THERMOSTAT_LANGEVIN;
    *ending->share = stage_collect_share(&run->stage);
}

bool run_dynamics(Job *job, RunOptions *options, Model *model, Share *share, Ending *ending, Error *error) {
    const Settings stored = model->settings;
    Outcome outcome = {0};
    Run run = {
        .stage = {.job = job, .model = model, .outcome = &outcome}, .options = options, .ending = ending};
    if (!run_options_apply(options, job, model, error))
        return false;
    run.files = run_files_create(&run.stage, options, &stored, share, error);
    if (!run.files)
        return false;
    terminal_set_quiet(options->quiet);
    show_setup(&run, &stored);
    simulate(&run, share, error);
    wind_up(&run, error);
    if (ending && error->status == STATUS_OK)
        hand_on(&run);
    run_files_destroy(run.files);
    stage_destroy(&run.stage);
    outcome_destroy(&outcome);
    return error->status == STATUS_OK;
}
