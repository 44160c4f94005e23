/* Energies, temperature, pressure and the checksum. Kernels add them up as integers, so they are the same on
 * any number of ranks. Every call is collective, and changes no atom. */
#ifndef SLABMD_MD_OBSERVE_OBSERVABLES_H
#define SLABMD_MD_OBSERVE_OBSERVABLES_H

#include "forces/setup/corrections.h"
#include "md/integrate/verlet.h"

typedef struct {
    double bond, angle, dihedral, improper, cmap, lj, coulomb, restraint;
    double potential, kinetic, total;
    double conserved; /* the total, with every pair term shifted to zero at its cutoff, less History.work */
    double temperature, pressure, volume;
    double pressure_tensor[TENSOR_PARTS];
} Energies;

typedef struct {
    const Model *model;
    const Comm *comm;
    Forces *forces;
    Verlet *verlet;
    Corrections corrections;
    double mass; /* of all atoms */

    Energies energies; /* as last measured */
    History history;
    bool is_cold;              /* the velocities come from Langevin's steps (md/observe/pressure_kernels.h) */
    double drift_just_removed; /* its kinetic energy, if that was after the last friction step */
} Observables;

Observables observables_create(const Model *model, const Comm *comm, Forces *forces, Verlet *verlet);

int64_t degrees_of_freedom(const Model *model);

/* Local: energy that a thermostat has added to the whole system. */
void note_work(Observables *observables, double energy);

/* Local: forgets the temperature of an earlier friction step. */
void observables_begin_stretch(Observables *observables);

/* Adds up what kernels have accumulated on all ranks, and clears it, but for SUM_THERMAL. */
void read_sums(const Observables *observables, Sum totals[SUM_COUNT]);

void measure_forces(Observables *observables); /* computes them again, with their energies and virial */

Kinetics observe_kinetics(Observables *observables);
void observe_centre_of_mass(Observables *observables, double centre[3]); /* unwrapped, in box edges */
uint64_t observe_checksum(Observables *observables);

/* Sets `energies` and `history`. `thermal` takes the temperature from the last friction step. */
void observe_all(Observables *observables, bool thermal);

#endif
