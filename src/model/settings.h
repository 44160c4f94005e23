/* What a run is asked to do. Each setting is described once, by a row of `settings_table`, from which follow
 * its option (--coupling-time), its item in a system file (/settings@coupling_time) and its key in the
 * report. To add one, give it a member here, a row there, and if it is not 0, a default in
 * settings_default(). */
#ifndef SLABMD_MODEL_SETTINGS_H
#define SLABMD_MODEL_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/option.h"
#include "model/barostat_settings.h"
#include "physics/ramp.h"

#define MOST_STEPS 1e15
#define LARGEST_NUMBER 1e30 /* that is still of use as a float */

typedef enum { THERMOSTAT_NONE, THERMOSTAT_LANGEVIN, THERMOSTAT_BUSSI } Thermostat;

/* What a frame of a trajectory can hold. */
enum { WRITE_POSITION = 1, WRITE_VELOCITY = 2, WRITE_FORCE = 4 };

/* Each is 0 if it is not asked for. */
typedef struct {
    int64_t trajectory_every, log_every, checkpoint_every; /* steps between outputs */
    double trajectory_precision;                           /* to which its positions are rounded */
    unsigned write;                                        /* a set of WRITE_ flags */
} OutputSettings;

typedef struct {
    int64_t steps;
    double dt;
    Thermostat thermostat;
    double temperature;                  /* negative if unset; ask thermostat_ramp() for that at some step */
    double final_temperature;            /* of a ramp; negative if there is none */
    int64_t ramp_first_step, ramp_steps; /* no steps until a run has begun the ramp */
    double coupling_time;
    uint64_t seed;
    bool remove_drift; /* keep the centre of mass at rest */
    double restraint_scale;
    BarostatSettings barostat;
    OutputSettings outputs;
} Settings;

/* The table's sections. The settings of the last one have no option, and are not reported. */
enum { SETTINGS_PHYSICS, SETTINGS_BAROSTAT, SETTINGS_OUTPUT, SETTINGS_FILE_ONLY };
enum { MAX_SETTINGS = 64, SETTING_KEY_SIZE = 32, SETTING_WORDS_SIZE = 128 };

extern const Option settings_table[];

Settings settings_default(bool has_reduced_units); /* the time step is left 0 */

void setting_key(const Option *setting, char key[SETTING_KEY_SIZE]); /* its name in files and reports */
size_t setting_size(const Option *setting);

static inline void *setting_field(const Option *setting, const Settings *settings) {
    return (char *)settings + setting->offset;
}

/* Spells the value of a choice or a set. */
void setting_words(const Option *setting, const void *field, char words[SETTING_WORDS_SIZE]);

/* A setting that is below its row's least value is unset: a file leaves it out, and a report shows null. */
bool setting_is_set(const Option *setting, const Settings *settings);

/* Of all that decides a trajectory, which is all but the number of steps and the outputs. */
uint64_t settings_hash(uint64_t hash, const Settings *settings);

/* New values for some of the settings. */
typedef struct {
    Settings values;
    uint64_t rows; /* bit n stands for row n of the table */
} SettingChanges;

void settings_change(Settings *settings, const SettingChanges *changes);
bool changes_include(const SettingChanges *changes, size_t offset);
#define IS_CHANGED(changes, member) changes_include(changes, offsetof(Settings, member))

/* The thermostat's temperature at every step; without a final temperature, a level one. */
Ramp thermostat_ramp(const Settings *settings);

/* For atoms that stood at `step` and start again at step 0. What is left of a ramp moves with them. */
void settings_restart_ramp(Settings *settings, int64_t step);

#endif
