#include "app/cli/run.h"

#include <string.h>

#include "app/cli/commands.h"
#include "app/run/study_run.h"
#include "model/tiling.h"

#define FIELD(name) .offset = offsetof(RunRequest, options.name)
#define JOB(name) .offset = offsetof(RunRequest, job.name)
#define PATH(kind) JOB(outputs.paths[OUTPUT_##kind])
#define SETTINGS offsetof(RunRequest, options.overrides.changes.values)

// clang-format off
static const Option physics_options[] = {
    {"--stage", "NAME", OPTION_TEXT, FIELD(stage), "run only this stage of a study; its number will do"},
    {"--friction", "RATE", OPTION_REAL, FIELD(overrides.friction), "Langevin friction of all atom types", 0, 1e12},
    {"--strain-rate", "RATE", OPTION_REAL, FIELD(overrides.strain_rate),
     "lengthen x by this share of its first length in each unit of time", -1e12, 1e12},
    {"--new-velocities", NULL, OPTION_FLAG, FIELD(overrides.new_velocities), "draw them at the temperature, even if the file has some"},
    {"--replicate", "AxBxC", OPTION_TRIPLE, FIELD(overrides.copies), "tile the system"},
    {"--ewald-tolerance", "X", OPTION_REAL, FIELD(overrides.ewald_tolerance),
     "choose PME's splitting, grid and order; lower is more exact", 1e-6, 0.1},
    {0}};

static const Option file_options[] = {
    {"--trajectory", "FILE|none", OPTION_TEXT, PATH(TRAJECTORY), "frames in H5MD; name it *.h5md"},
    {"--trajectory-atoms", "NAME|A-B,C-D", OPTION_TEXT, FIELD(trajectory_atoms), "only this group, or these rows, counted from 0"},
    {"--fields", "FILE", OPTION_TEXT, PATH(FIELDS), "densities, potential and electric field on a grid"},
    {"--fields-every", "N", OPTION_INTEGER, FIELD(fields_every),
     "at the first step and each multiple of N (default: last step only)", 1, MOST_STEPS},
    {"--fields-average", "N", OPTION_INTEGER, FIELD(fields_average),
     "a frame is the mean of every Nth step since the frame before", 1, MOST_STEPS},
    {"--log", "FILE|none", OPTION_TEXT, PATH(LOG), "the energy table as it grows, in CSV"},
    {"--append", NULL, OPTION_FLAG, JOB(outputs.append), "continue trajectory, fields and log from their own checkpoint"},
    {"--overwrite", NULL, OPTION_FLAG, JOB(outputs.overwrite), "replace them, another run's or a later checkpoint, or a file of another kind"},
    {"--checkpoint", "FILE|none", OPTION_TEXT, PATH(CHECKPOINT), "the exact state, as the run goes and at its end; run it to continue"},
    {"--checkpoint-time", "SECONDS", OPTION_POSITIVE, FIELD(checkpoint_time), "the longest time between two checkpoints (default: 900)", .most = 1e9},
    {"--report", "FILE", OPTION_TEXT, PATH(REPORT), "verdict, checksum, energies and timings in JSON"},
    {"--trace", "FILE", OPTION_TEXT, PATH(TRACE), "each rank's timeline, for Perfetto"},
    {0}};

static const Option watching_options[] = {
    {"--energy-every", "N", OPTION_INTEGER, FIELD(energy_every), "steps between rows of energies (default: about ten rows)",
     1, MOST_STEPS},
    {"--warmup", "N", OPTION_INTEGER, FIELD(warmup), "leave the first N of the steps out of the timing", 0, MOST_STEPS},
    {"--max-time", "SECONDS", OPTION_POSITIVE, FIELD(max_time), "stop cleanly after this long, as on SIGUSR1",
     .most = 1e9},
    {"--progress", "auto|line|log|off", OPTION_CHOICE, FIELD(progress), "one redrawn line, or plain lines for a log"},
    {"--quiet", NULL, OPTION_FLAG, FIELD(quiet), "print only errors, the speed, the checksum and the verdict"},
    {"--explain", NULL, OPTION_FLAG, JOB(engine.explain), "narrate the messages of a rebuild step and an ordinary one"},
    {0}};
// clang-format on

const Syntax run_syntax = {
    .name = "run",
    .summary = "simulate a system file or continue a checkpoint",
    .description =
        "Simulates a system file, or continues a checkpoint. Options override the file's settings, and are\n"
        "in its units. The word \"run\" may be left out, and so may mpirun.\n"
        "A file with stages runs all that are left, and --steps is then the most that each takes.\n"
        "Frames and energies that the file asks for go to new files named after it. So does the state, if "
        "the\n"
        "run is stopped or lasts a minute.",
    .examples = "  mpirun -n 4 slabmd input/lj.h5 --steps 2000 --report lj.json\n"
                "  slabmd input/water.h5 --thermostat bussi --temperature 300 --trajectory water.h5md\n"
                "  slabmd input/lj.h5 --max-time 3500 --checkpoint state.h5 --trajectory lj.h5md\n"
                "  slabmd state.h5 --checkpoint state.h5 --trajectory lj.h5md --append\n",
    .operand = "SYSTEM.h5",
    .least_operands = 1,
    .most_operands = 1,
    .groups = {{"Physics", settings_table, SETTINGS, SETTINGS_PHYSICS},
               {NULL, physics_options, 0, 0},
               {"Constant pressure", settings_table, SETTINGS, SETTINGS_BAROSTAT},
               {"Files", file_options, 0, 0},
               {"Intervals (these override the file's, and alone give a file named after it)", settings_table,
                SETTINGS, SETTINGS_OUTPUT},
               {"Watching and stopping", watching_options, 0, 0},
               {"Machine (none of these changes the physics)", engine_options,
                offsetof(RunRequest, job.engine), 0}}};

/* An option that would silently do nothing is a mistake. */
static bool check_needs(const RunOptions *options, const Job *job, Error *error) {
    if ((options->fields_average || options->fields_every) && !job->outputs.paths[OUTPUT_FIELDS])
        return error_set(error, STATUS_INPUT, "%s needs --fields FILE",
                         options->fields_average ? "--fields-average" : "--fields-every");
    if (options->fields_average > 0 && options->fields_every % options->fields_average != 0)
        return error_set(error, STATUS_INPUT, "--fields-every must be a multiple of --fields-average");
    if (options->quiet && job->engine.explain)
        return error_set(error, STATUS_INPUT, "--quiet and --explain contradict each other; give one");
    if (job->outputs.append && job->outputs.overwrite)
        return error_set(error, STATUS_INPUT, "--append and --overwrite contradict each other; give one");
    return true;
}

static void note_if_declined(RunRequest *request, OutputKind kind) {
    const char **path = &request->job.outputs.paths[kind];
    if (*path && strcmp(*path, "none") == 0) {
        *path = NULL;
        request->options.declined |= 1U << kind;
    }
}

bool run_request_parse(RunRequest *request, int count, char *const *arguments, Error *error) {
    *request = (RunRequest){.job.engine = engine_defaults,
                            .options = {.overrides = NO_OVERRIDES, .checkpoint_time = -1, .max_time = -1}};
    Job *job = &request->job;
    Overrides *overrides = &request->options.overrides;
    Operands operands;
    if (!options_parse(&run_syntax, count, arguments, request, &operands, error))
        return false;
    for (int row = 0; settings_table[row].name; row++)
        if (options_have_set(&operands, SETTINGS + settings_table[row].offset))
            overrides->changes.rows |= UINT64_C(1) << row;
    note_if_declined(request, OUTPUT_CHECKPOINT);
    note_if_declined(request, OUTPUT_TRAJECTORY);
    note_if_declined(request, OUTPUT_LOG);
    job->outputs.input = operands.words[0];
    job->outputs.may_renew_input = tiling_is_trivial(overrides->copies);
    job->engine.simulation.trace = job->outputs.paths[OUTPUT_TRACE] != NULL;
    return check_needs(&request->options, job, error);
}

static void run_input(Job *job, RunOptions *options, Error *error) {
    Study study;
    if (study_load(&study, job->comm, job->outputs.input, options->overrides.copies, error)) {
        if (study.stages->model.stage.number > 0 || options->stage)
            run_study(job, options, &study, error);
        else
            run_dynamics(job, options, &study.stages->model, &study.share, NULL, error);
    }
    study_destroy(&study);
}

bool run_command(const Comm *comm, int count, char *const *arguments, Error *error) {
    RunRequest request;
    if (run_request_parse(&request, count, arguments, error))
        check_grid(&request.job.engine, comm->size, error);
    if (job_start(&request.job, comm, error))
        run_input(&request.job, &request.options, error);
    return job_end(&request.job, error);
}
