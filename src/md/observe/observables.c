#include "md/observe/observables.h"

#include "model/site_groups.h"

Inertia inertia_of(const Model *model) {
    return (Inertia){model_mass(model), model_restrained_axes(model)};
}

Observables observables_create(const Model *model, const ForceField *field) {
    return (Observables){
        .model = model, .corrections = corrections_of(model, field), .inertia = inertia_of(model)};
}

/* Only Langevin's thermostat and restraints heat the centre of mass. */
int64_t degrees_of_freedom(const Model *model) {
    const Settings *settings = &model->settings;
    int dimensions = box_dimensions(&model->box);
    return dimensions * (model->atoms - model_sites(model)) - model->term_count[STYLE_CONSTRAINT] -
           (settings->thermostat == THERMOSTAT_LANGEVIN && !settings->remove_drift
                ? 0
                : dimensions - __builtin_popcount(model_restrained_axes(model)));
}

/* A thermostat that leaves the centre of mass alone does not count its drift as heat. */
static double temperature_of(const Model *model, Kinetics kinetics) {
    double freedom = (double)degrees_of_freedom(model);
    bool ignores_drift = model->settings.thermostat == THERMOSTAT_BUSSI || model->settings.remove_drift;
    double heat = (ignores_drift ? heat_of(kinetics) : kinetics.energy) + kinetics.kick_energy;
    return freedom > 0 ? 2 * heat / (freedom * model_boltzmann(model)) : 0;
}

static void set_pressure(Energies *e, const Model *model, const Sum totals[SUM_COUNT], double extra_virial) {
    for (int n = 0; n < TENSOR_PARTS; n++) {
        double virial = sum_value(totals[SUM_VIRIAL + n]) + sum_value(totals[SUM_MOTION + n]) +
                        (n < 3 ? extra_virial / 3 : 0);
        e->pressure_tensor[n] = virial / e->volume * model_pressure_unit(model);
    }
    e->pressure =
        (e->pressure_tensor[0] + e->pressure_tensor[1] + e->pressure_tensor[2]) / box_dimensions(&model->box);
}

static Sum sum_of_both(Sum a, Sum b) {
    return sum_carry((Sum){a.whole + b.whole, a.fraction + b.fraction});
}

void observables_update(Observables *observables, const Observation *observation) {
    const Sum *totals = observation->totals;
    History *history = &observables->history;
    observables->friction_work = sum_of_both(observables->friction_work, totals[SUM_FRICTION_WORK]);
    *history = observation->history;
    history->work = sum_of_both(history->work, observables->friction_work);
    history->checksum = checksum_of(totals[SUM_CHECKSUM]);

    double volume = box_volume(&observation->box);
    CorrectionTerms extra = corrections_at(&observables->corrections, volume);
    Kinetics kinetics = kinetics_of(totals + SUM_KINETICS, observables->inertia);
    Energies *e = &observables->energies;
    *e = (Energies){.bond = sum_value(totals[SUM_BOND]),
                    .angle = sum_value(totals[SUM_ANGLE]),
                    .dihedral = sum_value(totals[SUM_DIHEDRAL]),
                    .improper = sum_value(totals[SUM_IMPROPER]),
                    .cmap = sum_value(totals[SUM_CMAP]),
                    .lj = sum_value(totals[SUM_LJ]) + extra.lj,
                    .coulomb = sum_value(totals[SUM_COULOMB]) + extra.coulomb,
                    .restraint = sum_value(totals[SUM_RESTRAINT]),
                    .kinetic = kinetics.energy,
                    .temperature = temperature_of(observables->model, kinetics),
                    .volume = volume};
    e->potential =
        e->bond + e->angle + e->dihedral + e->improper + e->cmap + e->lj + e->coulomb + e->restraint;
    e->total = e->potential + e->kinetic;
    e->conserved = e->total - sum_value(totals[SUM_EDGE]) - sum_value(history->work);
    set_pressure(e, observables->model, totals, extra.virial);
}
