/* `slabmd bench`: a speed, a breakdown, and evidence that every rank computed the right answer.
 *
 * Each repeat starts afresh from the generator, so all must end on the same bits. Energies show that the
 * physics is right, equal repeats that no bit flipped by chance, and --expect that no node is wrong in the
 * same way every time. With --each the ranks do not share the work: every one does all of it, and
 * app/suspects.h names those that differ. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "app/bench_fingerprint.h"
#include "app/commands.h"
#include "app/job.h"
#include "app/load.h"
#include "app/overrides.h"
#include "app/report.h"
#include "app/suspects.h"
#include "app/tables.h"
#include "app/terminal.h"
#include "app/workloads.h"
#include "base/memory.h"

enum { SEED = 1, MAX_REPEATS = 1000, STEPS_PER_WARMUP_STEP = 5 };
enum { SCALING_STRONG, SCALING_WEAK };

static const double MUCH_SCATTER = 0.1;

static const char *const scaling_names[] = {"strong", "weak"};
static const char *const result_names[] = {"pass", "fail", "not comparable"};
static const char *const result_marks[] = {"PASS", "FAIL", "not comparable"};

typedef struct {
    int64_t atoms, steps, warmup, repeats; /* negative where the workload decides */
    int scaling;
    bool each;
    const char *expect;
    Job job;
} BenchRequest;

/* All the runs of one workload. */
typedef struct {
    const Workload *workload;
    int64_t atoms, steps, warmup;
    Model model;
    Outcome *repeats;
    int repeat_count;
    const Outcome *median; /* null unless all repeats ran to their end */
    char fingerprint[FINGERPRINT_SIZE];
    Checks checks;
    const char *obstacle; /* why --expect could not compare, or null */
    Solo *solos;          /* with --each, of every rank */
} Trial;

typedef struct {
    BenchRequest request;
    Job *job;    /* the request's */
    Comm alone;  /* with --each, the job's worker is this rank by itself */
    Solo *worst; /* with --each, of every rank */
    int trial_count;
    Trial trials[WORKLOAD_COUNT];
    char fingerprints[WORKLOAD_COUNT * FINGERPRINT_SIZE]; /* of the workloads that did not fail */
} Bench;

#define FIELD(name) .offset = offsetof(BenchRequest, name)

// clang-format off
static const Option options[] = {
    {"--atoms", "N", OPTION_INTEGER, FIELD(atoms), "in all, or per rank under weak scaling (default: suits the back end)",
     1, MAX_ATOMS},
    {"--scaling", "strong|weak", OPTION_CHOICE, FIELD(scaling), "weak gives each rank a block of the same size, along z or as in --grid"},
    {"--steps", "N", OPTION_INTEGER, FIELD(steps), "of each repeat, warm-up included", 1, MOST_STEPS},
    {"--warmup", "N", OPTION_INTEGER, FIELD(warmup), "steps left out of the timing (default: a fifth)", 0, MOST_STEPS},
    {"--repeats", "N", OPTION_INTEGER, FIELD(repeats), "the median one is reported (default: 3)", 1, MAX_REPEATS},
    {"--each", NULL, OPTION_FLAG, FIELD(each), "every rank runs the workloads alone, and any that is wrong or slow is named"},
    {"--expect", "CHECKSUM", OPTION_TEXT, FIELD(expect), "as another run of bench printed it, on any rank count"},
    {"--report", "FILE", OPTION_TEXT, FIELD(job.outputs.paths[OUTPUT_REPORT]), "all results in JSON"},
    {"--overwrite", NULL, OPTION_FLAG, FIELD(job.outputs.overwrite), "let the report replace a file of another kind"},
    {0}};
// clang-format on

const Syntax bench_syntax = {
    .name = "bench",
    .summary = "time and check standard workloads; needs no files",
    .description = "Times and checks the workloads lj, chain (a polymer melt) and water (with PME): those "
                   "named, or all\n"
                   "three; and eam (copper) if it is named.\n"
                   "A FAIL gives exit status 3, and an --expect that cannot be compared status 2.",
    .examples = "  mpirun -n 4 slabmd bench\n"
                "  mpirun -n 64 slabmd bench --each\n"
                "  mpirun -n 8 slabmd bench lj --scaling weak --atoms 256000 --report weak8.json\n"
                "  slabmd bench --report one.json\n"
                "  mpirun -n 8 slabmd bench --expect \"$(jq -r .checksum one.json)\"\n",
    .operand = "[WORKLOAD...]",
    .most_operands = MAX_OPERANDS,
    .groups = {{"Options", options, 0, 0},
               {"Machine", engine_options, offsetof(BenchRequest, job.engine), 0}}};

static bool add_trial(Bench *bench, const char *name, Error *error) {
    const BenchRequest *request = &bench->request;
    const Workload *workload = workloads;
    while (workload < workloads + WORKLOAD_COUNT && strcmp(workload->name, name) != 0)
        workload++;
    if (workload == workloads + WORKLOAD_COUNT)
        return error_set(error, STATUS_INPUT,
                         "unknown workload '%.200s': choose from lj, chain, water and eam", name);
    for (int n = 0; n < bench->trial_count; n++)
        if (bench->trials[n].workload == workload)
            return error_set(error, STATUS_INPUT, "the workload %s is named twice; --repeats repeats it",
                             name);

    const WorkloadSize *size =
        strcmp(bench->job->machine.backend, "cpu") == 0 ? &workload->on_cpu : &workload->on_gpu;
    Trial *trial = &bench->trials[bench->trial_count++];
    *trial = (Trial){.workload = workload};
    trial->atoms = request->atoms < 0 ? size->atoms : request->atoms;
    trial->steps = request->steps < 0 ? size->steps : request->steps;
    trial->warmup = request->warmup < 0 ? trial->steps / STEPS_PER_WARMUP_STEP : request->warmup;
    if (!check_warmup(trial->warmup, trial->steps, error))
        return false;
    BenchFingerprint expected;
    if (request->expect && !bench_fingerprint_find(request->expect, name, &expected))
        return error_set(error, STATUS_INPUT,
                         "--expect takes the whole checksum that bench printed, such as "
                         "lj-5d41aa-402abc-4b2a76-b9719d911017c592, not '%.200s'",
                         request->expect);
    return true;
}

static bool check_layout(BenchRequest *request, int ranks, Error *error) {
    if (!request->each)
        return check_grid(&request->job.engine, ranks, error);
    request->job.engine.machine.transport =
        TRANSPORT_STAGED; /* needs no test messages, and will carry none */
    return (request->scaling == SCALING_STRONG && check_grid(&request->job.engine, 1, &(Error){0})) ||
           error_set(error, STATUS_INPUT, "with --each every rank runs alone, so %s has no meaning",
                     request->scaling == SCALING_WEAK ? "--scaling weak" : "--grid");
}

static bool plan(Bench *bench, const Comm *comm, int count, char *const *arguments, Error *error) {
    Job *job = bench->job = &bench->request.job;
    bench->request =
        (BenchRequest){.atoms = -1, .steps = -1, .warmup = -1, .repeats = 3, .job.engine = engine_defaults};
    Operands operands;
    if (options_parse(&bench_syntax, count, arguments, &bench->request, &operands, error))
        check_layout(&bench->request, comm->size, error);
    if (!job_start(job, comm, error))
        return false;
    if (bench->request.each) {
        bench->alone = comm_alone(comm);
        job->worker = machine_alone(&job->machine, &bench->alone);
        job->machine.transport = "none";
        bench->worst = allocate(comm->size, sizeof *bench->worst);
    }
    for (int n = 0; n < (operands.count ? operands.count : USUAL_WORKLOADS); n++)
        if (!add_trial(bench, operands.count ? operands.words[n] : workloads[n].name, error))
            break;
    return comm_agree(bench->job->comm, error);
}

static bool show_progress(void *unused, int64_t step) {
    (void)unused;
    progress_update(step);
    return false;
}

static bool time_steps(Stage *stage, const Trial *trial, Error *error) {
    const StopCallback stop = {show_progress, NULL};
    if (!stage_advance(stage, trial->warmup, &stop, error))
        return false;
    outcome_start_clock(stage->outcome, stage->simulation);
    if (!stage_advance(stage, trial->steps, &stop, error))
        return false;
    outcome_stop_clock(stage->outcome, stage->simulation);
    outcome_note_energies(stage->outcome, stage->simulation);
    stage_finish(stage);
    return simulation_conclude(stage->simulation, error);
}

/* The model is the same every time, so the trial keeps the latest. */
static bool run_once(const Bench *bench, Trial *trial, Outcome *outcome, Error *error) {
    const EngineOptions *engine = &bench->job->engine;
    int stretch[3] = {1, 1, bench->request.scaling == SCALING_WEAK ? bench->job->comm->size : 1};
    if (bench->request.scaling == SCALING_WEAK && engine->simulation.grid[0])
        memcpy(stretch, engine->simulation.grid, sizeof stretch);
    Model model;
    Share share;
    if (!load_generated(bench->job->worker.comm,
                        (Order){.kind = trial->workload->kind, .atoms = trial->atoms}, stretch, SEED, &model,
                        &share, error))
        return false;
    model_destroy(&trial->model);
    trial->model = model;
    trial->model.settings.steps = trial->steps;
    if (!settle_pme_grid(&trial->model, error)) {
        free(share.atoms);
        return false;
    }
    if (trial->repeat_count == 0)
        show_model(&trial->model);
    Stage stage = {.job = bench->job, .model = &trial->model, .outcome = outcome};
    bool sound = stage_start(&stage, &share, error);
    outcome->input = trial->workload->name;
    progress_begin(PROGRESS_AUTO, 0, trial->steps);
    sound = sound && time_steps(&stage, trial, error);
    progress_end();
    stage_destroy(&stage);
    return sound;
}

static bool run_repeats(const Bench *bench, Trial *trial, Error *error) {
    int count = (int)bench->request.repeats;
    trial->repeats = allocate(count, sizeof *trial->repeats);
    for (int n = 0; n < count; n++) {
        Outcome *outcome = &trial->repeats[n];
        bool sound = run_once(bench, trial, outcome, error);
        trial->repeat_count++;
        if (!sound)
            return false;
        say("Repeat %-5d checksum %016" PRIx64 "\n", n + 1, outcome->checksum);
    }
    /* Of an even number, the slower of the middle two. */
    for (const Outcome *candidate = trial->repeats; candidate < trial->repeats + count; candidate++) {
        int no_slower = 0;
        for (int n = 0; n < count; n++)
            no_slower += trial->repeats[n].seconds <= candidate->seconds;
        if (no_slower > count / 2 && (!trial->median || candidate->seconds < trial->median->seconds))
            trial->median = candidate;
    }
    return true;
}

static void check_repeats(Trial *trial) {
    int other = 1;
    while (other < trial->repeat_count && trial->repeats[other].checksum == trial->repeats[0].checksum)
        other++;
    if (trial->repeat_count == 1)
        checks_add(&trial->checks, "repeats", CHECK_NOT_COMPARABLE, "there is only one");
    else if (other < trial->repeat_count)
        checks_add(&trial->checks, "repeats", CHECK_FAIL, "repeats 1 and %d end on different bits",
                   other + 1);
    else
        checks_add(&trial->checks, "repeats", CHECK_PASS, "all %d end on the same bits", trial->repeat_count);
}

static void check_expected(Trial *trial, const BenchFingerprint *fingerprint, const char *list) {
    BenchFingerprint expected;
    bench_fingerprint_find(list, fingerprint->workload, &expected);
    trial->obstacle = expected.workload[0] ? bench_fingerprint_obstacle(fingerprint, &expected)
                                           : "it has no part for this workload";
    if (trial->obstacle)
        checks_add(&trial->checks, "expect", CHECK_NOT_COMPARABLE, "%s", trial->obstacle);
    else
        checks_add(&trial->checks, "expect",
                   expected.checksum == fingerprint->checksum ? CHECK_PASS : CHECK_FAIL,
                   "the checksum is %016" PRIx64 ", and the other run's was %016" PRIx64,
                   fingerprint->checksum, expected.checksum);
}

/* A workload does not pass if the comparison that was asked for could not be made. */
static CheckResult trial_result(const Trial *trial) {
    if (checks_first_failure(&trial->checks))
        return CHECK_FAIL;
    return trial->obstacle ? CHECK_NOT_COMPARABLE : CHECK_PASS;
}

/* Of the repeats' times: from the fastest to the slowest, as a share of the median. */
static double scatter(const Trial *trial) {
    double least = INFINITY, most = 0;
    for (int n = 0; n < trial->repeat_count; n++) {
        least = fmin(least, trial->repeats[n].seconds);
        most = fmax(most, trial->repeats[n].seconds);
    }
    return (most - least) / trial->median->seconds;
}

static void show_trial(const Trial *trial) {
    say("\n");
    for (const Check *check = trial->checks.items; check < trial->checks.items + trial->checks.count; check++)
        say("  %-13s %s: %s\n", check->name, result_marks[check->result], check->detail);
    if (checks_first_failure(&trial->checks))
        return;
    show_phases(trial->median);
    show_speed(trial->median);
    say("Each repeat ");
    for (int n = 0; n < trial->repeat_count; n++)
        say(" %.4g", outcome_speed(&trial->repeats[n]).ms_per_step);
    say(" ms/step\n");
    if (scatter(trial) > MUCH_SCATTER)
        say("Note         the repeats scatter by %.0f%%: something else is using the machine, or the run is "
            "too "
            "short\n",
            100 * scatter(trial));
}

static void compare_ranks(Bench *bench, Trial *trial, const BenchFingerprint *fingerprint) {
    const Comm *comm = bench->job->comm;
    const Check *failure = checks_first_failure(&trial->checks);
    Solo mine = {.seat = bench->job->machine.seat,
                 .fingerprint = *fingerprint,
                 .seconds = INFINITY,
                 .is_shared = comm->crowded || bench->job->machine.ranks_per_device > 1,
                 .suspicion = failure ? SUSPICION_WRONG : SUSPICION_NONE};
    if (failure)
        snprintf(mine.why, sizeof mine.why, "%s failed the %s check: %.200s", trial->workload->name,
                 failure->name, failure->detail);
    for (int n = 0; n < trial->repeat_count; n++)
        mine.seconds = fmin(mine.seconds, trial->repeats[n].seconds);
    mine.ms_per_step = 1e3 * mine.seconds / (double)(trial->steps - trial->warmup);
    trial->solos = allocate(comm->size, sizeof *trial->solos);
    comm_allgather(comm, &mine, sizeof mine, trial->solos);
    suspects_find(trial->workload->name, trial->solos, comm->size, &trial->checks);
    suspects_remember(bench->worst, trial->solos, comm->size);
}

/* An unsound run is the workload's FAIL, and the others still run. Any other error ends the command. */
static bool run_trial(Bench *bench, Trial *trial, Error *error) {
    say("\n---- %s ----\n", trial->workload->name);
    Error failure = {0};
    BenchFingerprint fingerprint = {0};
    if (run_repeats(bench, trial, &failure)) {
        fingerprint = bench_fingerprint_make(trial->workload->name, &trial->repeats[0]);
        bench_fingerprint_format(&fingerprint, trial->fingerprint);
        workload_check_physics(trial->workload, &trial->repeats[0], &trial->checks);
        check_repeats(trial);
        if (bench->request.expect)
            check_expected(trial, &fingerprint, bench->request.expect);
    } else if (failure.status == STATUS_UNSOUND) {
        checks_add(&trial->checks, "soundness", CHECK_FAIL, "%s", failure.message);
    } else {
        *error = failure;
    }
    if (!comm_agree(bench->job->comm, error))
        return false;
    if (bench->request.each)
        compare_ranks(bench, trial, &fingerprint);
    show_trial(trial);
    return true;
}

static void summarise(Bench *bench, Error *verdict) {
    say("\n%-9s %11s %10s %22s  %s\n", "workload", "atoms", "ms/step", "million atom-steps/s", "verdict");
    for (const Trial *trial = bench->trials; trial < bench->trials + bench->trial_count; trial++) {
        const Check *failure = checks_first_failure(&trial->checks);
        say("%-9s %11" PRId64, trial->workload->name, trial->model.atoms);
        if (failure) {
            say(" %10s %22s  FAIL\n", "-", "-");
            bool bits_differ = strcmp(failure->name, "expect") == 0 || strcmp(failure->name, "repeats") == 0;
            error_set(verdict, STATUS_UNSOUND, "%s failed the %s check: %s%s", trial->workload->name,
                      failure->name, failure->detail,
                      bits_differ ? "; `bench --each` on the same nodes names the faulty one" : "");
            continue;
        }
        Speed speed = outcome_speed(trial->median);
        say(" %#10.4g %#22.4g  %s\n", speed.ms_per_step, 1e-6 * speed.atom_steps_per_second,
            result_marks[trial_result(trial)]);
        size_t used = strlen(bench->fingerprints);
        snprintf(bench->fingerprints + used, sizeof bench->fingerprints - used, "%s%s", used ? "," : "",
                 trial->fingerprint);
    }
    if (bench->fingerprints[0])
        say("\nChecksum, for --expect:\n%s\n", bench->fingerprints);
    /* The first error counts, so a failure goes before this. */
    for (const Trial *trial = bench->trials; trial < bench->trials + bench->trial_count; trial++)
        if (trial->obstacle)
            error_set(verdict, STATUS_INPUT, "--expect cannot be compared with %s: %s", trial->workload->name,
                      trial->obstacle);
}

static void report_trial(Json *json, const Trial *trial, int ranks) {
    bool passed = !checks_first_failure(&trial->checks);
    json_open(json, NULL, '{');
    json_string(json, "name", trial->workload->name);
    json_string(json, "verdict", result_names[trial_result(trial)]);
    json_string(json, "checksum", trial->fingerprint[0] ? trial->fingerprint : NULL);
    json_number(json, "reference_potential_per_atom", trial->workload->potential);
    json_open(json, "checks", '{');
    for (const Check *check = trial->checks.items; check < trial->checks.items + trial->checks.count;
         check++) {
        json_open_row(json, check->name, '{');
        json_string(json, "result", result_names[check->result]);
        json_string(json, "detail", check->detail);
        json_close(json, '}');
    }
    json_close(json, '}');
    json_open_row(json, "repeats_ms_per_step", '[');
    for (int n = 0; passed && n < trial->repeat_count; n++)
        json_number(json, NULL, outcome_speed(&trial->repeats[n]).ms_per_step);
    json_close(json, ']');
    json_number(json, "repeats_scatter", passed ? scatter(trial) : NAN);
    if (trial->solos)
        solos_report(json, trial->solos, ranks);
    report_run(json, passed ? trial->median : &trial->repeats[0], passed);
    json_close(json, '}');
}

static bool report_bench(const Bench *bench, Error verdict, Error *error) {
    Json json;
    if (!json_create(&json, bench->job->outputs.paths[OUTPUT_REPORT], error))
        return false;
    json_open(&json, NULL, '{');
    report_verdict(&json, &verdict,
                   result_names[verdict.status == STATUS_INPUT ? CHECK_NOT_COMPARABLE : CHECK_FAIL]);
    json_string(&json, "checksum", bench->fingerprints[0] ? bench->fingerprints : NULL);
    json_string(&json, "scaling", scaling_names[bench->request.scaling]);
    report_job(&json, &bench->job->machine);
    if (bench->request.each)
        suspects_report(&json, bench->worst, bench->job->comm->size);
    json_open(&json, "workloads", '[');
    for (int n = 0; n < bench->trial_count; n++)
        report_trial(&json, &bench->trials[n], bench->job->comm->size);
    json_close(&json, ']');
    json_close(&json, '}');
    return json_commit(&json, bench->job->outputs.paths[OUTPUT_REPORT], error);
}

static void run_trials(Bench *bench, Error *error) {
    job_show_setup(bench->job);
    if (bench->request.each)
        say("Each         rank runs alone; the tables are those of rank 0\n");
    else
        say("Scaling      %s\n", scaling_names[bench->request.scaling]);
    for (int n = 0; n < bench->trial_count; n++)
        if (!run_trial(bench, &bench->trials[n], error))
            return;
    if (bench->request.each)
        suspects_show(bench->worst, bench->job->comm->size, error);
    summarise(bench, error);
    comm_agree(bench->job->comm, error);
    if (bench->job->outputs.paths[OUTPUT_REPORT] && bench->job->comm->rank == 0)
        report_bench(bench, *error, error);
}

bool bench_command(const Comm *comm, int count, char *const *arguments, Error *error) {
    Bench bench = {0};
    if (plan(&bench, comm, count, arguments, error))
        run_trials(&bench, error);
    free(bench.worst);
    for (Trial *trial = bench.trials; trial < bench.trials + bench.trial_count; trial++) {
        for (int n = 0; n < trial->repeat_count; n++)
            outcome_destroy(&trial->repeats[n]);
        free(trial->repeats);
        free(trial->solos);
        model_destroy(&trial->model);
    }
    return job_end(bench.job, error);
}
