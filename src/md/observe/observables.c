#include "md/observe/observables.h"

#include "md/observe/parts.h"

Observables observables_create(const Model *model, const ForceField *field) {
    return (Observables){.model = model,
                         .corrections = corrections_of(model, field),
                         .inertia = inertia_of(model, WHOLE_SYSTEM),
                         .freedom = freedom_of(model, WHOLE_SYSTEM)};
}

/* The kinetic energy has the motion of held atoms in it, so with holds a thermometer gives the temperature.
 */
static double temperature_of(const Observables *observables, Kinetics kinetics, const Readings *readings) {
    const Model *model = observables->model;
    if (model->protocol.holds.count)
        return readings->temperature[MOST_ITEMS];
    double heat =
        (temperature_ignores_drift(model) ? heat_of(kinetics) : kinetics.energy) + kinetics.kick_energy;
    return observables->freedom > 0 ? 2 * heat / (observables->freedom * model_boltzmann(model)) : 0;
}

/* In the order of protocol_reading_names(). A stress is the pressure's opposite, and so positive in tension.
 */
static void set_readings(Energies *e, const Protocol *protocol, const Observation *observation) {
    const Readings *readings = &observation->readings;
    double *next = e->readings;
    for (int n = 0; n < protocol->baths.count; n++)
        *next++ = readings->temperature[n];
    for (int n = 0; n < protocol->pulls.count; n++) {
        *next++ = readings->coordinate[n];
        *next++ = readings->force[n];
    }
    FOR_EACH (const Deformation, deformation, protocol->deformations) {
        *next++ = observation->box.edges[deformed_axis(deformation)] / deformation->start_length - 1;
        *next++ = -e->pressure_tensor[deformed_axis(deformation)];
    }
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

    double volume = box_filled_volume(&observation->box);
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
                    .temperature = temperature_of(observables, kinetics, &observation->readings),
                    .volume = volume};
    e->potential =
        e->bond + e->angle + e->dihedral + e->improper + e->cmap + e->lj + e->coulomb + e->restraint;
    e->total = e->potential + e->kinetic;
    e->conserved = e->total - sum_value(totals[SUM_EDGE]) - sum_value(history->work);
    set_pressure(e, observables->model, totals, extra.virial);
    set_readings(e, &observables->model->protocol, observation);
}
