/* Running a simulation whose options have a force tolerance, and whose Integrator is therefore
 * md/integrate/fire.h. Every call is collective. */
#ifndef SLABMD_MD_MINIMIZE_H
#define SLABMD_MD_MINIMIZE_H

#include "md/simulation.h"

typedef struct {
    int64_t step;     /* at which the atoms last moved */
    double max_force; /* on any atom, less what its constraints bear */
    bool converged;
} Descent;

/* The model for such a simulation, and its atoms: at rest at step 0, with nothing that would heat them or
 * change the box. It shares the given model's memory. Local. */
Model minimizer_model(const Model *model, Share *share);

/* simulation_advance() stops soon after convergence. The kinetic energy and the pressure that it measures are
 * of FIRE's velocities, and mean nothing. */
Descent minimizer_descent(const Simulation *simulation);

/* Stops the atoms, and measures the energies and the checksum. */
void minimizer_finish(Simulation *simulation);

/* Both local. With the atoms and their velocities, this is all that a stopped minimisation needs to go on. */
void minimizer_remember(const Simulation *simulation, double memory[FIRE_MEMORY]);
void minimizer_recall(Simulation *simulation, const double memory[FIRE_MEMORY]);

#endif
