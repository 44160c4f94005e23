/* Each interaction has a scale, an energy over a length such as epsilon / sigma. The unit should be above
 * nearly every pair force, since the others take a slow path. But first it must be fine enough for the
 * weakest scale, and coarse enough that the strongest cannot overflow. */
#include "forces/setup/force_unit.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "physics/fixed_force.h"

static const double USUAL_UNIT = 300;        /* in mean Lennard-Jones scales */
static const double COARSEST_UNIT = 0x1p12;  /* in weakest scales, which then have 1024 quanta */
static const double UNITS_HELD = 0x1p32;     /* a force of so many units overflows */
static const double HEADROOM = 0x1p16;       /* forces of so many strongest scales must fit, */
static const double ORDINARY_FORCE = 0x1p20; /* and so must this one, in the file's units */
static const double NEGLIGIBLE = 0x1p-10;    /* beside the strongest scale, and in the file's units */

typedef struct {
    double length; /* of a bond or an atom, roughly */
    double weakest, strongest;
    double mean_lj, mean_charge2;
    double least_coefficient; /* of Lennard-Jones terms, other than 0 */
    int least_pair;           /* of types, which has it */
} Scales;

static void note_scale(Scales *scales, double scale) {
    if (scale > 0) {
        scales->weakest = fmin(scales->weakest, scale);
        scales->strongest = fmax(scales->strongest, scale);
    }
}

static double lj_scale(const Scales *scales, double c12, double c6, double cutoff) {
    if (c12 > 0 && c6 > 0) /* atoms far smaller than the cutoff seldom touch */
        return c6 * c6 / (4 * c12) / fmax(pow(c12 / c6, 1.0 / 6), scales->length / 8);
    double r = fmin(fmax(pow(c12 / 4, 1.0 / 12), cutoff / 2.5), cutoff); /* there is no sigma */
    return (c12 * pow(r, -13) + fabs(c6) * pow(r, -7)) / 4;
}

static void survey_lj(const Model *model, Scales *scales) {
    int types = model->type_count;
    double *atoms = atoms_of_each_type(model), sum = 0, weight = 0;
    for (int n = 0; n < types * types; n++) {
        double c12 = model->lj.c12[n], c6 = model->lj.c6[n], pairs = atoms[n / types] * atoms[n % types];
        if (pairs == 0 || model->lj.cutoff[n] <= 0 || (c12 == 0 && c6 == 0))
            continue;
        double scale = lj_scale(scales, c12, c6, model->lj.cutoff[n]);
        note_scale(scales, scale);
        if (c12 > 0 && c6 > 0) {
            sum += pairs * scale;
            weight += pairs;
        }
        double least = fmin(c12 > 0 ? c12 : INFINITY, c6 != 0 ? fabs(c6) : INFINITY);
        if (least < scales->least_coefficient) {
            scales->least_coefficient = least;
            scales->least_pair = n;
        }
    }
    free(atoms);
    scales->mean_lj = weight > 0 ? sum / weight : has_potentials(&model->potentials) ? 0 : 1;
}

/* From the strongest force that two atoms meet as they come in with this energy: for Lennard-Jones and its
 * epsilon, that is about 50 epsilon / sigma. An EAM file holds r times the energy. */
static double table_scale(const double *values, int points, double start, double step, bool times_r,
                          double energy) {
    double strongest = 0, at_cutoff = 0, outer = 0;
    for (int n = points - 1; n > 0; n--) {
        double u = times_r ? values[n] / (start + n * step) : values[n];
        if (n == points - 1)
            at_cutoff = outer = u;
        strongest = fmax(strongest, fmin(fabs(u - outer), 100 * energy) / step);
        outer = u;
        if (u - at_cutoff > energy || u - at_cutoff < -100 * energy)
            break;
    }
    return strongest / 64;
}

static void note_table(Scales *scales, double scale) {
    note_scale(scales, scale);
    scales->mean_lj = fmax(scales->mean_lj, scale);
}

static void survey_potentials(const Model *model, Scales *scales) {
    const Potentials *given = &model->potentials;
    double energy =
        model->units == UNITS_REDUCED ? 1 : 10; /* of a brisk collision; ten times that in a metal */
    int points = given->arrays[TABLE_ENERGY].columns;
    for (int table = 0; table < table_count(given); table++) {
        const double *range = potentials_row(given, TABLE_RANGE, table);
        note_table(scales, table_scale(potentials_row(given, TABLE_ENERGY, table), points, range[0],
                                       (range[1] - range[0]) / (points - 1), false, energy));
    }
    for (int pair = 0; pair < given->arrays[EAM_PAIR].rows; pair++) {
        points = (int)fmin(given->arrays[EAM_PAIR].columns, given->eam_cutoff / given->r_step + 1);
        double scale =
            table_scale(potentials_row(given, EAM_PAIR, pair), points, 0, given->r_step, true, 10 * energy);
        /* Few collisions are that hard, and the embedding pulls against them, even where phi is 0. */
        note_table(scales, fmax(scale / 4, energy / given->eam_cutoff));
    }
}

static bool has_bonds(const Model *model) {
    return model->term_count[STYLE_BOND_HARMONIC] || model->term_count[STYLE_BOND_GROMOS] ||
           model->term_count[STYLE_CONSTRAINT];
}

/* Free ions in a large box keep far apart. A box that changes cannot tell that, since the unit must stay the
 * same. */
static double charge_distance(const Model *model, const Scales *scales) {
    if (has_bonds(model) || model_box_varies(model))
        return scales->length;
    double spacing = pow(box_volume(&model->box) / (double)model->atoms, 1.0 / box_dimensions(&model->box));
    return fmax(scales->length,
                model->coulomb.method == COULOMB_PME ? spacing : fmin(spacing, model->coulomb.cutoff));
}

static void survey_charges(const Model *model, Scales *scales) {
    double largest = 0;
    for (int kind = 0; kind < model->kind_count; kind++)
        largest = fmax(largest, fabs(model->kinds[kind].charge));
    for (int kind = 0; kind < model->kind_count; kind++) {
        double charge = fabs(model->kinds[kind].charge);
        note_scale(scales,
                   model->coulomb.constant * charge * largest / pow(charge_distance(model, scales), 2));
        scales->mean_charge2 += (double)model->population[kind] / (double)model->atoms * charge * charge;
    }
}

static double term_scale(const Model *model, const Scales *scales, const KindTerm *term) {
    const ParameterTable *table = &model->parameters[term->style];
    const double *row = table->values + (size_t)term->row * table->width, length = scales->length;
    if (term->style == STYLE_PAIR)
        return lj_scale(scales, row[0], row[1], 2.5 * length) +
               fabs(row[2]) * model->coulomb.constant / (length * length);
    if (term->style == STYLE_BOND_GROMOS) /* a spring of constant 2 k b^2 */
        return 2 * row[0] * pow(row[1] > 0 ? row[1] : length, 3);
    if (term->style < STYLE_FIRST_ANGLE) /* a spring constant and a length */
        return fabs(row[0]) * (row[1] > 0 ? row[1] : length);
    if (term->style == STYLE_DIHEDRAL_BENDING) /* one factor, and a polynomial */
        return fabs(row[0]) * (fabs(row[1]) + fabs(row[2]) + fabs(row[3]) + fabs(row[4]) + fabs(row[5])) /
               length;
    bool all_energies =
        term->style == STYLE_DIHEDRAL_OPLS || term->style == STYLE_DIHEDRAL_RB || term->style == STYLE_CMAP;
    double energy = 0;
    for (int n = 0; n < (all_energies ? table->width : 1); n++)
        energy = fmax(energy, fabs(row[n]));
    return energy / length;
}

static Scales survey(const Model *model) {
    Scales scales = {.length = model_cutoff(model) / 2.5, .weakest = INFINITY, .least_coefficient = INFINITY};
    survey_lj(model, &scales);
    survey_potentials(model, &scales);
    if (model->coulomb.method != COULOMB_NONE)
        survey_charges(model, &scales);
    for (const KindTerm *term = model->kind_terms; term < model->kind_terms + model->kind_term_count; term++)
        if (term->style != STYLE_EXCLUSION && term->style != STYLE_SCALED_PAIR &&
            term->style != STYLE_CONSTRAINT)
            note_scale(&scales, term_scale(model, &scales, term));
    return scales;
}

/* Atoms with this much kinetic energy press on each other this hard, and do not notice weaker forces. */
static void add_motion(Scales *scales, double energy) {
    scales->weakest = fmax(scales->weakest, energy / scales->length);
    scales->strongest = fmax(scales->strongest, energy / scales->length);
}

/* At the hotter end of a ramp, so that the unit is the same all along it. */
static double thermal_energy(const Model *model) {
    return model_boltzmann(model) * model_hottest(model);
}

static double finest_unit(const Scales *scales) {
    return fmax(HEADROOM * scales->strongest, ORDINARY_FORCE) / UNITS_HELD;
}

double choose_force_unit(const Model *model) {
    Scales scales = survey(model);
    add_motion(&scales, thermal_energy(model));
    bool molecular = model->units == UNITS_MOLECULAR;
    double coulomb = model->coulomb.constant * scales.mean_charge2;
    double unit = fmax(USUAL_UNIT * scales.mean_lj, molecular ? 0 : 16 * coulomb);
    unit = fmin(unit, COARSEST_UNIT * scales.weakest);
    if (molecular &&
        has_bonds(model)) /* at room temperature, light atoms press harder than their epsilon suggests */
        unit = fmax(unit, 2000);
    if (molecular) /* hydrogen bonds and contact ion pairs, which are rare where charges are over 1 nm apart
                    */
        unit = fmax(unit, fmin(160 * coulomb, 8000) / pow(fmax(charge_distance(model, &scales), 1), 2));
    return exp2(ceil(log2(fmax(unit, finest_unit(&scales)))));
}

/* Rounding shakes the atoms with forces of a few quanta, which a thermostat cannot undo. Energies, too, have
 * a resolution (physics/sum.h). */
static bool check_temperature(const Model *model, const Scales *scales, double unit, Error *error) {
    double quantum = unit / FIXED_PER_UNIT,
           least = fmax(4 * quantum * quantum * scales->length / scales->weakest, 0x1p-24);
    double coldest =
        model->settings.thermostat == THERMOSTAT_NONE ? 0 : model_hottest(model); /* 0 for none */
    FOR_EACH (const Bath, bath, model->protocol.baths) {
        if (bath_hottest(bath) > 0 && (coldest == 0 || bath_hottest(bath) < coldest))
            coldest = bath_hottest(bath);
    }
    if (coldest == 0 || model_boltzmann(model) * coldest >= least)
        return true;
    return error_set(error, STATUS_INPUT,
                     "the temperature of %g is too low to be held, since rounding would heat the atoms; use "
                     "0, or at least %.1e",
                     coldest, 1.1 * least / model_boltzmann(model));
}

bool check_force_unit(const Model *model, double kinetic, Error *error) {
    Scales scales = survey(model);
    double unit = choose_force_unit(model);
    if (scales.least_coefficient < FLT_MIN * fmax(unit, 1))
        return error_set(
            error, STATUS_INPUT,
            "/forcefield/lj, types %d and %d: sigma is too small for single precision, with a "
            "coefficient of %g; use units in which sigma is near 1, or epsilon 0 for no interaction",
            scales.least_pair / model->type_count, scales.least_pair % model->type_count,
            scales.least_coefficient);
    if (!check_temperature(model, &scales, unit, error))
        return false;
    add_motion(&scales, fmax(thermal_energy(model), kinetic));
    if (finest_unit(&scales) <= COARSEST_UNIT * fmax(scales.weakest, NEGLIGIBLE * fmin(scales.strongest, 1)))
        return true;
    return error_set(error, STATUS_INPUT,
                     "the force field has forces of the order of %g to %g, and the force quantum of %g would "
                     "round the weakest away; %s",
                     scales.weakest, scales.strongest, ldexp(unit, -22),
                     scales.strongest < 1 ? "use units in which forces are near 1"
                                          : "soften the stiffest terms, or make stiff bonds constraints");
}
