/* The velocities that a run starts with. The host does this once, and waits for the device as it goes. Every
 * call is collective, and all but the first need the lists and the forces. */
#ifndef SLABMD_MD_START_H
#define SLABMD_MD_START_H

#include "md/couple/coupling.h"

/* Maxwell's distribution, less the total momentum. */
void draw_velocities(const Model *model, const Comm *comm, Share *share);

/* Fits drawn velocities to the constraints, and scales them to exactly the temperature. */
void set_temperature(const Couplings *couplings);

/* For a run that does not go on with a checkpoint's History. It starts without the drift that Langevin's
 * thermostat or released restraints have left, or that the settings forbid. */
History begin_history(const Couplings *couplings);

/* Bussi's thermostat can only scale the motion that there is. So atoms at rest would stay at rest, and since
 * all sums are exact, a symmetric start would stay symmetric for ever. This adds random velocities, with a
 * thousandth of the thermal energy and no momentum, and returns the energy that it has added. */
double stir_velocities(const Couplings *couplings, int64_t step);

#endif
