/* `slabmd run`: load, step from one piece of output to the next, and give the verdict. The steps themselves
 * are in src/md. Each halt there costs an energy evaluation and a wait for the GPU, so the run halts only
 * for output; progress and requests to stop are looked after from inside, by a StopCallback. */
#include <inttypes.h>
#include <stdlib.h>

#include "app/commands.h"
#include "app/inspection.h"
#include "app/load.h"
#include "app/report.h"
#include "app/run_files.h"
#include "app/stops.h"
#include "app/tables.h"
#include "app/trace.h"

typedef struct {
    const Comm *comm;
    RunRequest request;
    Machine machine;
    Model model;
    RunFiles files;
    Simulation *simulation;
    Inspection inspection;
    Outcome outcome;
} Run;

static bool watch(void *request, int64_t step) {
    progress_update(step);
    return stop_is_requested(((const RunRequest *)request)->max_time);
}

static int64_t next_halt(const Run *run, int64_t step, int64_t limit) {
    const RunRequest *request = &run->request;
    const OutputSettings *outputs = &run->model.settings.outputs;
    const int64_t intervals[] = {request->energy_every, outputs->trajectory_every, request->fields_every,
                                 request->fields_average, outputs->checkpoint_every};
    for (size_t n = 0; n < sizeof intervals / sizeof *intervals; n++)
        limit = next_multiple(step, intervals[n], limit);
    return limit;
}

static bool take_steps(Run *run, Error *error) {
    const RunRequest *request = &run->request;
    Simulation *simulation = run->simulation;
    Outcome *outcome = &run->outcome;
    const int64_t first = run->model.step, last = model_last_step(&run->model);
    const int64_t warm = first + request->warmup;
    const StopCallback stop = {watch, &run->request};

    for (int64_t step = first; step < last && !simulation_was_stopped(simulation);) {
        if (!run_files_write(&run->files, simulation, outcome, false, error))
            return false;
        if (step == warm)
            outcome_start_clock(outcome, simulation);
        if (!advance_inspected(&run->inspection, simulation, next_halt(run, step, step < warm ? warm : last),
                               &stop, error))
            return false;
        step = simulation_step(simulation);
        bool is_last = step == last || simulation_was_stopped(simulation);
        if (step > outcome->last_row.step && (is_last || falls_on(step, request->energy_every))) {
            outcome_note_energies(outcome, simulation);
            show_energy_row(&outcome->last_row);
        }
    }
    outcome_stop_clock(outcome, simulation);
    if (simulation_step(simulation) < last)
        outcome->stopped_by = stop_cause(run->comm, request->max_time);
    return run_files_write(&run->files, simulation, outcome, true, error);
}

static bool simulate(Run *run, Share *share, Error *error) {
    const Model *model = &run->model;
    const EngineOptions *engine = &run->request.engine;
    run->inspection = inspection_create(run->comm, engine->check_halo, engine->explain);
    run->simulation = simulation_create(&run->model, share, run->machine.operations, run->machine.messages,
                                        &engine->simulation, error);
    if (!run->simulation || !inspect_start(&run->inspection, run->simulation, error) ||
        !run_files_open(&run->files, run->simulation, error))
        return false;
    outcome_note_energies(&run->outcome, run->simulation);
    outcome_survey(&run->outcome, run->simulation);
    show_domains(&run->outcome);
    show_energy_heading(model);
    show_energy_row(&run->outcome.last_row);

    progress_begin(run->request.progress, model->step, model_last_step(model));
    bool sound = take_steps(run, error);
    progress_end();
    if (sound) {
        outcome_survey(&run->outcome, run->simulation);
        run->outcome.checksum = simulation_checksum(run->simulation);
    }
    return sound;
}

static void show_setup(const Run *run, uint64_t stored_seed) {
    const RunRequest *request = &run->request;
    const Model *model = &run->model;
    show_build();
    show_machine(&run->machine);
    say("Input        %s\n", printable(request->input));
    show_model(model);
    if (model->step > 0 && model->settings.seed != stored_seed)
        say("Note         the new seed %" PRIu64 " replaces the checkpoint's seed %" PRIu64 " from here on\n",
            model->settings.seed, stored_seed);
}

static void show_result(const Run *run) {
    const Outcome *outcome = &run->outcome;
    int64_t step = outcome->last_row.step;
    show_energy_terms(outcome);
    if (outcome->ranks > 1 && step > run->model.step)
        show_domains(outcome);
    show_phases(outcome);
    if (outcome->timed_steps == 0)
        say("\n");
    terminal_set_quiet(false);
    show_speed(outcome);
    terminal_set_quiet(run->request.quiet);
    if (outcome->stopped_by)
        say("Stopped      by %s at step %" PRId64 ", with %" PRId64 " steps to go\n", outcome->stopped_by,
            step, model_last_step(&run->model) - step);
    if (run->request.paths[FOR_CHECKPOINT] && step >= run->files.old_checkpoint_step)
        say("Checkpoint   %s, at step %" PRId64 "\n", printable(run->request.paths[FOR_CHECKPOINT]), step);
    terminal_set_quiet(false);
    say("Checksum     %016" PRIx64 "\n", outcome->checksum);
    say("Verdict      pass\n");
}

/* Trace and report are written after a failure too, unless it was the input's and no run took place. */
static void wind_up(Run *run, Error *error) {
    const char *const *paths = run->request.paths;
    run_files_close(&run->files, error);
    if (error->status == STATUS_INPUT)
        return;
    if (paths[FOR_TRACE] && run->simulation)
        trace_write(paths[FOR_TRACE], simulation_timings(run->simulation), &run->outcome, error);
    Error verdict = *error;
    if (paths[FOR_REPORT] && run->comm->rank == 0)
        report_write(paths[FOR_REPORT], &run->outcome, &verdict, error);
    if (comm_agree(run->comm, error)) {
        show_result(run);
    } else if (error->status == STATUS_UNSOUND) {
        say("\n");
        terminal_set_quiet(false);
        say("Verdict      fail\n");
    }
}

bool run_command(const Comm *comm, int count, char *const *arguments, Error *error) {
    Run run = {.comm = comm};
    Share share = {0};
    /* Ranks can be given different arguments, and then one may be alone in refusing them. */
    if (run_request_parse(&run.request, count, arguments, error))
        check_grid(&run.request.engine, comm->size, error);
    if (comm_agree(comm, error) && machine_choose(comm, &run.request.engine.machine, &run.machine, error) &&
        run_files_reserve(&run.files, comm, &run.request, error) &&
        load_file(comm, run.request.input, run.request.overrides.copies, &run.model, &share, error)) {
        uint64_t stored_seed = run.model.settings.seed;
        run.files.stored = run.model.settings;
        run_request_apply(&run.request, &run.model, error);
        if (comm_agree(comm, error) && run_files_compare(&run.files, &run.model, &share, error)) {
            terminal_set_quiet(run.request.quiet);
            show_setup(&run, stored_seed);
            outcome_init(&run.outcome, &run.model, &run.request.engine, &run.machine);
            run.outcome.input = run.request.input;
            simulate(&run, &share, error);
            wind_up(&run, error);
            outcome_destroy(&run.outcome);
        } else {
            free(share.atoms);
        }
        if (run.simulation)
            simulation_destroy(run.simulation);
        model_destroy(&run.model);
    }
    run_files_release(&run.files);
    return error->status == STATUS_OK;
}
