#include "app/run_request.h"

#include "app/commands.h"

enum { DEFAULT_FRAME_INTERVAL = 100, DEFAULT_TABLE_ROWS = 10 };

const char *const path_options[PATH_COUNT] = {"--trajectory", "--fields", "--checkpoint",
                                              "--report",     "--trace",  "--log"};

#define FIELD(name) .offset = offsetof(RunRequest, name)

// clang-format off
static const Option physics_options[] = {
    {"--friction", "RATE", OPTION_REAL, FIELD(overrides.friction), "Langevin friction of all atom types", 0, 1e12},
    {"--new-velocities", NULL, OPTION_FLAG, FIELD(overrides.new_velocities), "draw them at the temperature, even if the file has some"},
    {"--replicate", "AxBxC", OPTION_TRIPLE, FIELD(overrides.copies), "tile the system"},
    {"--ewald-tolerance", "X", OPTION_REAL, FIELD(overrides.ewald_tolerance),
     "choose PME's splitting, grid and order; lower is more exact", 1e-6, 0.1},
    {0}};

static const Option file_options[] = {
    {"--trajectory", "FILE", OPTION_TEXT, FIELD(paths[FOR_TRAJECTORY]), "frames in H5MD; name it *.h5md"},
    {"--trajectory-atoms", "A-B,C-D", OPTION_TEXT, FIELD(trajectory_atoms), "only these rows, counted from 0"},
    {"--fields", "FILE", OPTION_TEXT, FIELD(paths[FOR_FIELDS]), "densities, potential and electric field on a grid"},
    {"--fields-every", "N", OPTION_INTEGER, FIELD(fields_every),
     "at the first step and each multiple of N (default: last step only)", 1, MOST_STEPS},
    {"--fields-average", "N", OPTION_INTEGER, FIELD(fields_average),
     "a frame is the mean of every Nth step since the frame before", 1, MOST_STEPS},
    {"--log", "FILE", OPTION_TEXT, FIELD(paths[FOR_LOG]), "the energy table as it grows, in CSV"},
    {"--append", NULL, OPTION_FLAG, FIELD(append), "continue trajectory, fields and log from their own checkpoint"},
    {"--overwrite", NULL, OPTION_FLAG, FIELD(overwrite), "replace them, a later or foreign checkpoint, or a file of another kind"},
    {"--checkpoint", "FILE", OPTION_TEXT, FIELD(paths[FOR_CHECKPOINT]), "the exact state at the end; run it to continue"},
    {"--report", "FILE", OPTION_TEXT, FIELD(paths[FOR_REPORT]), "verdict, checksum, energies and timings in JSON"},
    {"--trace", "FILE", OPTION_TEXT, FIELD(paths[FOR_TRACE]), "each rank's timeline, for Perfetto"},
    {0}};

static const Option watching_options[] = {
    {"--energy-every", "N", OPTION_INTEGER, FIELD(energy_every), "steps between rows of energies (default: about ten rows)",
     1, MOST_STEPS},
    {"--warmup", "N", OPTION_INTEGER, FIELD(warmup), "leave the first N of the steps out of the timing", 0, MOST_STEPS},
    {"--max-time", "SECONDS", OPTION_POSITIVE, FIELD(max_time), "stop cleanly after this long, as on SIGUSR1",
     .most = 1e9},
    {"--progress", "auto|line|log|off", OPTION_CHOICE, FIELD(progress), "one redrawn line, or plain lines for a log"},
    {"--quiet", NULL, OPTION_FLAG, FIELD(quiet), "print only errors, the speed, the checksum and the verdict"},
    {"--explain", NULL, OPTION_FLAG, FIELD(engine.explain), "narrate the messages of a rebuild step and an ordinary one"},
    {0}};
// clang-format on

const Syntax run_syntax = {
    .name = "run",
    .summary = "simulate a system file or continue a checkpoint",
    .description =
        "Simulates a system file, or continues a checkpoint. Options override the file's settings, and are\n"
        "in its units. The word \"run\" may be left out, and so may mpirun.",
    .examples = "  mpirun -n 4 slabmd input/lj.h5 --steps 2000 --report lj.json\n"
                "  slabmd input/water.h5 --thermostat bussi --temperature 300 --trajectory water.h5md\n"
                "  slabmd input/lj.h5 --max-time 3500 --checkpoint state.h5 --trajectory lj.h5md\n"
                "  slabmd state.h5 --checkpoint state.h5 --trajectory lj.h5md --append\n",
    .operand = "SYSTEM.h5",
    .least_operands = 1,
    .most_operands = 1,
    .groups = {
        {"Physics", settings_table, offsetof(RunRequest, overrides.changes.values), SETTINGS_PHYSICS},
        {NULL, physics_options, 0, 0},
        {"Constant pressure", settings_table, offsetof(RunRequest, overrides.changes.values),
         SETTINGS_BAROSTAT},
        {"Files", file_options, 0, 0},
        {NULL, settings_table, offsetof(RunRequest, overrides.changes.values), SETTINGS_OUTPUT},
        {"Watching and stopping", watching_options, 0, 0},
        {"Machine (none of these changes the physics)", engine_options, offsetof(RunRequest, engine), 0}}};

/* An option that would silently do nothing is a mistake. */
static bool check_needs(const RunRequest *request, Error *error) {
    const struct {
        bool given;
        const char *option;
        PathUse needs;
    } rules[] = {{request->overrides.changes.values.outputs.trajectory_every > 0, "--trajectory-every",
                  FOR_TRAJECTORY},
                 {request->overrides.changes.values.outputs.write != 0, "--write", FOR_TRAJECTORY},
                 {request->trajectory_atoms != NULL, "--trajectory-atoms", FOR_TRAJECTORY},
                 {request->fields_average > 0, "--fields-average", FOR_FIELDS},
                 {request->fields_every > 0, "--fields-every", FOR_FIELDS},
                 {request->overrides.changes.values.outputs.checkpoint_every > 0, "--checkpoint-every",
                  FOR_CHECKPOINT}};
    for (size_t n = 0; n < sizeof rules / sizeof *rules; n++)
        if (rules[n].given && !request->paths[rules[n].needs])
            return error_set(error, STATUS_INPUT, "%s needs %s FILE", rules[n].option,
                             path_options[rules[n].needs]);
    if (request->fields_average > 0 && request->fields_every % request->fields_average != 0)
        return error_set(error, STATUS_INPUT, "--fields-every must be a multiple of --fields-average");
    if (request->quiet && request->engine.explain)
        return error_set(error, STATUS_INPUT, "--quiet and --explain contradict each other; give one");
    if (request->append && request->overwrite)
        return error_set(error, STATUS_INPUT, "--append and --overwrite contradict each other; give one");
    return true;
}

bool run_request_parse(RunRequest *request, int count, char *const *arguments, Error *error) {
    *request = (RunRequest){.overrides = {.friction = -1, .ewald_tolerance = -1, .copies = {1, 1, 1}},
                            .max_time = -1,
                            .engine = engine_defaults};
    Operands operands;
    if (!options_parse(&run_syntax, count, arguments, request, &operands, error))
        return false;
    for (int row = 0; settings_table[row].name; row++)
        if (options_have_set(&operands,
                             offsetof(RunRequest, overrides.changes.values) + settings_table[row].offset))
            request->overrides.changes.rows |= UINT64_C(1) << row;
    request->input = operands.words[0];
    request->engine.simulation.trace = request->paths[FOR_TRACE] != NULL;
    return check_needs(request, error);
}

/* The least of 1, 2, 5, 10, 20, ... that gives no more than the default number of rows. */
static int64_t table_interval(int64_t steps) {
    static const int leading[] = {1, 2, 5};
    for (int64_t power = 1;; power *= 10)
        for (int n = 0; n < 3; n++)
            if (leading[n] * power * DEFAULT_TABLE_ROWS >= steps)
                return leading[n] * power;
}

bool run_request_apply(RunRequest *request, Model *model, Error *error) {
    if (!overrides_apply(&request->overrides, request->input, model, error) ||
        !check_warmup(request->warmup, model_last_step(model) - model->step, error))
        return false;
    if (model->box.is_flat && request->paths[FOR_FIELDS])
        return error_set(error, STATUS_INPUT, "--fields needs three dimensions, and %s has two",
                         request->input);
    OutputSettings *outputs = &model->settings.outputs;
    if (!request->paths[FOR_TRAJECTORY])
        outputs->trajectory_every = 0;
    else if (!outputs->trajectory_every)
        outputs->trajectory_every = DEFAULT_FRAME_INTERVAL;
    if (!outputs->write)
        outputs->write = WRITE_POSITION;
    if (!request->energy_every)
        request->energy_every = table_interval(model->settings.steps);
    return !request->trajectory_atoms || selection_parse(&request->selection, "--trajectory-atoms",
                                                         request->trajectory_atoms, model->atoms, error);
}
