/* The small parts of a system file, which every rank reads whole. A misspelt setting would silently change
 * the physics, so the groups that hold settings may hold nothing unknown. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/words.h"
#include "io/barostat_file.h"
#include "io/box_file.h"
#include "io/identity.h"
#include "io/potentials_file.h"
#include "io/read_parts.h"
#include "io/restraints_file.h"

#define LJ "/forcefield/lj"
#define COULOMB "/forcefield/coulomb"
#define HISTORY "/state/history"
#define STEPS WHOLE(0, 1e15)
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Mixing rules may round the two halves of a table differently; the upper one is taken. */
static void read_symmetric(H5File *file, const char *name, int types, Interval range, double *table) {
    h5_read_table(file, name, types, types, range, table);
    for (int a = 0; a < types && h5_ok(file); a++) {
        for (int b = 0; b < a; b++) {
            double *lower = &table[a * types + b], upper = table[b * types + a];
            if (fabs(*lower - upper) > 1e-6 * fabs(upper))
                h5_refuse(
                    file,
                    "%s, row %d: the table is not symmetric, with %g in column %d but %g across from it",
                    name, a, *lower, b, upper);
            *lower = upper;
        }
    }
}

static int64_t count_rows(H5File *file, const char *name, int columns) {
    H5Table table = h5_table_open(file, name, ANY_SIZE, columns);
    h5_release(table.id);
    return table.rows;
}

static void read_lj_coefficients(H5File *file, Model *model) {
    bool direct = h5_has(file, LJ "/c12") || h5_has(file, LJ "/c6");
    if (direct && (h5_has(file, LJ "/epsilon") || h5_has(file, LJ "/sigma")))
        h5_refuse(file, LJ " should hold epsilon and sigma, or c12 and c6, but not both");
    const char *first = direct ? LJ "/c12" : LJ "/epsilon";
    int64_t rows = count_rows(file, first, ANY_SIZE);
    if (rows < 1 || rows > MAX_TYPES)
        h5_refuse(file, "%s has %lld rows, but there can be 1 to %d atom types", first, (long long)rows,
                  MAX_TYPES);
    int types = h5_ok(file) ? (int)rows : 1;
    model_init_types(model, types);
    LennardJones *lj = &model->lj;
    read_symmetric(file, first, types, NOT_NEGATIVE, lj->c12);
    read_symmetric(file, direct ? LJ "/c6" : LJ "/sigma", types, direct ? ANY_NUMBER : NOT_NEGATIVE, lj->c6);
    for (int pair = 0; !direct && h5_ok(file) && pair < types * types; pair++) {
        model_set_lj(model, pair / types, pair % types, lj->c12[pair], lj->c6[pair]);
        h5_check_range(file, LJ "/sigma", pair / types, lj->c12[pair],
                       (Interval){0, 1e30, false, "4 epsilon sigma^12 to be below 1e30"});
    }
}

static void read_lj(H5File *file, Model *model) {
    h5_allow_only(file, LJ,
                  NAMES("@modifier", "@switch_distance", "@tail", "@tail_pressure", "epsilon", "sigma", "c12",
                        "c6", "cutoff"));
    read_lj_coefficients(file, model);
    LennardJones *lj = &model->lj;
    int types = model->type_count;
    bool scalar = count_rows(file, LJ "/cutoff", ANY_SIZE) == 1, alone = !file_has_potentials(file);
    read_symmetric(file, LJ "/cutoff", scalar ? 1 : types, scalar && alone ? POSITIVE : NOT_NEGATIVE,
                   lj->cutoff);
    for (int pair = 1; scalar && pair < types * types; pair++)
        lj->cutoff[pair] = lj->cutoff[0];
    if (alone)
        h5_check_range(file, LJ "/cutoff", -1, model_cutoff(model), POSITIVE);

    lj->tail = (Tail)h5_number(file, LJ "@tail", WHOLE(TAIL_NONE, TAIL_OPENMM), TAIL_NONE);
    lj->tail_pressure = h5_number(file, LJ "@tail_pressure", WHOLE(0, 1), 1) != 0;
    lj->modifier = (LjModifier)h5_choice(file, LJ "@modifier", lj_modifier_names, LJ_PLAIN);
    if (!lj_is_switched(lj))
        return;
    lj->switch_distance = h5_number(file, LJ "@switch_distance", NOT_NEGATIVE, REQUIRED);
    if (lj->modifier == LJ_CHARMM_FORCE_SWITCH && lj->switch_distance < 0.1 * lj->cutoff[0])
        h5_refuse(file,
                  LJ
                  "@switch_distance: found %g, but CHARMM's force switch needs a tenth of the cutoff or more",
                  lj->switch_distance);
    for (int pair = 1; pair < types * types; pair++)
        if (lj->cutoff[pair] != lj->cutoff[0])
            h5_refuse(file, LJ "/cutoff, row %d: a switch needs one cutoff for all pairs", pair / types);
    if (lj->switch_distance >= lj->cutoff[0])
        h5_refuse(file, LJ "@switch_distance: found %g, expected less than the cutoff of %g",
                  lj->switch_distance, lj->cutoff[0]);
}

/* Lennard-Jones may be absent if there are tabulated potentials, which then fix the number of types. */
static void read_short_range(H5File *file, Model *model) {
    if (h5_has(file, LJ) || !file_has_potentials(file)) {
        read_lj(file, model);
        potentials_read(file, model->type_count, &model->potentials);
    } else {
        model_init_types(model, potentials_read(file, 0, &model->potentials));
    }
}

static void read_coulomb(H5File *file, Coulomb *coulomb) {
    if (!h5_has(file, COULOMB))
        return;
    h5_allow_only(file, COULOMB,
                  NAMES("@method", "@cutoff", "@constant", "@dielectric", "@excluded_pairs", "@tolerance",
                        "@alpha", "@grid", "@order"));
    coulomb->method = (CoulombMethod)h5_choice(file, COULOMB "@method", coulomb_method_names, REQUIRED);
    coulomb->constant = h5_number(file, COULOMB "@constant", POSITIVE, coulomb->constant);
    if (coulomb->method == COULOMB_NONE)
        return;
    coulomb->cutoff = h5_number(file, COULOMB "@cutoff", POSITIVE, REQUIRED);
    coulomb->dielectric =
        h5_number(file, COULOMB "@dielectric", (Interval){1, 1e30, false, "1 or more"}, coulomb->dielectric);
    if (coulomb->method == COULOMB_REACTION_FIELD)
        coulomb->excluded_pairs = h5_number(file, COULOMB "@excluded_pairs", WHOLE(0, 1), 0) != 0;
    if (coulomb->method != COULOMB_PME)
        return;
    coulomb->tolerance =
        h5_number(file, COULOMB "@tolerance", (Interval){1e-12, 0.1, false, NULL}, coulomb->tolerance);
    coulomb->alpha = h5_number(file, COULOMB "@alpha", POSITIVE, 0);
    coulomb->order = (int)h5_number(file, COULOMB "@order", WHOLE(4, 6), 0);
    double grid[3] = {0};
    if (h5_has(file, COULOMB "@grid"))
        h5_numbers(file, COULOMB "@grid", WHOLE(4, INT32_MAX), 3, grid);
    for (int axis = 0; axis < 3; axis++)
        coulomb->grid[axis] = (int)grid[axis];
}

static void read_types(H5File *file, Model *model) {
    AtomType *types = model->types;
    if (h5_has(file, "/types/name"))
        h5_texts(file, "/types/name", model->type_count, types->name, sizeof types->name, sizeof *types);
    if (!h5_has(file, "/types/friction"))
        return;
    double *friction = allocate(model->type_count, sizeof *friction);
    h5_read_table(file, "/types/friction", model->type_count, 1, NOT_NEGATIVE, friction);
    for (int type = 0; type < model->type_count; type++)
        types[type].friction = friction[type];
    free(friction);
}

static void read_ramp(H5File *file, Settings *settings) {
    settings->final_temperature = h5_number(file, "/settings@final_temperature", NOT_NEGATIVE, -1);
    if (settings->final_temperature < 0)
        return;
    if (settings->temperature < 0 || settings->thermostat == THERMOSTAT_NONE)
        h5_refuse(file, "/settings@final_temperature needs a @thermostat, and a @temperature to start from");
    settings->ramp_first_step = (int64_t)h5_number(file, "/settings@ramp_first_step", STEPS, 0);
    settings->ramp_steps = (int64_t)h5_number(file, "/settings@ramp_steps", STEPS, 0);
}

static void read_outputs(H5File *file, Settings *settings) {
    settings->trajectory_every = (int64_t)h5_number(file, "/settings@trajectory_every", STEPS, 0);
    settings->log_every = (int64_t)h5_number(file, "/settings@log_every", STEPS, 0);
    settings->checkpoint_every = (int64_t)h5_number(file, "/settings@checkpoint_every", STEPS, 0);
    char words[64] = "";
    if (h5_has(file, "/settings@write"))
        h5_texts(file, "/settings@write", 1, words, sizeof words, 0);
    if (words[0] && !words_read_set(WRITE_WORDS, words, &settings->write))
        h5_refuse(file, "/settings@write: found '%s', expected some of " WRITE_WORDS, words);
}

static void read_settings(H5File *file, Model *model) {
    Settings *settings = &model->settings;
    h5_allow_only(file, "/settings",
                  NAMES("@dt", "@steps", "@thermostat", "@temperature", "@coupling_time", "@seed",
                        "@remove_drift", "@restraint_scale", "@final_temperature", "@ramp_first_step",
                        "@ramp_steps", "@trajectory_every", "@write", "@log_every", "@checkpoint_every",
                        BAROSTAT_ATTRIBUTES));
    bool rigid =
        h5_has(file, "/topology/constraint") && count_rows(file, "/topology/constraint/atoms", 2) > 0;
    double dt = rigid ? 0.002 : 0.001;
    settings->dt = h5_number(file, "/settings@dt", POSITIVE, model->units == UNITS_REDUCED ? 0.005 : dt);
    settings->steps = (int64_t)h5_number(file, "/settings@steps", STEPS, (double)settings->steps);
    settings->thermostat =
        (Thermostat)h5_choice(file, "/settings@thermostat", thermostat_names, THERMOSTAT_NONE);
    settings->temperature = h5_number(file, "/settings@temperature", NOT_NEGATIVE, settings->temperature);
    settings->coupling_time = h5_number(file, "/settings@coupling_time", POSITIVE, settings->coupling_time);
    read_ramp(file, settings);
    read_outputs(file, settings);
    settings->restraint_scale =
        h5_number(file, "/settings@restraint_scale", (Interval){0, MOST_RESTRAINT_SCALE, false, NULL}, 1);
    if (h5_has(file, "/settings@seed"))
        settings->seed = h5_unsigned(file, "/settings@seed");
    settings->remove_drift = h5_number(file, "/settings@remove_drift", WHOLE(0, 1), 0) != 0;
}

static void read_history(H5File *file, Model *model) {
    History *history = &model->history;
    Thermostat ran = (Thermostat)h5_choice(file, HISTORY "@thermostat", thermostat_names, REQUIRED);
    bool centred = h5_has(file, HISTORY "@centre");
    double work[2] = {0};
    model->after_langevin = ran == THERMOSTAT_LANGEVIN;
    model->has_history = ran == model->settings.thermostat && centred == model->settings.remove_drift;
    history->checksum = h5_unsigned(file, HISTORY "@checksum");
    history->temperature = h5_number(file, HISTORY "@temperature", ANY_NUMBER, REQUIRED);
    h5_numbers(file, HISTORY "@work", WHOLE(-0x1p62, 0x1p62), 2, work);
    for (int n = 0; h5_ok(file) && n < 2; n++)
        history->work[n] = (int64_t)work[n];
    if (centred)
        h5_numbers(file, HISTORY "@centre", ANY_NUMBER, 3, history->centre);
}

static void read_state(H5File *file, Model *model) {
    model->step = (int64_t)h5_number(file, "/state@step", STEPS, 0);
    model->time = h5_number(file, "/state@time", ANY_NUMBER, 0);
    model->origin.step = (int64_t)h5_number(file, "/state@origin_step", STEPS, 0);
    model->origin.time = h5_number(file, "/state@origin_time", ANY_NUMBER, 0);
    model->after_langevin = model->step > 0 && model->settings.thermostat == THERMOSTAT_LANGEVIN;
    if (h5_has(file, HISTORY))
        read_history(file, model);
}

void read_model(H5File *file, Model *model) {
    FileKind kind = identity_read(file, model);
    if (kind == FILE_TRAJECTORY || kind == FILE_FIELDS)
        h5_refuse(file, "this is a %s file, not a system file; a run continues from its --checkpoint",
                  content_name(kind));
    box_read(file, &model->box);
    model->atoms = count_rows(file, "/particles/all/position", 3);
    if (model->atoms < 1 || model->atoms > MAX_ATOMS)
        h5_refuse(file, "/particles/all/position has %lld rows, but a system can have 1 to %d atoms",
                  (long long)model->atoms, MAX_ATOMS);
    model->has_velocities = h5_has(file, "/particles/all/velocity");
    h5_allow_only(file, "/forcefield", NAMES("lj", "table", "eam", "coulomb", "restraints"));
    read_short_range(file, model);
    read_coulomb(file, &model->coulomb);
    restraints_read(file, model);
    read_types(file, model);
    read_settings(file, model);
    barostat_read(file, model);
    read_state(file, model);
}
