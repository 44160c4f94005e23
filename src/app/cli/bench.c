/* The command line of `slabmd bench`, and the trials that follow from it. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "app/bench/bench.h"
#include "app/cli/commands.h"
#include "app/report/terminal.h"
#include "base/memory.h"
#include "base/paths.h"

enum { MAX_REPEATS = 1000, STEPS_PER_WARMUP_STEP = 5, FILE_STEPS_ON_CPU = 250, FILE_STEPS_ON_GPU = 2000 };

_Static_assert((int)MAX_OPERANDS <= MOST_TRIALS, "each operand is a trial");

#define FIELD(name) .offset = offsetof(BenchRequest, name)

// clang-format off
/* Those before --links are about workloads. */
static const Option options[] = {
    {"--atoms", "N", OPTION_INTEGER, FIELD(atoms), "in all, or per rank under weak scaling (default: suits the back end)",
     1, MAX_ATOMS},
    {"--replicate", "AxBxC", OPTION_TRIPLE, FIELD(copies), "tile a system file"},
    {"--scaling", "strong|weak", OPTION_CHOICE, FIELD(scaling), "weak gives each rank a block of the same size, in a box near to a cube or as in --grid"},
    {"--steps", "N", OPTION_INTEGER, FIELD(steps), "of each repeat, warm-up included", 1, MOST_STEPS},
    {"--warmup", "N", OPTION_INTEGER, FIELD(warmup), "steps left out of the timing (default: a fifth)", 0, MOST_STEPS},
    {"--repeats", "N", OPTION_INTEGER, FIELD(repeats), "the median one is reported (default: 3)", 1, MAX_REPEATS},
    {"--burn-in", "SECONDS", OPTION_POSITIVE, FIELD(burn_in), "first repeat the workloads for this long, which must always give the same bits", .most = 1e7},
    {"--expect", "CHECKSUM", OPTION_TEXT, FIELD(expect), "as another run of bench printed it, on any rank count"},
    {"--links", NULL, OPTION_FLAG, FIELD(links), "time the messages between neighbours, and name any link that is slow"},
    {"--each", NULL, OPTION_FLAG, FIELD(each), "every rank runs the workloads alone, and any that is wrong or slow is named"},
    {"--report", "FILE", OPTION_TEXT, FIELD(job.outputs.paths[OUTPUT_REPORT]), "all results in JSON"},
    {"--overwrite", NULL, OPTION_FLAG, FIELD(job.outputs.overwrite), "let the report replace a file of another kind"},
    {0}};
// clang-format on

const Syntax bench_syntax = {
    .name = "bench",
    .summary = "time and check standard workloads, a system file or the links",
    .description = "Times and checks the workloads lj, chain (a polymer melt) and water (with PME): those "
                   "named, or all\n"
                   "three; and eam (copper) or a system file if it is named.\n"
                   "A FAIL gives exit status 3, and an --expect that cannot be compared status 2.",
    .examples = "  mpirun -n 4 slabmd bench\n"
                "  mpirun -n 64 slabmd bench --each --burn-in 3600\n"
                "  mpirun -n 64 slabmd bench --links\n"
                "  mpirun -n 8 slabmd bench protein.h5 --replicate 2x2x2\n"
                "  mpirun -n 8 slabmd bench lj --scaling weak --atoms 256000 --report weak8.json\n"
                "  slabmd bench --report one.json\n"
                "  mpirun -n 8 slabmd bench --expect \"$(jq -r .checksum one.json)\"\n",
    .operand = "[WORKLOAD|SYSTEM.h5...]",
    .most_operands = MAX_OPERANDS,
    .groups = {{"Options", options, 0, 0},
               {"Machine", engine_options, offsetof(BenchRequest, job.engine), 0}}};

/* A fingerprint has room for a short name only, so files are `file`, `fileb`, `filec` and so on. */
static void label_trial(const Bench *bench, Trial *trial) {
    int files_before = 0;
    for (const Trial *other = bench->trials; other < trial; other++)
        files_before += other->path != NULL;
    snprintf(trial->label, sizeof trial->label, "%s", trial->path ? "file" : trial->name);
    if (trial->path && files_before)
        trial->label[4] = (char)('a' + files_before);
}

static bool add_trial(Bench *bench, const char *word, Error *error) {
    const Outputs *outputs = &bench->job->outputs;
    Trial *trial = &bench->trials[bench->trial_count++];
    trial->workload = workload_named(word);
    trial->path = trial->workload ? NULL : word;
    trial->name = path_base_name(word);
    label_trial(bench, trial);
    if (trial->path && !strpbrk(word, "./") && access(word, F_OK) != 0)
        return error_set(
            error, STATUS_INPUT,
            "unknown workload '%.200s': choose from lj, chain, water and eam, or give a system file", word);
    for (const Trial *other = bench->trials; other < trial; other++)
        if (strcmp(other->name, trial->name) == 0)
            return error_set(error, STATUS_INPUT, "the workload %.200s is named twice; --repeats repeats it",
                             trial->name);
    return !trial->path || !outputs->paths[OUTPUT_REPORT] ||
           output_spares(outputs, OUTPUT_REPORT, word, error);
}

/* An option that would silently do nothing is a mistake. */
static bool check_effects(const Bench *bench, const Operands *operands, Error *error) {
    int files = 0;
    for (int n = 0; n < bench->trial_count; n++)
        files += bench->trials[n].path != NULL;
    for (const Option *option = options; option->offset != offsetof(BenchRequest, links); option++) {
        if (!options_have_set(operands, option->offset))
            continue;
        if (bench->trial_count == 0)
            return error_set(error, STATUS_INPUT,
                             "%s needs a workload, and --links runs only those that are named", option->name);
        if (option->offset == offsetof(BenchRequest, atoms) && files == bench->trial_count)
            return error_set(error, STATUS_INPUT,
                             "--atoms does not apply to a system file; --replicate tiles one");
        if (option->offset == offsetof(BenchRequest, copies) && files == 0)
            return error_set(error, STATUS_INPUT,
                             "--replicate needs a system file; --atoms sizes a standard workload");
    }
    return true;
}

static bool size_trial(const Bench *bench, Trial *trial, Error *error) {
    const BenchRequest *request = &bench->request;
    bool on_cpu = strcmp(bench->job->machine.backend, "cpu") == 0;
    WorkloadSize size = {.steps = on_cpu ? FILE_STEPS_ON_CPU : FILE_STEPS_ON_GPU};
    if (trial->workload)
        size = on_cpu ? trial->workload->on_cpu : trial->workload->on_gpu;
    trial->atoms = request->atoms < 0 ? size.atoms : request->atoms;
    trial->steps = request->steps < 0 ? size.steps : request->steps;
    trial->warmup = request->warmup < 0 ? trial->steps / STEPS_PER_WARMUP_STEP : request->warmup;
    if (!check_warmup(trial->warmup, trial->steps, error))
        return false;
    BenchFingerprint expected;
    if (request->expect && !bench_fingerprint_find(request->expect, trial->label, &expected))
        return error_set(error, STATUS_INPUT,
                         "--expect takes the whole checksum that bench printed, such as "
                         "lj-5d41aa-402abc-4b2a76-b9719d911017c592, not '%.200s'",
                         request->expect);
    return true;
}

static bool check_layout(BenchRequest *request, int ranks, Error *error) {
    if (request->links && request->each)
        return error_set(error, STATUS_INPUT, "with --each every rank runs alone, so --links has no meaning");
    if (request->links && ranks == 1)
        return error_set(error, STATUS_INPUT, "--links needs at least two ranks; start it with mpirun");
    if (!request->each)
        return check_grid(&request->job.engine, ranks, error);
    request->job.engine.machine.transport =
        TRANSPORT_STAGED; /* needs no test messages, and will carry none */
    return (request->scaling == SCALING_STRONG && check_grid(&request->job.engine, 1, &(Error){0})) ||
           error_set(error, STATUS_INPUT, "with --each every rank runs alone, so %s has no meaning",
                     request->scaling == SCALING_WEAK ? "--scaling weak" : "--grid");
}

static bool read_command_line(Bench *bench, int ranks, int count, char *const *arguments, Error *error) {
    Operands operands;
    if (!options_parse(&bench_syntax, count, arguments, &bench->request, &operands, error) ||
        !check_layout(&bench->request, ranks, error))
        return false;
    int unnamed = operands.count || bench->request.links ? 0 : USUAL_WORKLOADS;
    for (int n = 0; n < operands.count + unnamed; n++)
        if (!add_trial(bench, operands.count ? operands.words[n] : workloads[n].name, error))
            return false;
    return check_effects(bench, &operands, error);
}

static bool plan(Bench *bench, const Comm *comm, int count, char *const *arguments, Error *error) {
    Job *job = bench->job = &bench->request.job;
    bench->request = (BenchRequest){.atoms = -1,
                                    .steps = -1,
                                    .warmup = -1,
                                    .repeats = 3,
                                    .copies = {1, 1, 1},
                                    .job.engine = engine_defaults};
    read_command_line(bench, comm->size, count, arguments, error);
    if (!job_start(job, comm, error))
        return false;
    if (bench->request.each) {
        bench->alone = comm_alone(comm);
        job->worker = machine_alone(&job->machine, &bench->alone);
        job->machine.transport = "none";
        bench->worst = allocate(comm->size, sizeof *bench->worst);
    }
    for (Trial *trial = bench->trials; trial < bench->trials + bench->trial_count; trial++) {
        size_trial(bench, trial, error);
        if (!comm_agree(comm, error) || !trial_prepare(bench, trial, error))
            return false;
    }
    return true;
}

static void run_trials(Bench *bench, Error *error) {
    job_show_setup(bench->job);
    if (bench->request.each)
        say("Each         rank runs alone; the tables are those of rank 0\n");
    else if (bench->trial_count)
        say("Scaling      %s\n", scaling_names[bench->request.scaling]);
    if (bench->request.links)
        links_measure(&bench->links, &bench->job->machine, bench->job->engine.simulation.grid);
    for (int n = 0; n < bench->trial_count; n++) {
        if (!trial_run(bench, &bench->trials[n], error))
            return;
        show_trial(&bench->trials[n]);
    }
    if (bench->request.links)
        links_show(&bench->links, error);
    if (bench->request.each)
        suspects_show(bench->worst, bench->job->comm->size, error);
    if (bench->trial_count)
        show_summary(bench, error);
    comm_agree(bench->job->comm, error);
    if (bench->job->outputs.paths[OUTPUT_REPORT] && bench->job->comm->rank == 0)
        report_bench(bench, *error, error);
}

bool bench_command(const Comm *comm, int count, char *const *arguments, Error *error) {
    Bench bench = {0};
    if (plan(&bench, comm, count, arguments, error))
        run_trials(&bench, error);
    free(bench.worst);
    links_destroy(&bench.links);
    for (int n = 0; n < bench.trial_count; n++)
        trial_destroy(&bench.trials[n]);
    return job_end(bench.job, error);
}
