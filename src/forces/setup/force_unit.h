/* The unit in which pair forces are computed, 2^22 quanta (physics/fixed_force.h). It follows from the force
 * field, and in odd cases the set temperature, but never from the atoms' state, so a continued run finds the
 * same. */
#ifndef SLABMD_FORCES_SETUP_FORCE_UNIT_H
#define SLABMD_FORCES_SETUP_FORCE_UNIT_H

#include "model/model.h"

/* A power of two. */
double choose_force_unit(const Model *model);

/* False, with STATUS_INPUT, if no unit suits all forces that matter. `kinetic` is the mean energy of an atom.
 */
bool check_force_unit(const Model *model, double kinetic, Error *error);

#endif
