#include "forces/setup/pair_tables.h"

#include <stdlib.h>

#include "base/memory.h"
#include "forces/setup/force_unit.h"
#include "physics/fixed_force.h"

static double power_of_two_above(double value) {
    return exp2(ceil(log2(value)));
}

/* From a polynomial in s, times `scale`, to one in t, where s = t * slope + shift. This is Horner's rule, on
 * whole polynomials. */
static void substitute(const double *in_s, int terms, double slope, double shift, double scale, float *in_t) {
    double sum[LONG_SCREENING + 1] = {0};
    for (int n = terms - 1; n >= 0; n--)
        for (int k = terms - 1; k >= 0; k--)
            sum[k] = shift * sum[k] + (k ? slope * sum[k - 1] : in_s[n]);
    for (int k = 0; k < terms; k++)
        in_t[k] = (float)(scale * sum[k]);
}

void set_up_splitting(PairModel *pairs, const Ewald *ewald) {
    double cutoff = ewald->cutoff, potential[LONG_SCREENING + 1];
    /* In units far from the usual ones, the coefficients of r^2 would leave the range of floats. */
    bool is_short = ewald->scheme->terms == SHORT_SCREENING && fabs(log2(cutoff)) < 8;
    double slope = is_short ? 1 / (cutoff * cutoff) : 0.5, shift = is_short ? 0 : 0.5;
    pairs->is_ewald = pairs->screens_exclusions = true;
    pairs->screening_terms = is_short ? SHORT_SCREENING : LONG_SCREENING;
    pairs->screening_rate = is_short ? 1.0f : (float)(2 / (cutoff * cutoff));
    pairs->screening_offset = is_short ? 0.0f : -1.0f;
    splitting_potential(ewald->scheme, potential);
    substitute(ewald->scheme->a, pairs->screening_terms, slope, shift, pow(cutoff, -3), pairs->screening);
    substitute(potential, pairs->screening_terms + 1, slope, shift, -1 / cutoff, pairs->screening_energy);
}

/* Two atoms exactly half a box apart see each other on the same side, so their forces would not be opposite.
 * No cutoff reaches them, however its square rounds. */
float squared_cutoff(const Box *box, double cutoff) {
    float half_box = 0.5f * (float)box_least_width(box);
    return fminf((float)(cutoff * cutoff), half_box * half_box);
}

/* Returns the cutoff. */
static double set_up_coulomb(PairModel *pairs, const Model *model) {
    const Coulomb *coulomb = &model->coulomb;
    double cutoff = coulomb->method == COULOMB_PME ? coulomb->ewald.cutoff : coulomb->cutoff;
    pairs->coulomb_cutoff2 = squared_cutoff(&model->box, cutoff);
    pairs->screening_terms = CONSTANT_SCREENING;
    pairs->screening_rate = 1.0f;
    if (coulomb->method == COULOMB_CUTOFF) {
        pairs->coulomb_edge = (float)(1 / cutoff);
    } else if (coulomb->method == COULOMB_REACTION_FIELD) {
        double k = (coulomb->dielectric - 1) / (2 * coulomb->dielectric + 1) / pow(cutoff, 3);
        pairs->screening[0] = (float)(2 * k);
        pairs->screening_energy[0] = (float)(-1 / cutoff - k * cutoff * cutoff);
        pairs->screening_energy[1] = (float)k;
        pairs->screens_exclusions = coulomb->excluded_pairs;
    } else {
        set_up_splitting(pairs, &coulomb->ewald);
    }
    return cutoff;
}

/* For r^-power, switched from a to c. The energy and the force reach 0 at c, and in GROMACS's form so does
 * the force's slope. */
static ForceSwitch force_switch_for(LjModifier modifier, double power, double a, double c) {
    if (modifier == LJ_CHARMM_FORCE_SWITCH) {
        double inner = pow(a, -power / 2), outer = pow(c, -power / 2);
        return (ForceSwitch){(float)inner, {(float)(outer / (inner - outer))}, (float)(inner * outer)};
    }
    double width = c - a, scale = pow(c, -power - 2);
    double square = -scale * ((power + 4) * c - (power + 1) * a) / pow(width, 2);
    double cube = scale * ((power + 3) * c - (power + 1) * a) / pow(width, 3);
    double shift = pow(c, -power) - power * pow(width, 3) * (square / 3 + cube * width / 4);
    return (ForceSwitch){(float)a, {(float)square, (float)cube}, (float)shift};
}

static void set_up_switch(PairModel *pairs, const LennardJones *lj, double cutoff) {
    static const Switch switches[] = {[LJ_SWITCH] = SWITCH_IN_R,
                                      [LJ_CHARMM] = SWITCH_IN_R2,
                                      [LJ_GROMACS_FORCE_SWITCH] = SWITCH_FORCE_GROMACS,
                                      [LJ_CHARMM_FORCE_SWITCH] = SWITCH_FORCE_CHARMM};
    pairs->lj_form = LJ_GENERAL;
    pairs->lj_switch = switches[lj->modifier];
    if (pairs->lj_switch >= SWITCH_FORCE_GROMACS) {
        pairs->force_switch[0] = force_switch_for(lj->modifier, 12, lj->switch_distance, cutoff);
        pairs->force_switch[1] = force_switch_for(lj->modifier, 6, lj->switch_distance, cutoff);
        return;
    }
    int power = lj->modifier == LJ_SWITCH ? 1 : 2;
    pairs->switch_start = (float)pow(lj->switch_distance, power);
    pairs->switch_rate = (float)(1 / (pow(cutoff, power) - pow(lj->switch_distance, power)));
}

/* Returns the longest cutoff. */
static double set_up_lj(Device *device, PairModel *pairs, const Model *model) {
    const LennardJones *lj = &model->lj;
    int entries = model->type_count * model->type_count;
    LjPair *table = allocate(entries, sizeof *table);
    float *cutoff2 = allocate(entries, sizeof *cutoff2);
    double longest = 0;
    pairs->lj_form = model->type_count == 1 ? LJ_ONE_TYPE : LJ_TABLE;
    pairs->types_without_lj = pairs->screening_terms ? UINT64_MAX : 0;
    for (int n = 0; n < entries; n++) {
        if ((lj->c12[n] != 0 || lj->c6[n] != 0) && n / model->type_count < 64)
            pairs->types_without_lj &= ~((uint64_t)1 << n / model->type_count);
        table[n] = (LjPair){(float)(12 * lj->c12[n] / pairs->force_unit),
                            (float)(6 * lj->c6[n] / pairs->force_unit)};
        cutoff2[n] = squared_cutoff(&model->box, lj->cutoff[n]);
        longest = fmax(longest, lj->cutoff[n]);
        if (cutoff2[n] != cutoff2[0] || cutoff2[n] < pairs->coulomb_cutoff2)
            pairs->lj_form = LJ_GENERAL;
    }
    pairs->only_pair = table[0];
    pairs->lj = device_upload(device, table, entries, sizeof *table);
    pairs->lj_cutoff2 = device_upload(device, cutoff2, entries, sizeof *cutoff2);
    free(table);
    free(cutoff2);

    pairs->lj_shifted = lj->modifier == LJ_SHIFT;
    if (lj_is_switched(lj) && lj->switch_distance < longest)
        set_up_switch(pairs, lj, longest);
    return longest;
}

void pair_tables_upload(Device *device, const Model *model, ForceField *field) {
    PairModel *pairs = &field->tables.pairs;
    double largest_charge = 0;
    for (int kind = 0; model->coulomb.method != COULOMB_NONE && kind < model->kind_count; kind++)
        if (fabs(model->kinds[kind].charge) > largest_charge) /* with fmax(), GCC 12 crashes on ARM */
            largest_charge = fabs(model->kinds[kind].charge);
    largest_charge *= sqrt(model->coulomb.constant);
    bool charged = largest_charge > 0;

    pairs->force_unit = (float)choose_force_unit(model);
    field->tables.fixed_per_force = FIXED_PER_UNIT / pairs->force_unit;
    pairs->type_count = model->type_count;
    pairs->type_mask = (int)power_of_two_above(model->type_count) - 1;
    if (charged) {
        field->has_pme = model->coulomb.method == COULOMB_PME;
        field->charge_per_tag = power_of_two_above(largest_charge * 1.001) * 0x1p-31;
        field->cutoff = set_up_coulomb(pairs, model);
        pairs->charge_product = (float)(field->charge_per_tag * field->charge_per_tag / pairs->force_unit);
    }
    field->cutoff = fmax(field->cutoff, set_up_lj(device, pairs, model));
    pairs->cutoff2 = squared_cutoff(&model->box, field->cutoff);
    pairs->tabulated = has_potentials(&model->potentials);
    pairs->has_plain_coulomb = charged && !pairs->tabulated;
    field->has_plain_pairs = field->cutoff > 0;
    field->cutoff = fmax(field->cutoff, potentials_cutoff(&model->potentials));
}

int32_t species_tag(const Model *model, const ForceField *field, const Kind *kind) {
    if (field->charge_per_tag == 0 || kind->charge == 0)
        return kind->type;
    double period = field->tables.pairs.type_mask + 1;
    double charge = kind->charge * sqrt(model->coulomb.constant) / field->charge_per_tag;
    return (int32_t)(rint((charge - kind->type) / period) * period + kind->type);
}
