/* The PairModel of physics/pair_model.h. */
#ifndef SLABMD_FORCES_SETUP_PAIR_TABLES_H
#define SLABMD_FORCES_SETUP_PAIR_TABLES_H

#include "forces/setup/force_field.h"

/* Sets the field's pair model, unit of force, cutoff and what it knows of charges. */
void pair_tables_upload(Device *device, const Model *model, ForceField *field);

/* Sets the polynomials of the pairs under PME. */
void set_up_splitting(PairModel *pairs, const Ewald *ewald);

float squared_cutoff(const Box *box, double cutoff);

int32_t species_tag(const Model *model, const ForceField *field, const Kind *kind);

#endif
