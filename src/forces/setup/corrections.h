/* The Corrections of physics/corrections.h. */
#ifndef SLABMD_FORCES_SETUP_CORRECTIONS_H
#define SLABMD_FORCES_SETUP_CORRECTIONS_H

#include "forces/setup/force_field.h"
#include "physics/corrections.h"

Corrections corrections_of(const Model *model, const ForceField *field);

#endif
