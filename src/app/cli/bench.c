/* The command line of `slabmd bench`, and the trials that follow from it. */
#include <stdlib.h>
#include <string.h>

#include "app/bench/bench.h"
#include "app/cli/commands.h"
#include "app/report/terminal.h"
#include "base/memory.h"

enum { MAX_REPEATS = 1000, STEPS_PER_WARMUP_STEP = 5 };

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

static void run_trials(Bench *bench, Error *error) {
    job_show_setup(bench->job);
    if (bench->request.each)
        say("Each         rank runs alone; the tables are those of rank 0\n");
    else
        say("Scaling      %s\n", scaling_names[bench->request.scaling]);
    for (int n = 0; n < bench->trial_count; n++) {
        if (!trial_run(bench, &bench->trials[n], error))
            return;
        show_trial(&bench->trials[n]);
    }
    if (bench->request.each)
        suspects_show(bench->worst, bench->job->comm->size, error);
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
    for (int n = 0; n < bench.trial_count; n++)
        trial_destroy(&bench.trials[n]);
    return job_end(bench.job, error);
}
