/* What energies and virial hold that does not depend on the positions: the tail of the Lennard-Jones
 * potential, and Ewald's self and background terms. */
#ifndef SLABMD_FORCES_SETUP_CORRECTIONS_H
#define SLABMD_FORCES_SETUP_CORRECTIONS_H

#include "forces/setup/force_field.h"

typedef struct {
    double lj, coulomb;
    double virial; /* its trace, which the axes share equally */
} Corrections;

Corrections corrections_of(const Model *model, const ForceField *field, double volume);

#endif
