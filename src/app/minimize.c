/* `slabmd minimize`: takes a system downhill to a minimum of its energy, and writes it as a system file. */
#include <inttypes.h>
#include <stdlib.h>

#include "app/commands.h"
#include "app/inspection.h"
#include "app/load.h"
#include "app/outputs.h"
#include "app/overrides.h"
#include "app/report.h"
#include "app/stops.h"
#include "app/tables.h"
#include "app/terminal.h"
#include "io/system_file.h"
#include "md/minimize.h"

enum { DEFAULT_STEPS = 20000, STEPS_PER_ROW = 100, ROWS_PER_PACE = 10 };
static const double DEFAULT_TOLERANCE[] = {[UNITS_REDUCED] = 0.01, [UNITS_MOLECULAR] = 10};

typedef struct {
    const char *input;
    Output system, report;
    bool overwrite;
    int64_t steps;
    double restraint_scale; /* negative if not given */
    EngineOptions engine;
} MinimizeRequest;

#define FIELD(name) .offset = offsetof(MinimizeRequest, name)

// clang-format off
static const Option options[] = {
    {"-o", "FILE", OPTION_TEXT, FIELD(system.path), "the system file to write; it may replace another"},
    {"--output", "FILE", OPTION_TEXT, FIELD(system.path), "the same"},
    {"--force-tolerance", "F", OPTION_POSITIVE, FIELD(engine.simulation.force_tolerance),
     "the largest force to leave on an atom (default: 10 kJ/mol/nm, or 0.01 reduced)", .most = 1e12},
    {"--steps", "N", OPTION_INTEGER, FIELD(steps), "the most to take (default: 20000)", 0, MOST_STEPS},
    {"--restraint-scale", "X", OPTION_REAL, FIELD(restraint_scale),
     "multiply the position restraints, while minimising only; 0 releases them", 0, MOST_RESTRAINT_SCALE},
    {"--report", "FILE", OPTION_TEXT, FIELD(report.path), "convergence, checksum, energies and timings in JSON"},
    {"--overwrite", NULL, OPTION_FLAG, FIELD(overwrite), "let them replace files of another kind"},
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
                offsetof(MinimizeRequest, engine), 0}}};

typedef struct {
    const Comm *comm;
    MinimizeRequest request;
    Machine machine;
    Model model; /* as it was read, and is written */
    Model still; /* as it is simulated */
    Simulation *simulation;
    Outcome outcome;
    Descent descent;
} Job;

static bool parse(MinimizeRequest *request, int count, char *const *arguments, Error *error) {
    *request = (MinimizeRequest){.system = {.option = "-o", .kind = OUTPUT_SYSTEM},
                                 .report = {.option = "--report", .kind = OUTPUT_REPORT},
                                 .steps = DEFAULT_STEPS,
                                 .restraint_scale = -1,
                                 .engine = engine_defaults};
    Operands operands;
    if (!options_parse(&minimize_syntax, count, arguments, request, &operands, error))
        return false;
    request->input = operands.words[0];
    request->system.overwrite = request->report.overwrite = request->overwrite;
    return request->system.path || error_set(error, STATUS_INPUT, "minimize needs -o FILE");
}

static bool reserve_outputs(MinimizeRequest *request, Error *error) {
    Output *outputs[] = {&request->system, &request->report};
    int count = request->report.path ? 2 : 1;
    for (int n = 0; n < count; n++) {
        const Output *output = outputs[n], *other = outputs[1 - n];
        if (output_collides(output->path, request->input))
            return error_set(error, STATUS_INPUT, "%s %s would replace the input; choose another name",
                             output->option, output->path);
        if (other->path && output_collides(output->path, other->path))
            return error_set(error, STATUS_INPUT, "%s %s and %s %s would write the same file", output->option,
                             output->path, other->option, other->path);
    }
    return output_reserve(outputs[0], error) && (count == 1 || output_reserve(outputs[1], error));
}

static bool prepare(Job *job, Share *share, Error *error) {
    MinimizeRequest *request = &job->request;
    double *tolerance = &request->engine.simulation.force_tolerance;
    *tolerance = *tolerance > 0 ? *tolerance : DEFAULT_TOLERANCE[job->model.units];
    job->still = minimizer_model(&job->model, share);
    return scale_restraints(request->restraint_scale, request->input, &job->still, error) &&
           settle_pme_grid(&job->still, error);
}

static void show_setup(const Job *job) {
    const Model *model = &job->still;
    const UnitNames *unit = unit_names(model->units);
    show_build();
    show_machine(&job->machine);
    say("Input        %s\n", printable(job->request.input));
    show_system(model);
    say("Minimiser    FIRE, for up to %" PRId64 " steps, until no force is above %g %s/%s\n",
        job->request.steps, job->request.engine.simulation.force_tolerance, unit->energy, unit->length);
    say("\n%10s %16s %14s\n", "step", "potential", "largest force");
}

static void note_descent(Job *job) {
    job->descent = minimizer_descent(job->simulation);
    say("%10" PRId64 " %#16.9g %#14.5g\n", job->descent.step, simulation_energies(job->simulation).potential,
        job->descent.max_force);
}

static bool watch(void *context, int64_t step) {
    (void)context, (void)step;
    return stop_is_requested(-1);
}

static bool descend(Job *job, Error *error) {
    Simulation *simulation = job->simulation;
    Outcome *outcome = &job->outcome;
    const Inspection inspection = inspection_create(job->comm, job->request.engine.check_halo, false);
    const int64_t last = job->request.steps;
    outcome_note_energies(outcome, simulation);
    note_descent(job);
    outcome_start_clock(outcome, simulation);
    for (int64_t pace = STEPS_PER_ROW;
         job->descent.step < last && !job->descent.converged && !simulation_was_stopped(simulation);) {
        int64_t until = job->descent.step + pace;
        if (!minimizer_advance(simulation, until < last ? until : last, &(StopCallback){watch, NULL},
                               error) ||
            !inspect_start(&inspection, simulation, error))
            return false;
        note_descent(job);
        pace = until == ROWS_PER_PACE * pace ? until : pace;
    }
    outcome_stop_clock(outcome, simulation);
    if (simulation_was_stopped(simulation) && !job->descent.converged)
        outcome->stopped_by = stop_cause(job->comm, -1);

    minimizer_finish(simulation);
    if (job->descent.step > 0)
        outcome_note_energies(outcome, simulation);
    EnergyRow *final = &outcome->rows[outcome->row_count - 1];
    final->step = job->descent.step;
    final->time = outcome->rows[0].time;
    outcome->last_row = *final;
    outcome_survey(outcome, simulation);
    outcome->checksum = simulation_checksum(simulation);
    return true;
}

/* The result is a system file with the input's settings, and starts again at step 0. */
static bool write_system(Job *job, Error *error) {
    Model *model = &job->model;
    settings_restart_ramp(&model->settings, model->step);
    model->is_checkpoint = false;
    model->has_velocities = false;
    SystemWriter *writer = job->comm->rank == 0 ? system_writer_begin(job->request.system.path, model) : NULL;
    simulation_collect(job->simulation, system_writer_add, writer);
    if (writer)
        system_writer_commit(writer, error);
    return comm_agree(job->comm, error);
}

static void judge(const Job *job, Error *verdict) {
    const char *stopped_by = job->outcome.stopped_by;
    if (!job->descent.converged)
        error_set(verdict, STATUS_UNCONVERGED,
                  "not converged: after %" PRId64
                  " steps the largest force is %.4g, and the tolerance is %g; %s%s%s"
                  "minimise %s to go on, or give more --steps or a larger --force-tolerance",
                  job->descent.step, job->descent.max_force, job->request.engine.simulation.force_tolerance,
                  stopped_by ? "stopped by " : "", stopped_by ? stopped_by : "", stopped_by ? "; " : "",
                  job->request.system.path);
}

static void write_report(const Job *job, const Error *verdict, Error *error) {
    const char *path = job->request.report.path;
    bool has_result = verdict->status == STATUS_OK || verdict->status == STATUS_UNCONVERGED;
    Json json;
    if (!path || job->comm->rank != 0 || !json_create(&json, path, error))
        return;
    json_open(&json, NULL, '{');
    report_verdict(&json, verdict, "fail");
    json_boolean(&json, "converged", verdict->status == STATUS_OK);
    json_number(&json, "max_force", has_result ? job->descent.max_force : NAN);
    json_number(&json, "force_tolerance", job->request.engine.simulation.force_tolerance);
    report_outcome(&json, &job->outcome, has_result);
    json_close(&json, '}');
    json_commit(&json, path, error);
}

static void show_result(const Job *job) {
    show_energy_terms(&job->outcome);
    say("\nWrote        %s, without velocities\n", printable(job->request.system.path));
    say("Checksum     %016" PRIx64 "\n", job->outcome.checksum);
    say("Verdict      %s after %" PRId64 " steps\n", job->descent.converged ? "converged" : "NOT converged",
        job->descent.step);
}

static void minimize(Job *job, Share *share, Error *error) {
    const EngineOptions *engine = &job->request.engine;
    Error verdict = {0};
    show_setup(job);
    outcome_init(&job->outcome, &job->still, engine, &job->machine);
    job->outcome.input = job->request.input;
    job->simulation = simulation_create(&job->still, share, job->machine.operations, job->machine.messages,
                                        &engine->simulation, &verdict);
    if (job->simulation && descend(job, &verdict) && write_system(job, &verdict)) {
        judge(job, &verdict);
        show_result(job);
    }
    if (verdict.status != STATUS_INPUT)
        write_report(job, &verdict, error);
    if (comm_agree(job->comm, error))
        *error = verdict;
    simulation_destroy(job->simulation);
    outcome_destroy(&job->outcome);
}

bool minimize_command(const Comm *comm, int count, char *const *arguments, Error *error) {
    Job job = {.comm = comm};
    MinimizeRequest *request = &job.request;
    Share share = {0};
    if (parse(request, count, arguments, error) && check_grid(&request->engine, comm->size, error) &&
        comm->rank == 0)
        reserve_outputs(request, error);
    if (comm_agree(comm, error) && machine_choose(comm, &request->engine.machine, &job.machine, error) &&
        load_file(comm, request->input, (int[]){1, 1, 1}, &job.model, &share, error)) {
        prepare(&job, &share, error);
        if (comm_agree(comm, error))
            minimize(&job, &share, error);
        else
            free(share.atoms);
        model_destroy(&job.model);
    }
    output_release(&request->system);
    output_release(&request->report);
    return error->status == STATUS_OK;
}
