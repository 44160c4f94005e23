#include "model/settings.h"

#include <string.h>

#include "base/hash.h"
#include "base/words.h"
#include "model/restraints.h"

_Static_assert(sizeof(Thermostat) == sizeof(int) && sizeof(BarostatKind) == sizeof(int),
               "OPTION_CHOICE stores an int");

#define FIELD(name) .offset = offsetof(Settings, name)
#define FROM(low) .least = (low), .most = LARGEST_NUMBER
#define ABOVE_ZERO FROM(1 / LARGEST_NUMBER)
#define STEPS_FROM(low) .least = (low), .most = MOST_STEPS

// clang-format off
const Option settings_table[] = {
    {"--steps", "N", OPTION_INTEGER, FIELD(steps), "steps to take from the file's state; 0 only evaluates it", STEPS_FROM(0)},
    {"--dt", "TIME", OPTION_POSITIVE, FIELD(dt), "the time step", ABOVE_ZERO},
    {"--thermostat", "none|langevin|bussi", OPTION_CHOICE, FIELD(thermostat), "none conserves energy"},
    {"--temperature", "T", OPTION_REAL, FIELD(temperature), "of the thermostat, and of velocities that are drawn", FROM(0)},
    {"--final-temperature", "T", OPTION_REAL, FIELD(final_temperature),
     "the thermostat goes linearly to T over the run's steps", FROM(0)},
    {"--ramp-first-step", "N", OPTION_INTEGER, FIELD(ramp_first_step), STEPS_FROM(1), SETTINGS_FILE_ONLY},
    {"--ramp-steps", "N", OPTION_INTEGER, FIELD(ramp_steps), STEPS_FROM(1), SETTINGS_FILE_ONLY},
    {"--coupling-time", "TIME", OPTION_POSITIVE, FIELD(coupling_time), "of the Bussi thermostat", ABOVE_ZERO},
    {"--seed", "N", OPTION_SEED, FIELD(seed), "of all random numbers"},
    {"--remove-drift", "on|off", OPTION_SWITCH, FIELD(remove_drift), "keep the centre of mass at rest"},
    {"--restraint-scale", "X", OPTION_REAL, FIELD(restraint_scale),
     "multiply the file's position restraints; 0 releases them", 0, MOST_RESTRAINT_SCALE},

    {"--barostat", "none|isotropic|semiisotropic|anisotropic", OPTION_CHOICE, FIELD(barostat.kind),
     "scale all axes alike; x with y, and z apart; or each alone", .section = SETTINGS_BAROSTAT},
    {"--pressure", "P", OPTION_BY_AXIS, FIELD(barostat.pressure), "that it holds (default: 1)",
     FROM(-LARGEST_NUMBER), SETTINGS_BAROSTAT},
    {"--barostat-time", "TIME", OPTION_POSITIVE, FIELD(barostat.time), "its time constant (default: 2500 steps)",
     ABOVE_ZERO, SETTINGS_BAROSTAT},
    {"--compressibility", "K", OPTION_BY_AXIS, FIELD(barostat.compressibility),
     "not needed: the barostat finds the stiffness itself", ABOVE_ZERO, SETTINGS_BAROSTAT},

    {"--trajectory-every", "N", OPTION_INTEGER, FIELD(outputs.trajectory_every),
     "a frame at the first step and at each multiple of N (default: 100)", STEPS_FROM(1), SETTINGS_OUTPUT},
    {"--trajectory-precision", "LENGTH", OPTION_REAL, FIELD(outputs.trajectory_precision),
     "round the frames' positions to this, and compress them; 0 does not", 0, 1e6, SETTINGS_OUTPUT},
    {"--write", "position,velocity,force", OPTION_SET, FIELD(outputs.write), "what a frame holds (default: position)",
     .section = SETTINGS_OUTPUT},
    {"--log-every", "N", OPTION_INTEGER, FIELD(outputs.log_every), "steps between the log's rows (default: as on the terminal)",
     STEPS_FROM(1), SETTINGS_OUTPUT},
    {"--checkpoint-every", "N", OPTION_INTEGER, FIELD(outputs.checkpoint_every), "a checkpoint at each multiple of N",
     STEPS_FROM(1), SETTINGS_OUTPUT},
    {0}};
// clang-format on

_Static_assert(sizeof settings_table / sizeof *settings_table <= MAX_SETTINGS, "too many settings");

Settings settings_default(bool has_reduced_units) {
    Settings settings = {.steps = 1000,
                         .temperature = -1,
                         .final_temperature = -1,
                         .coupling_time = has_reduced_units ? 0.5 : 0.1,
                         .seed = 1,
                         .restraint_scale = 1,
                         .barostat.pressure = {1, 1, 1}};
    for (int axis = 0; axis < 3; axis++) /* a liquid's, though all that counts is that it is not 0 */
        settings.barostat.compressibility[axis] = has_reduced_units ? 0.1 : 4.5e-5;
    return settings;
}

/* ---- Working from the table ---- */

void setting_key(const Option *setting, char key[SETTING_KEY_SIZE]) {
    const char *name = setting->name + strlen("--");
    int length = 0;
    for (; name[length] && length < SETTING_KEY_SIZE - 1; length++)
        key[length] = name[length] == '-' ? '_' : name[length];
    key[length] = '\0';
}

size_t setting_size(const Option *setting) {
    static const size_t sizes[OPTION_TRIPLE + 1] = {
        [OPTION_SWITCH] = sizeof(bool),       [OPTION_INTEGER] = sizeof(int64_t),
        [OPTION_REAL] = sizeof(double),       [OPTION_POSITIVE] = sizeof(double),
        [OPTION_BY_AXIS] = sizeof(double[3]), [OPTION_SEED] = sizeof(uint64_t),
        [OPTION_CHOICE] = sizeof(int),        [OPTION_SET] = sizeof(unsigned)};
    return sizes[setting->type];
}

void setting_words(const Option *setting, const void *field, char words[SETTING_WORDS_SIZE]) {
    unsigned set = setting->type == OPTION_SET ? *(const unsigned *)field : 1U << *(const int *)field;
    words_write_set(setting->value, set, words, SETTING_WORDS_SIZE);
}

bool setting_is_set(const Option *setting, const Settings *settings) {
    const void *field = setting_field(setting, settings);
    switch (setting->type) {
    case OPTION_INTEGER:
        return (double)*(const int64_t *)field >= setting->least;
    case OPTION_REAL:
    case OPTION_POSITIVE:
        return *(const double *)field >= setting->least;
    case OPTION_SET:
        return *(const unsigned *)field != 0;
    default:
        return true;
    }
}

uint64_t settings_hash(uint64_t hash, const Settings *settings) {
    for (const Option *setting = settings_table; setting->name; setting++)
        if (setting->section != SETTINGS_OUTPUT && setting->offset != offsetof(Settings, steps) &&
            setting_is_set(setting, settings))
            hash = hash_bytes(hash_text(hash, setting->name), setting_field(setting, settings),
                              setting_size(setting));
    return hash;
}

void settings_change(Settings *settings, const SettingChanges *changes) {
    for (const Option *setting = settings_table; setting->name; setting++)
        if (changes_include(changes, setting->offset))
            memcpy(setting_field(setting, settings), setting_field(setting, &changes->values),
                   setting_size(setting));
}

bool changes_include(const SettingChanges *changes, size_t offset) {
    for (int row = 0; settings_table[row].name; row++)
        if (settings_table[row].offset == offset)
            return changes->rows >> row & 1;
    return false;
}

/* ---- Ramps ---- */

Ramp thermostat_ramp(const Settings *settings) {
    return (Ramp){settings->temperature, settings->final_temperature, settings->ramp_first_step,
                  settings->final_temperature >= 0 ? settings->ramp_steps : 0};
}

void settings_restart_ramp(Settings *settings, int64_t step) {
    const Ramp ramp = thermostat_ramp(settings);
    const int64_t first = ramp.first_step > step ? ramp.first_step : step, end = ramp.first_step + ramp.steps;
    bool has_ended = ramp.steps > 0 && end <= step;
    settings->temperature = ramp_at(ramp, step);
    settings->ramp_first_step = settings->ramp_steps = 0;
    if (has_ended || settings->thermostat == THERMOSTAT_NONE) {
        settings->final_temperature = -1;
    } else if (ramp.steps > 0) {
        settings->ramp_first_step = first - step;
        settings->ramp_steps = end - first;
    }
}
