#include "forces/setup/corrections.h"

#include <stdlib.h>

#include "physics/pair.h"

/* From r^-power, at a distance where the switch acts. */
static double switch_takes(const PairModel *pairs, double r, int power) {
    PairTerms alone = {power == 12 ? 12.0f : 0.0f, power == 6 ? -6.0f : 0.0f, 0.0f, 0.0f};
    float inverse_r6 = (float)pow(r, -6);
    return lj_energy(alone, inverse_r6) -
           switched_lj(pairs, alone, (float)(r * r), (float)(1 / r), inverse_r6).energy;
}

/* The integral of r^2 times what is left out of r^-power: all beyond the cutoff, and what a switch takes
 * before it. */
static double missing_integral(const Model *model, const PairModel *pairs, double cutoff, int power) {
    enum { INTERVALS = 64 };
    double integral = pow(cutoff, 3 - power) / (power - 3);
    double start = model->lj.switch_distance, width = (cutoff - start) / INTERVALS;
    if (pairs->lj_switch == SWITCH_NONE)
        return integral;
    for (int n = 0; n <= INTERVALS; n++) { /* Simpson's rule */
        double r = start + n * width, weight = n % INTERVALS == 0 ? 1 : 2 + 2 * (n % 2);
        integral += r > 0 ? weight * width / 3 * r * r * switch_takes(pairs, r, power) : 0;
    }
    return integral + pairs->force_switch[power == 6].shift * pow(start, 3) / 3;
}

/* For a fluid that is uniform beyond the cutoff. */
static void add_tail(const Model *model, const PairModel *pairs, CorrectionTerms *per_volume) {
    int types = model->type_count;
    double *atoms = atoms_of_each_type(model), cutoff = -1, repulsive = 0, attractive = 0;
    for (int n = 0; n < types * types; n++) {
        if (model->lj.cutoff[n] <= 0)
            continue;
        if (model->lj.cutoff[n] != cutoff) {
            cutoff = model->lj.cutoff[n];
            repulsive = missing_integral(model, pairs, cutoff, 12);
            attractive = missing_integral(model, pairs, cutoff, 6);
        }
        double weight = 2 * PI * atoms[n / types] * atoms[n % types];
        if (model->lj.tail == TAIL_OPENMM && weight > 0) /* an atom also pairs with itself; the total stays */
            weight *= (1 + (n / types == n % types) / atoms[n % types]) / (1 + 1 / (double)model->atoms);
        double c12 = model->lj.c12[n], c6 = model->lj.c6[n];
        double energy = weight * (c12 * repulsive - c6 * attractive);
        /* By parts, the virial is three times the energy, and a term for the potential's jump. */
        double jump = pairs->lj_switch == SWITCH_NONE ? c12 * pow(cutoff, -9) - c6 * pow(cutoff, -3) : 0;
        per_volume->lj += energy;
        per_volume->virial += model->lj.tail_pressure ? 3 * energy + weight * jump : 0;
    }
    free(atoms);
}

/* The same for tables, whose integrals the file holds. */
static void add_table_tails(const Model *model, CorrectionTerms *per_volume) {
    const Potentials *given = &model->potentials;
    double *atoms = atoms_of_each_type(model);
    for (int table = 0; table < given->arrays[TABLE_TAIL].rows; table++) {
        const double *pair = potentials_row(given, TABLE_TYPES, table);
        double integral = *potentials_row(given, TABLE_TAIL, table),
               cutoff = potentials_row(given, TABLE_RANGE, table)[1];
        double jump = potentials_row(given, TABLE_ENERGY, table)[given->arrays[TABLE_ENERGY].columns - 1];
        double weight = (pair[0] == pair[1] ? 2 : 4) * PI * atoms[(int)pair[0]] * atoms[(int)pair[1]];
        per_volume->lj += weight * integral;
        per_volume->virial += integral != 0 ? weight * (3 * integral + jump * pow(cutoff, 3)) : 0;
    }
    free(atoms);
}

/* Each charge in its own reaction field; or under PME, minus its energy in its own ball of charge, which the
 * grid counts. */
static double self_energy(const Model *model, const ForceField *field) {
    const Ewald *ewald = &model->coulomb.ewald;
    double squares = 0, at_contact = field->tables.pairs.screening_energy[0];
    for (int kind = 0; kind < model->kind_count; kind++)
        squares += (double)model->population[kind] * pow(model->kinds[kind].charge, 2);
    if (field->has_pme) {
        double potential[LONG_SCREENING + 1];
        splitting_potential(ewald->scheme, potential);
        at_contact = -potential[0] / ewald->cutoff;
    }
    return 0.5 * model->coulomb.constant * at_contact * squares;
}

/* The grid leaves out the wave of zero length, as if a uniform background cancelled the net charge. The pairs
 * must then interact with that background too. */
static void add_background(const Model *model, CorrectionTerms *per_volume) {
    const Ewald *ewald = &model->coulomb.ewald;
    double net = model_charge(model);
    per_volume->coulomb =
        -PI / 3 * model->coulomb.constant * splitting_spread(ewald->scheme) * pow(net * ewald->cutoff, 2);
    if (model->box.open_axes) /* it fills the empty room too */
        per_volume->coulomb *= (model->box.faces[2][1] - model->box.faces[2][0]) / model->box.edges[2];
    per_volume->virial += 3 * per_volume->coulomb;
}

Corrections corrections_of(const Model *model, const ForceField *field) {
    Corrections corrections = {0};
    if (model->lj.tail)
        add_tail(model, &field->tables.pairs, &corrections.per_volume);
    add_table_tails(model, &corrections.per_volume);
    if (field->has_pme)
        add_background(model, &corrections.per_volume);
    if (field->tables.pairs.screens_exclusions)
        corrections.self_energy = self_energy(model, field);
    return corrections;
}
