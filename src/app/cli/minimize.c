/* `slabmd minimize`: takes a system downhill to a minimum of its energy, and writes it as a system file. */
#include <inttypes.h>

#include "app/cli/commands.h"
#include "app/report/report.h"
#include "app/report/results.h"
#include "app/report/setup.h"
#include "app/report/terminal.h"
#include "app/run/job.h"
#include "app/run/overrides.h"
#include "app/run/stops.h"
#include "base/hash.h"
#include "md/minimize.h"
#include "model/ewald.h"

enum { DEFAULT_STEPS = 20000, STEPS_PER_ROW = 100, ROWS_PER_PACE = 10 };
static const double DEFAULT_TOLERANCE[] = {[UNITS_REDUCED] = 0.01, [UNITS_MOLECULAR] = 10};

typedef struct {
    Job job;
    int64_t steps;
    double restraint_scale; /* negative if not given */
} MinimizeRequest;

#define FIELD(name) .offset = offsetof(MinimizeRequest, name)

// clang-format off
static const Option options[] = {
    {"-o", "FILE", OPTION_TEXT, FIELD(job.outputs.paths[OUTPUT_SYSTEM]), "the system file to write; it may replace another"},
    {"--output", "FILE", OPTION_TEXT, FIELD(job.outputs.paths[OUTPUT_SYSTEM]), "the same"},
    {"--force-tolerance", "F", OPTION_POSITIVE, FIELD(job.engine.simulation.force_tolerance),
     "the largest force to leave on an atom (default: 10 kJ/mol/nm, or 0.01 reduced)", .most = 1e12},
    {"--steps", "N", OPTION_INTEGER, FIELD(steps), "the most to take (default: 20000)", 0, MOST_STEPS},
    {"--restraint-scale", "X", OPTION_REAL, FIELD(restraint_scale),
     "multiply the position restraints, while minimising only; 0 releases them", 0, MOST_RESTRAINT_SCALE},
    {"--report", "FILE", OPTION_TEXT, FIELD(job.outputs.paths[OUTPUT_REPORT]), "convergence, checksum, energies and timings in JSON"},
    {"--overwrite", NULL, OPTION_FLAG, FIELD(job.outputs.overwrite), "let them replace files of another kind"},
    {0}};
// clang-format on

const Syntax minimize_syntax = {
    .name = "minimize",
    .summary = "relax a system to the nearest minimum of its energy",
    .description =
        "Moves the atoms downhill by FIRE, within their constraints and in a fixed box. The result has the\n"
        "input's settings and no velocities. If it has not converged it is written too, and the status is 4.",
    .examples = "  slabmd minimize protein.h5 -o relaxed.h5 --force-tolerance 100\n"
                "  mpirun -n 4 slabmd minimize glass.h5 -o quenched.h5 --report quench.json\n",
    .operand = "SYSTEM.h5",
    .least_operands = 1,
    .most_operands = 1,
    .groups = {{"Options", options, 0, 0},
               {"Machine (none of these changes the result)", engine_options,
                offsetof(MinimizeRequest, job.engine), 0}}};

typedef struct {
    Stage stage; /* whose model is the one that is simulated, without a thermostat or a barostat */
    int64_t most_steps;
    double tolerance;
    Descent descent;
} Minimization;

static const char *result_path(const Minimization *work) {
    return work->stage.job->outputs.paths[OUTPUT_SYSTEM];
}

static void show_setup(const Minimization *work) {
    const UnitNames *unit = unit_names(work->stage.model->units);
    job_show_setup(work->stage.job);
    show_system(work->stage.model);
    say("Minimiser    FIRE, for up to %" PRId64 " steps, until no force is above %g %s/%s\n",
        work->most_steps, work->tolerance, unit->energy, unit->length);
    say("\n%10s %16s %14s\n", "step", "potential", "largest force");
}

static void note_descent(Minimization *work) {
    const Simulation *simulation = work->stage.simulation;
    work->descent = minimizer_descent(simulation);
    say("%10" PRId64 " %#16.9g %#14.5g\n", work->descent.step, simulation_energies(simulation).potential,
        work->descent.max_force);
}

static bool watch(void *context, int64_t step) {
    (void)context, (void)step;
    return stop_is_requested(-1);
}

/* The rows on the terminal come ever further apart. */
static bool descend(Minimization *work, Error *error) {
    const Job *job = work->stage.job;
    Simulation *simulation = work->stage.simulation;
    Outcome *outcome = work->stage.outcome;
    const int64_t last = work->most_steps;
    note_descent(work);
    outcome_start_clock(outcome, simulation);
    for (int64_t pace = STEPS_PER_ROW;
         work->descent.step < last && !work->descent.converged && !simulation_was_stopped(simulation);) {
        int64_t until = work->descent.step + pace;
        if (!simulation_advance(simulation, until < last ? until : last, &(Listener){.should_stop = watch},
                                error) ||
            !inspect_start(&job->inspection, simulation, error))
            return false;
        note_descent(work);
        pace = until == ROWS_PER_PACE * pace ? until : pace;
    }
    outcome_stop_clock(outcome, simulation);
    if (simulation_was_stopped(simulation) && !work->descent.converged)
        outcome->stopped_by = stop_cause(job->comm, -1);

    minimizer_finish(simulation);
    if (work->descent.step > 0)
        outcome_note_energies(outcome, simulation);
    EnergyRow *final = &outcome->rows[outcome->row_count - 1];
    final->step = work->descent.step;
    final->time = outcome->rows[0].time;
    outcome->last_row = *final;
    stage_finish(&work->stage);
    return true;
}

/* The result is a system file with the input's settings, and starts again at step 0. */
static bool write_result(Minimization *work, Model input, Error *error) {
    settings_restart_ramp(&input.settings, input.step);
    input.is_checkpoint = input.has_velocities = false;
    stage_write_system(&work->stage, OUTPUT_SYSTEM, &input, NULL, error);
    return comm_agree(work->stage.job->comm, error);
}

static void judge(const Minimization *work, Error *verdict) {
    const char *stopped_by = work->stage.outcome->stopped_by;
    if (!work->descent.converged)
        error_set(verdict, STATUS_UNCONVERGED,
                  "not converged: after %" PRId64
                  " steps the largest force is %.4g, and the tolerance is %g; %s%s%s"
                  "minimise %s to go on, or give more --steps or a larger --force-tolerance",
                  work->descent.step, work->descent.max_force, work->tolerance,
                  stopped_by ? "stopped by " : "", stopped_by ? stopped_by : "", stopped_by ? "; " : "",
                  result_path(work));
}

static void write_report(const Minimization *work, const Error *verdict, Error *error) {
    const Job *job = work->stage.job;
    const char *path = job->outputs.paths[OUTPUT_REPORT];
    bool has_result = verdict->status == STATUS_OK || verdict->status == STATUS_UNCONVERGED;
    Json json;
    if (!path || job->comm->rank != 0 || !report_begin(&json, path, verdict, error))
        return;
    json_boolean(&json, "converged", verdict->status == STATUS_OK);
    json_number(&json, "max_force", has_result ? work->descent.max_force : NAN);
    json_number(&json, "force_tolerance", work->tolerance);
    report_end(&json, path, work->stage.outcome, has_result, error);
}

static void show_result(const Minimization *work) {
    show_energy_terms(work->stage.outcome);
    say("\nWrote        %s, without velocities\n", printable(result_path(work)));
    say("Checksum     %016" PRIx64 "\n", work->stage.outcome->checksum);
    say("Verdict      %s after %" PRId64 " steps\n", work->descent.converged ? "converged" : "NOT converged",
        work->descent.step);
}

static void minimize(void *context, Model *model, Share *share, Error *error) {
    MinimizeRequest *request = context;
    Job *job = &request->job;
    double *tolerance = &job->engine.simulation.force_tolerance;
    *tolerance = *tolerance > 0 ? *tolerance : DEFAULT_TOLERANCE[model->units];
    Model still = minimizer_model(model, share);
    if (scale_restraints(request->restraint_scale, job->outputs.input, &still, error))
        ewald_choose(&still, error);
    if (!job_check_options_agree(
            job, HASH_NUMBERS(0, *tolerance, (double)request->steps, request->restraint_scale), error))
        return;

    Outcome outcome = {0};
    Error verdict = {0};
    Minimization work = {.stage = {.job = job, .model = &still, .outcome = &outcome},
                         .most_steps = request->steps,
                         .tolerance = *tolerance};
    show_setup(&work);
    if (stage_start(&work.stage, share, &verdict) && descend(&work, &verdict) &&
        write_result(&work, *model, &verdict)) {
        judge(&work, &verdict);
        show_result(&work);
    }
    if (verdict.status != STATUS_INPUT)
        write_report(&work, &verdict, error);
    if (comm_agree(job->comm, error))
        *error = verdict;
    stage_destroy(&work.stage);
    outcome_destroy(&outcome);
}

static bool parse(MinimizeRequest *request, int count, char *const *arguments, Error *error) {
    *request =
        (MinimizeRequest){.job.engine = engine_defaults, .steps = DEFAULT_STEPS, .restraint_scale = -1};
    Operands operands;
    if (!options_parse(&minimize_syntax, count, arguments, request, &operands, error))
        return false;
    request->job.outputs.input = operands.words[0];
    return request->job.outputs.paths[OUTPUT_SYSTEM] ||
           error_set(error, STATUS_INPUT, "minimize needs -o FILE");
}

bool minimize_command(const Comm *comm, int count, char *const *arguments, Error *error) {
    MinimizeRequest request;
    if (parse(&request, count, arguments, error))
        check_grid(&request.job.engine, comm->size, error);
    if (job_start(&request.job, comm, error))
        job_work_on_input(&request.job, (int[]){1, 1, 1}, minimize, &request, error);
    return job_end(&request.job, error);
}
