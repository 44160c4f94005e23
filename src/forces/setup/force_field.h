/* From the force field as the user gave it to the tables that kernels read. Nothing here depends on the
 * state or on the number of ranks. */
#ifndef SLABMD_FORCES_SETUP_FORCE_FIELD_H
#define SLABMD_FORCES_SETUP_FORCE_FIELD_H

#include "device/device.h"
#include "forces/view.h"
#include "model/model.h"

typedef struct {
    FieldTables tables;
    const KindTraits *traits; /* in the device's memory, as the tables' arrays are */
    int parameter_rows;
    double cutoff;
    double charge_per_tag; /* a species tag times this is q sqrt(k); 0 if no charges interact */
    bool has_plain_pairs;  /* Lennard-Jones or Coulomb */
    bool has_pme;
    bool has_rigid_exclusions;                 /* see forces/pair/rigid_exclusions.h */
    int64_t listed_pairs, terms[TERM_CLASSES]; /* in the whole system */
    int64_t groups;                            /* likewise; none without constraints or sites */
    int64_t coupled_atoms;                     /* which belong to no group */
    int64_t triangles;                         /* among them, with two equal sides */
} ForceField;

ForceField force_field_upload(Device *device, const Model *model);

/* Whether the step computes this one of a kind's exclusions and listed pairs. */
bool is_listed(const ForceField *field, const Kind *kind, const KindTerm *pair);

#endif
