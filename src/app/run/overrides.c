#include "app/run/overrides.h"

#include <inttypes.h>

#include "md/plan.h"
#include "model/ewald.h"
#include "model/tiling.h"

/* ---- The thermostat ---- */

/* A ramp that is under way goes on, unless the options ask for something else than it. */
static void settle_ramp(const SettingChanges *changes, const Settings *stored, Model *model) {
    Settings *settings = &model->settings;
    const Ramp ramp = thermostat_ramp(stored);
    double from = IS_CHANGED(changes, temperature) ? settings->temperature : -1;
    double to = IS_CHANGED(changes, final_temperature) ? settings->final_temperature : -1;
    bool is_asked = from >= 0 || to >= 0, heats = settings->thermostat != THERMOSTAT_NONE;
    bool is_repeated = (from < 0 || from == ramp.from) && (to < 0 || to == ramp.to) &&
                       model->step < ramp.first_step + ramp.steps;
    if (heats && ramp.steps > 0 && (!is_asked || is_repeated))
        return;
    if (to < 0 && ramp.steps == 0) /* the file's ramp, if it has one, has yet to begin */
        to = ramp.to;
    settings->temperature = from >= 0 ? from : ramp_at(ramp, model->step);
    settings->final_temperature = heats && to != settings->temperature ? to : -1;
    settings->ramp_steps = settings->final_temperature >= 0 ? model_last_step(model) - model->step : 0;
    settings->ramp_first_step = settings->ramp_steps > 0 ? model->step : 0;
}

/* An option for the whole system takes the place of what the file has for its groups. */
static bool replace_groups(const Overrides *overrides, const Settings *stored, const char *input,
                           Model *model, Error *error) {
    const SettingChanges *changes = &overrides->changes;
    Protocol *protocol = &model->protocol;
    if (IS_CHANGED(changes, remove_drift))
        protocol->drift_groups.count = 0;
    if (IS_CHANGED(changes, thermostat))
        protocol->baths.count = 0;
    if (protocol->baths.count && !overrides->may_be_idle && model->has_velocities &&
        model->settings.temperature != stored->temperature)
        return error_set(
            error, STATUS_INPUT,
            "--temperature would change nothing: the groups of %s have their own; add --thermostat "
            "to replace their thermostats",
            input);
    return true;
}

static bool settle_thermostat(const Overrides *overrides, const Settings *stored, const char *input,
                              Model *model, Error *error) {
    const SettingChanges *changes = &overrides->changes;
    const Settings *settings = &model->settings;
    if (settings->thermostat != stored->thermostat || settings->remove_drift != stored->remove_drift)
        model->has_history = false;
    if (overrides->new_velocities)
        model->has_velocities = false;
    if (!replace_groups(overrides, stored, input, model, error))
        return false;
    settle_ramp(changes, stored, model);
    for (int type = 0; overrides->friction >= 0 && type < model->type_count; type++)
        model->types[type].friction = overrides->friction;

    const char *name = thermostat_names[settings->thermostat];
    if (settings->thermostat != THERMOSTAT_NONE && settings->temperature < 0)
        return error_set(error, STATUS_INPUT, "the %s thermostat needs --temperature: %s stores none", name,
                         input);
    if (overrides->new_velocities && settings->temperature < 0)
        return error_set(error, STATUS_INPUT, "--new-velocities needs --temperature: %s stores none", input);
    if (overrides->may_be_idle)
        return true;
    if (IS_CHANGED(changes, final_temperature) && settings->thermostat == THERMOSTAT_NONE)
        return error_set(error, STATUS_INPUT, "--final-temperature needs --thermostat langevin or bussi");
    if (overrides->friction >= 0 && settings->thermostat != THERMOSTAT_LANGEVIN)
        return error_set(error, STATUS_INPUT, "--friction needs --thermostat langevin, not %s", name);
    if (IS_CHANGED(changes, coupling_time) && settings->thermostat != THERMOSTAT_BUSSI)
        return error_set(error, STATUS_INPUT, "--coupling-time needs --thermostat bussi, not %s", name);
    return true;
}

/* ---- The barostat ---- */

static bool check_axes(const BarostatSettings *barostat, int dimensions, const char *input, Error *error) {
    for (int axis = 1; axis < barostat_coupled_axes(barostat, dimensions); axis++) {
        bool differ = barostat->pressure[axis] != barostat->pressure[0];
        if (differ || barostat->compressibility[axis] != barostat->compressibility[0])
            return error_set(
                error, STATUS_INPUT,
                "%s: /settings@%s differs between axes that the %s barostat scales alike; give --%s", input,
                differ ? "pressure" : "compressibility", barostat_names[barostat->kind],
                differ ? "pressure" : "compressibility");
    }
    return true;
}

static bool check_barostat(const Model *model, const char *input, Error *error) {
    const Settings *settings = &model->settings;
    const BarostatSettings *barostat = &settings->barostat;
    if (settings->temperature < 0 && !model->protocol.baths.count)
        return error_set(error, STATUS_INPUT, "the barostat needs --temperature: %s stores none", input);
    if (barostat_interval(barostat, settings->dt) == 0)
        return error_set(error, STATUS_INPUT,
                         "a --barostat-time of %g is too short: it must be at least %d time steps, or %g",
                         barostat->time, COUPLINGS_PER_TIME, COUPLINGS_PER_TIME * settings->dt);
    if (!barostat_has_room(model, &model->box))
        return error_set(
            error, STATUS_INPUT,
            "%s: the box is only twice the cutoff of %g wide, so a barostat could not shrink it; "
            "shorten the cutoff or use --replicate",
            input, model_cutoff(model));
    return check_axes(barostat, box_dimensions(&model->box), input, error);
}

/* The barostat leaves alone the axes that are open, or strained at a set rate. */
static bool spare_axes(Model *model, const char *input, Error *error) {
    BarostatSettings *barostat = &model->settings.barostat;
    const unsigned spared = model->box.open_axes | protocol_deformed_axes(&model->protocol);
    const int coupled = barostat_coupled_axes(barostat, box_dimensions(&model->box));
    for (int axis = 0; axis < 3; axis++) {
        if (!(spared >> axis & 1) || barostat->compressibility[axis] == 0)
            continue;
        if (axis < coupled && coupled > 1)
            return error_set(error, STATUS_INPUT,
                             "%s: the %s barostat would scale %c, which is %s; use --barostat anisotropic%s",
                             input, barostat_names[barostat->kind], 'x' + axis,
                             model->box.open_axes >> axis & 1 ? "open" : "strained at a set rate",
                             spared == 4 ? " or semiisotropic" : "");
        barostat->compressibility[axis] = 0;
    }
    return true;
}

/* A job that repeats the option on its own checkpoint goes on with the same strain. */
static bool settle_strain(double rate, const char *input, Model *model, Error *error) {
    Protocol *protocol = &model->protocol;
    if (isnan(rate))
        return true;
    if (rate != 0 && model->box.open_axes & 1)
        return error_set(error, STATUS_INPUT, "--strain-rate needs a periodic x, and that of %s is open",
                         input);
    Deformation *only = protocol->deformations.list;
    if (protocol->deformations.count == 1 && deformed_axis(only) == 0 && rate != 0 && only->rate == rate)
        return true;
    protocol->deformations.count = rate != 0;
    *only = (Deformation){
        .name = "x", .rate = rate, .length = NAN, .duration = NAN, .start_time = NAN, .start_length = NAN};
    return true;
}

static bool settle_barostat(const Overrides *overrides, const Settings *stored, const char *input,
                            Model *model, Error *error) {
    const SettingChanges *changes = &overrides->changes;
    BarostatSettings *barostat = &model->settings.barostat;
    /* An axis that the file holds fixed stays so, unless the kind is asked for as well. */
    for (int axis = 0; axis < 3 && !IS_CHANGED(changes, barostat.kind); axis++)
        if (stored->barostat.compressibility[axis] == 0)
            barostat->compressibility[axis] = 0;
    if (barostat->kind != BAROSTAT_NONE)
        return spare_axes(model, input, error) && check_barostat(model, input, error);
    for (const Option *setting = settings_table; setting->name && !overrides->may_be_idle; setting++)
        if (setting->section == SETTINGS_BAROSTAT && setting->offset != offsetof(Settings, barostat.kind) &&
            changes_include(changes, setting->offset))
            return error_set(error, STATUS_INPUT,
                             "%s needs --barostat isotropic, semiisotropic or anisotropic", setting->name);
    return true;
}

/* ---- The forces ---- */

bool scale_restraints(double scale, const char *input, Model *model, Error *error) {
    if (scale > 0 && !model->restraints.count)
        return error_set(error, STATUS_INPUT,
                         "--restraint-scale would change nothing: %s has no position restraints", input);
    if (scale < 0 || !model->restraints.count || scale == model->settings.restraint_scale)
        return true;
    model->settings.restraint_scale = scale;
    model->is_released = scale == 0 && model->step > 0;
    model->has_history = false;
    return true;
}

/* A job that repeats the option on its own checkpoint keeps the grid that the barostat has left. */
static void change_ewald_tolerance(double tolerance, Coulomb *coulomb) {
    if (tolerance < 0 || (tolerance == coulomb->tolerance && coulomb->alpha == 0 && coulomb->grid[0] == 0))
        return;
    coulomb->tolerance = tolerance;
    coulomb->alpha = coulomb->grid[0] = coulomb->grid[1] = coulomb->grid[2] = coulomb->order = 0;
    coulomb->ewald = (Ewald){0};
}

/* ---- All together ---- */

/* Repeating what the file holds is harmless, and is what a job does with its own checkpoint. */
static bool check_effects(const Overrides *overrides, const Settings *stored, const char *input,
                          const Model *model, Error *error) {
    const Settings *settings = &model->settings;
    bool heats =
        model_has_thermostat(model) || !model->has_velocities || settings->barostat.kind != BAROSTAT_NONE;
    if (IS_CHANGED(&overrides->changes, temperature) && settings->temperature != stored->temperature &&
        !heats)
        return error_set(
            error, STATUS_INPUT,
            "--temperature would change nothing: %s has velocities, and there is no thermostat; add "
            "--new-velocities or --thermostat",
            input);
    if (settings->seed != stored->seed && !(heats && model_hottest(model) > 0) && !model->is_replicated)
        return error_set(error, STATUS_INPUT,
                         "--seed would change nothing: this run of %s draws no random numbers; add "
                         "--new-velocities or --thermostat, at a temperature above 0",
                         input);
    if (overrides->ewald_tolerance >= 0 && model->coulomb.method != COULOMB_PME)
        return error_set(error, STATUS_INPUT, "--ewald-tolerance would change nothing: %s does not use PME",
                         input);
    return true;
}

bool overrides_apply(const Overrides *overrides, const char *input, Model *model, Error *error) {
    const SettingChanges *changes = &overrides->changes;
    const Settings stored = model->settings;
    settings_change(&model->settings, changes);
    model->settings.restraint_scale =
        stored.restraint_scale; /* until scale_restraints() has compared the two */
    model->is_replicated = !tiling_is_trivial(overrides->copies);
    if (IS_CHANGED(changes, steps))
        model->unfinished.steps_done = 0;
    if ((double)model_last_step(model) > MOST_STEPS)
        return error_set(error, STATUS_INPUT, "%" PRId64 " steps from step %" PRId64 " pass the limit of %g",
                         model->settings.steps, model->step, MOST_STEPS);
    change_ewald_tolerance(overrides->ewald_tolerance, &model->coulomb);
    bool scales =
        IS_CHANGED(changes, restraint_scale) && (model->restraints.count || !overrides->may_be_idle);
    double scale = scales ? changes->values.restraint_scale : -1;
    return settle_thermostat(overrides, &stored, input, model, error) &&
           settle_strain(overrides->strain_rate, input, model, error) &&
           settle_barostat(overrides, &stored, input, model, error) &&
           (overrides->may_be_idle || check_effects(overrides, &stored, input, model, error)) &&
           scale_restraints(scale, input, model, error) && ewald_choose(model, error);
}

Settings settings_to_keep(const Model *model, const Settings *stored) {
    Settings kept = model->settings;
    kept.outputs = stored->outputs;
    bool has_not_begun = stored->ramp_steps == 0 || model->step <= stored->ramp_first_step;
    if (kept.thermostat == THERMOSTAT_NONE && has_not_begun) {
        kept.final_temperature = stored->final_temperature;
        kept.ramp_first_step = stored->ramp_first_step;
        kept.ramp_steps = stored->ramp_steps;
    }
    return kept;
}
