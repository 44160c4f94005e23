#include "app/run_request.h"

#include <inttypes.h>

#include "app/commands.h"
#include "io/trajectory.h"
#include "model/tiling.h"

enum { DEFAULT_FRAME_INTERVAL = 100, DEFAULT_TABLE_ROWS = 10 };
enum { CHOICE_ON }; /* of "on|off" */

const char *const path_options[PATH_COUNT] = {"--trajectory", "--fields", "--checkpoint",
                                              "--report",     "--trace",  "--log"};

#define FIELD(name) .offset = offsetof(RunRequest, name)

// clang-format off
static const Option physics_options[] = {
    {"--steps", "N", OPTION_INTEGER, FIELD(steps), "steps to take from the file's state; 0 only evaluates it",
     0, MOST_STEPS},
    {"--dt", "TIME", OPTION_POSITIVE, FIELD(dt), "the time step", .most = 1e6},
    {"--thermostat", "none|langevin|bussi", OPTION_CHOICE, FIELD(thermostat), "none conserves energy"},
    {"--temperature", "T", OPTION_REAL, FIELD(temperature), "of the thermostat, and of velocities that are drawn",
     0, 1e12},
    {"--final-temperature", "T", OPTION_REAL, FIELD(final_temperature),
     "the thermostat goes linearly to T over the run's steps", 0, 1e12},
    {"--friction", "RATE", OPTION_REAL, FIELD(friction), "Langevin friction of all atom types", 0, 1e12},
    {"--coupling-time", "TIME", OPTION_POSITIVE, FIELD(coupling_time), "of the Bussi thermostat", .most = 1e12},
    {"--seed", "N", OPTION_SEED, FIELD(seed), "of all random numbers"},
    {"--new-velocities", NULL, OPTION_FLAG, FIELD(new_velocities), "draw them at the temperature, even if the file has some"},
    {"--remove-drift", "on|off", OPTION_CHOICE, FIELD(remove_drift), "keep the centre of mass at rest"},
    {"--restraint-scale", "X", OPTION_REAL, FIELD(restraint_scale), "multiply the file's position restraints; 0 releases them",
     0, MOST_RESTRAINT_SCALE},
    {"--replicate", "AxBxC", OPTION_TRIPLE, FIELD(copies), "tile the system"},
    {"--ewald-tolerance", "X", OPTION_REAL, FIELD(ewald_tolerance),
     "choose PME's splitting, grid and order; lower is more exact", 1e-6, 0.1},
    {0}};

static const Option file_options[] = {
    {"--trajectory", "FILE", OPTION_TEXT, FIELD(paths[FOR_TRAJECTORY]), "frames in H5MD; name it *.h5md"},
    {"--trajectory-every", "N", OPTION_INTEGER, FIELD(trajectory_every),
     "a frame at the first step and at each multiple of N (default: 100)", 1, MOST_STEPS},
    {"--write", WRITE_WORDS, OPTION_SET, FIELD(elements), "what a frame holds (default: position)"},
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
    {"--checkpoint-every", "N", OPTION_INTEGER, FIELD(checkpoint_every), "and at each multiple of N", 1, MOST_STEPS},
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
        {"Physics", physics_options, 0},
        {"Constant pressure", barostat_options, offsetof(RunRequest, barostat)},
        {"Files", file_options, 0},
        {"Watching and stopping", watching_options, 0},
        {"Machine (none of these changes the physics)", engine_options, offsetof(RunRequest, engine)}}};

/* An option that would silently do nothing is a mistake. */
static bool check_needs(const RunRequest *request, Error *error) {
    const struct {
        bool given;
        const char *option;
        PathUse needs;
    } rules[] = {{request->trajectory_every > 0, "--trajectory-every", FOR_TRAJECTORY},
                 {request->elements != 0, "--write", FOR_TRAJECTORY},
                 {request->trajectory_atoms != NULL, "--trajectory-atoms", FOR_TRAJECTORY},
                 {request->fields_average > 0, "--fields-average", FOR_FIELDS},
                 {request->fields_every > 0, "--fields-every", FOR_FIELDS},
                 {request->checkpoint_every > 0, "--checkpoint-every", FOR_CHECKPOINT}};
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
    *request = (RunRequest){
        .steps = -1, .thermostat = -1, .remove_drift = -1, .copies = {1, 1, 1}, .engine = engine_defaults};
    request->dt = request->temperature = request->friction = request->coupling_time = -1;
    request->final_temperature = request->ewald_tolerance = request->max_time = -1;
    request->restraint_scale = -1;
    request->barostat = barostat_unasked;
    Operands operands;
    if (!options_parse(&run_syntax, count, arguments, request, &operands, error) ||
        !check_needs(request, error))
        return false;
    request->input = operands.words[0];
    request->engine.simulation.trace = request->paths[FOR_TRACE] != NULL;
    if (request->paths[FOR_TRAJECTORY] && !request->trajectory_every)
        request->trajectory_every = DEFAULT_FRAME_INTERVAL;
    if (!request->elements)
        request->elements = WRITE_POSITION;
    return true;
}

/* Repeating what the file holds is harmless, and is what a job does with its own checkpoint. */
static bool check_effects(const RunRequest *request, const Settings *stored, const Model *model,
                          Error *error) {
    const Settings *settings = &model->settings;
    bool heats = settings->thermostat != THERMOSTAT_NONE || !model->has_velocities ||
                 settings->barostat.kind != BAROSTAT_NONE;
    if (request->temperature >= 0 && request->temperature != stored->temperature && !heats)
        return error_set(
            error, STATUS_INPUT,
            "--temperature would change nothing: %s has velocities, and there is no thermostat; add "
            "--new-velocities or --thermostat",
            request->input);
    if (settings->seed != stored->seed &&
        !(heats && fmax(settings->temperature, settings->final_temperature) > 0) && !model->is_replicated)
        return error_set(error, STATUS_INPUT,
                         "--seed would change nothing: this run of %s draws no random numbers; add "
                         "--new-velocities or --thermostat, at a temperature above 0",
                         request->input);
    if (request->ewald_tolerance >= 0 && model->coulomb.method != COULOMB_PME)
        return error_set(error, STATUS_INPUT, "--ewald-tolerance would change nothing: %s does not use PME",
                         request->input);
    return true;
}

/* A ramp that is under way goes on, unless the options ask for something else than it. */
static void apply_temperatures(const RunRequest *request, int64_t step, Settings *settings) {
    const Ramp stored = thermostat_ramp(settings);
    double from = request->temperature, to = request->final_temperature;
    bool is_asked = from >= 0 || to >= 0, heats = settings->thermostat != THERMOSTAT_NONE;
    bool is_repeated = (from < 0 || from == stored.from) && (to < 0 || to == stored.to) &&
                       (step < stored.first_step + stored.steps || settings->steps == 0);
    if (heats && stored.steps > 0 && (!is_asked || is_repeated))
        return;
    if (to < 0 && stored.steps == 0) /* the file's ramp, if it has one, has yet to begin */
        to = stored.to;
    settings->temperature = from >= 0 ? from : ramp_at(stored, step);
    settings->final_temperature = heats && to != settings->temperature ? to : -1;
    settings->ramp_first_step = step;
    settings->ramp_steps = settings->steps;
}

static bool apply_thermostat(const RunRequest *request, Model *model, Error *error) {
    Settings *settings = &model->settings;
    const Settings stored = *settings;
    if (request->thermostat >= 0)
        settings->thermostat = request->thermostat;
    if (request->remove_drift >= 0)
        settings->remove_drift = request->remove_drift == CHOICE_ON;
    if (settings->thermostat != stored.thermostat || settings->remove_drift != stored.remove_drift)
        model->has_history = false;
    if (request->new_velocities)
        model->has_velocities = false;
    apply_temperatures(request, model->step, settings);
    if (request->coupling_time >= 0)
        settings->coupling_time = request->coupling_time;
    for (int type = 0; request->friction >= 0 && type < model->type_count; type++)
        model->types[type].friction = request->friction;
    if (request->seed.given)
        settings->seed = request->seed.value;

    const char *name = thermostat_names[settings->thermostat];
    if (settings->thermostat != THERMOSTAT_NONE && settings->temperature < 0)
        return error_set(error, STATUS_INPUT, "the %s thermostat needs --temperature: %s stores none", name,
                         request->input);
    if (request->final_temperature >= 0 && settings->thermostat == THERMOSTAT_NONE)
        return error_set(error, STATUS_INPUT, "--final-temperature needs --thermostat langevin or bussi");
    if (request->friction >= 0 && settings->thermostat != THERMOSTAT_LANGEVIN)
        return error_set(error, STATUS_INPUT, "--friction needs --thermostat langevin, not %s", name);
    if (request->coupling_time >= 0 && settings->thermostat != THERMOSTAT_BUSSI)
        return error_set(error, STATUS_INPUT, "--coupling-time needs --thermostat bussi, not %s", name);
    if (request->new_velocities && settings->temperature < 0)
        return error_set(error, STATUS_INPUT, "--new-velocities needs --temperature: %s stores none",
                         request->input);
    return barostat_request_apply(&request->barostat, request->input, model, error) &&
           check_effects(request, &stored, model, error);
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
    Settings *settings = &model->settings;
    if (request->steps >= 0)
        settings->steps = request->steps;
    model->is_replicated = !tiling_is_trivial(request->copies);
    if (request->dt >= 0)
        settings->dt = request->dt;
    if ((double)model->step + (double)settings->steps > MOST_STEPS)
        return error_set(error, STATUS_INPUT, "%" PRId64 " steps from step %" PRId64 " pass the limit of %g",
                         settings->steps, model->step, MOST_STEPS);
    if (!check_warmup(request->warmup, settings->steps, error))
        return false;
    if (model->box.is_flat && request->paths[FOR_FIELDS])
        return error_set(error, STATUS_INPUT, "--fields needs three dimensions, and %s has two",
                         request->input);
    if (request->trajectory_atoms && !selection_parse(&request->selection, "--trajectory-atoms",
                                                      request->trajectory_atoms, model->atoms, error))
        return false;
    if (!request->energy_every)
        request->energy_every = table_interval(settings->steps);
    Coulomb *coulomb = &model->coulomb;
    /* A job that repeats the option on its own checkpoint keeps the grid that the barostat has left. */
    if (request->ewald_tolerance >= 0 &&
        !(coulomb->spacing > 0 && request->ewald_tolerance == coulomb->tolerance)) {
        coulomb->tolerance = request->ewald_tolerance;
        coulomb->alpha = coulomb->spacing = 0;
        coulomb->grid[0] = coulomb->grid[1] = coulomb->grid[2] = coulomb->order = 0;
    }
    return apply_thermostat(request, model, error) &&
           scale_restraints(request->restraint_scale, request->input, model, error) &&
           settle_pme_grid(model, error);
}
