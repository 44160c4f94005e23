/* Energies, temperature and pressure, from the totals of an Observation. Nothing here asks the device or
 * another rank. */
#ifndef SLABMD_MD_OBSERVE_OBSERVABLES_H
#define SLABMD_MD_OBSERVE_OBSERVABLES_H

#include "forces/setup/corrections.h"
#include "md/observe/observer_kernels.h"

typedef struct {
    double bond, angle, dihedral, improper, cmap, lj, coulomb, restraint;
    double potential, kinetic, total;
    double conserved; /* the total, with every pair term shifted to zero at its cutoff, less History.work */
    double temperature, pressure, volume;
    double pressure_tensor[TENSOR_PARTS];
    double readings[MOST_READINGS]; /* as protocol_reading_names() lists them */
} Energies;

/* As of the last observation. */
typedef struct {
    const Model *model;
    Corrections corrections;
    Inertia inertia;
    double freedom;    /* degrees of */
    Sum friction_work; /* in this run so far */
    Energies energies;
    History history;
} Observables;

Observables observables_create(const Model *model, const ForceField *field);

/* Every observation must come here, and only once. */
void observables_update(Observables *observables, const Observation *observation);

#endif
