/* `slabmd minimize`: takes a system downhill to a minimum of its energy, and writes it as a system file. */
#include <inttypes.h>

#include "app/cli/commands.h"
#include "app/report/results.h"
#include "app/report/terminal.h"
#include "app/run/minimization.h"
#include "app/run/overrides.h"
#include "app/run/study.h"
#include "base/hash.h"
#include "model/ewald.h"

enum { DEFAULT_STEPS = 20000 };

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
               {"Machine (none of these changes the physics)", engine_options,
                offsetof(MinimizeRequest, job.engine), 0}}};

static const char *result_path(const Minimization *work) {
    return work->stage.job->outputs.paths[OUTPUT_SYSTEM];
}

/* The result is a system file with the input's settings, and starts again at step 0. A study goes on from it,
 * after the stage in hand if that was a minimisation. */
static bool write_result(Minimization *work, Model input, Error *error) {
    settings_restart_ramp(&input.settings, input.step);
    input.is_checkpoint = input.has_velocities = false;
    input.stage.is_done = input.stage.task == TASK_MINIMIZE;
    input.stage.descent_steps = 0;
    if (!has_later_stages(&input.stage))
        input.stage = (StageInfo){0};
    stage_write_system(&work->stage, OUTPUT_SYSTEM, &input, NULL, error);
    return comm_agree(work->stage.job->comm, error);
}

static void judge(const Minimization *work, Error *verdict) {
    const char *stopped_by = work->outcome.stopped_by;
    if (!work->descent.converged)
        error_set(verdict, STATUS_UNCONVERGED,
                  "not converged: after %" PRId64
                  " steps the largest force is %.4g, and the tolerance is %g; %s%s%s"
                  "minimise %s to go on, or give more --steps or a larger --force-tolerance",
                  work->descent.step, work->descent.max_force,
                  work->stage.job->engine.simulation.force_tolerance, stopped_by ? "stopped by " : "",
                  stopped_by ? stopped_by : "", stopped_by ? "; " : "", result_path(work));
}

static void descend_and_write(Minimization *work, const Model *model, Share *share, Error *verdict) {
    job_show_setup(work->stage.job);
    if (!minimization_descend(work, share, verdict))
        return;
    minimization_finish(work);
    work->has_result = write_result(work, *model, verdict);
    if (!work->has_result)
        return;
    judge(work, verdict);
    show_energy_terms(&work->outcome);
    say("\nWrote        %s, without velocities\n", printable(result_path(work)));
    minimization_show_result(work);
}

static void minimize(MinimizeRequest *request, Model *model, Share *share, Error *error) {
    Job *job = &request->job;
    const double *tolerance = &job->engine.simulation.force_tolerance;
    model->stage.descent_steps = 0;
    Minimization work;
    minimization_init(&work, job, model, share, *tolerance, request->steps);
    if (scale_restraints(request->restraint_scale, job->outputs.input, &work.still, error))
        ewald_choose(&work.still, error);
    if (!job_check_options_agree(
            job, HASH_NUMBERS(0, *tolerance, (double)request->steps, request->restraint_scale), error))
        return;

    Error verdict = {0};
    descend_and_write(&work, model, share, &verdict);
    StageReport report = {.outcome = &work.outcome,
                          .verdict = &verdict,
                          .has_result = work.has_result,
                          .add_members = minimization_report,
                          .context = &work};
    if (verdict.status != STATUS_INPUT)
        job_report(job, &report, NULL, error);
    if (comm_agree(job->comm, error))
        *error = verdict;
    minimization_destroy(&work);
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
    Study study = {0};
    if (job_start(&request.job, comm, error) &&
        study_load(&study, comm, request.job.outputs.input, (int[]){1, 1, 1}, error))
        minimize(&request, &study.stages->model, &study.share, error);
    study_destroy(&study);
    return job_end(&request.job, error);
}
