#include "io/system/settings_file.h"

#include <stdio.h>
#include <string.h>

#include "base/words.h"

#define GROUP "/settings"

static void name_item(const char *group, const Option *setting, char name[H5_NAME_SIZE]) {
    char key[SETTING_KEY_SIZE];
    setting_key(setting, key);
    snprintf(name, H5_NAME_SIZE, "%s@%s", group, key);
}

/* A file may hold the same values as the option takes. It may also say "none" with a 0: no steps between
 * outputs, or no compressibility along an axis. */
static Interval range_in_files(const Option *setting) {
    if (setting->type == OPTION_INTEGER)
        return WHOLE(0, setting->most);
    if (setting->most < LARGEST_NUMBER)
        return (Interval){setting->least, setting->most, false, NULL};
    return setting->type == OPTION_POSITIVE ? POSITIVE : setting->least < 0 ? ANY_NUMBER : NOT_NEGATIVE;
}

/* One number for all axes, or three. */
static void read_by_axis(H5File *file, const char *name, Interval range, double values[3]) {
    H5File probe = *file;
    h5_numbers(&probe, name, ANY_NUMBER, 3, values);
    if (h5_ok(&probe))
        h5_numbers(file, name, range, 3, values);
    else
        values[0] = values[1] = values[2] = h5_number(file, name, range, REQUIRED);
}

static void read_words(H5File *file, const char *name, const Option *setting, void *field) {
    char words[SETTING_WORDS_SIZE] = "";
    h5_texts(file, name, 1, words, sizeof words, 0);
    int place = words_find(setting->value, words, strlen(words));
    if (setting->type == OPTION_CHOICE && place >= 0)
        *(int *)field = place;
    else if (setting->type == OPTION_SET && !words[0])
        *(unsigned *)field = 0;
    else if (setting->type == OPTION_CHOICE || !words_read_set(setting->value, words, field))
        h5_refuse(file, "%s: found '%s', expected %s of %s", name, words,
                  setting->type == OPTION_SET ? "some" : "one", setting->value);
}

static void read_setting(H5File *file, const char *name, const Option *setting, void *field) {
    switch (setting->type) {
    case OPTION_SWITCH:
        *(bool *)field = h5_number(file, name, WHOLE(0, 1), REQUIRED) != 0;
        break;
    case OPTION_INTEGER:
        *(int64_t *)field = (int64_t)h5_number(file, name, range_in_files(setting), REQUIRED);
        break;
    case OPTION_SEED:
        *(uint64_t *)field = h5_unsigned(file, name);
        break;
    case OPTION_BY_AXIS:
        read_by_axis(file, name, range_in_files(setting), field);
        break;
    case OPTION_CHOICE:
    case OPTION_SET:
        read_words(file, name, setting, field);
        break;
    default:
        *(double *)field = h5_number(file, name, range_in_files(setting), REQUIRED);
    }
}

static void choose_defaults(H5File *file, Model *model) {
    bool is_rigid =
        h5_has(file, "/topology/constraint") && h5_count_rows(file, "/topology/constraint/atoms", 2) > 0;
    model->settings.dt = model->units == UNITS_REDUCED ? 0.005 : is_rigid ? 0.002 : 0.001;
}

void settings_read(H5File *file, Model *model) {
    char names[MAX_SETTINGS][H5_NAME_SIZE];
    const char *known[MAX_SETTINGS] = {0};
    for (int row = 0; settings_table[row].name; row++) {
        name_item(GROUP, &settings_table[row], names[row]);
        known[row] = names[row] + strlen(GROUP);
    }
    h5_allow_only(file, GROUP, known); /* a misspelt setting would silently change the physics */

    Settings *settings = &model->settings;
    choose_defaults(file, model);
    for (int row = 0; known[row]; row++)
        if (h5_has(file, names[row]))
            read_setting(file, names[row], &settings_table[row],
                         setting_field(&settings_table[row], settings));

    /* Only a checkpoint may hold a ramp that waits for its thermostat. Elsewhere that is a slip. */
    bool lacks_thermostat = settings->thermostat == THERMOSTAT_NONE && !model->is_checkpoint;
    if (settings->final_temperature < 0)
        settings->ramp_first_step = settings->ramp_steps = 0;
    else if (settings->temperature < 0 || lacks_thermostat)
        h5_refuse(file, GROUP "@final_temperature needs a @thermostat, and a @temperature to start from");
}

static void write_setting(H5File *file, const char *name, const Option *setting, const void *field) {
    char words[SETTING_WORDS_SIZE];
    const double *numbers = field;
    switch (setting->type) {
    case OPTION_SWITCH:
        h5_set_integer(file, name, *(const bool *)field);
        break;
    case OPTION_INTEGER:
        h5_set_integer(file, name, *(const int64_t *)field);
        break;
    case OPTION_SEED:
        h5_set(file, name, H5T_NATIVE_UINT64, 0, field);
        break;
    case OPTION_BY_AXIS:
        h5_set(file, name, H5T_NATIVE_DOUBLE, numbers[0] == numbers[1] && numbers[0] == numbers[2] ? 0 : 3,
               field);
        break;
    case OPTION_CHOICE:
    case OPTION_SET:
        setting_words(setting, field, words);
        h5_set_text(file, name, words);
        break;
    default:
        h5_set_number(file, name, *numbers);
    }
}

void settings_write(H5File *file, const Settings *settings) {
    for (const Option *setting = settings_table; setting->name; setting++) {
        char name[H5_NAME_SIZE];
        name_item(GROUP, setting, name);
        if (setting_is_set(setting, settings))
            write_setting(file, name, setting, setting_field(setting, settings));
    }
}

void output_settings_read(H5File *file, const char *group, OutputSettings *outputs) {
    Settings settings = {.outputs = *outputs};
    for (const Option *setting = settings_table; setting->name; setting++) {
        char name[H5_NAME_SIZE];
        name_item(group, setting, name);
        if (setting->section == SETTINGS_OUTPUT && h5_has(file, name))
            read_setting(file, name, setting, setting_field(setting, &settings));
    }
    *outputs = settings.outputs;
}

void output_settings_write(H5File *file, const char *group, const OutputSettings *outputs) {
    const Settings settings = {.outputs = *outputs};
    for (const Option *setting = settings_table; setting->name; setting++) {
        char name[H5_NAME_SIZE];
        name_item(group, setting, name);
        if (setting->section == SETTINGS_OUTPUT)
            write_setting(file, name, setting, setting_field(setting, &settings));
    }
}

void setting_changes_read(H5File *file, const char *group, SettingChanges *changes) {
    for (int row = 0; settings_table[row].name; row++) {
        char name[H5_NAME_SIZE];
        name_item(group, &settings_table[row], name);
        if (!h5_has(file, name))
            continue;
        read_setting(file, name, &settings_table[row], setting_field(&settings_table[row], &changes->values));
        changes->rows |= UINT64_C(1) << row;
    }
}

void setting_changes_write(H5File *file, const char *group, const SettingChanges *changes) {
    for (const Option *setting = settings_table; setting->name; setting++) {
        char name[H5_NAME_SIZE];
        name_item(group, setting, name);
        if (changes_include(changes, setting->offset))
            write_setting(file, name, setting, setting_field(setting, &changes->values));
    }
}
