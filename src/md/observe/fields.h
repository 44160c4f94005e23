/* Densities, potential and electric field on a grid. They use PME's machinery, on a grid that exists only
 * meanwhile. Point (i, j, k) lies at origin + (i, j, k) * edges / points. */
#ifndef SLABMD_MD_OBSERVE_FIELDS_H
#define SLABMD_MD_OBSERVE_FIELDS_H

#include "md/observe/field_sums.h"
#include "md/simulation.h"

/* Field number FIELD_DENSITY + t is the number density of type t. The first five exist only where the model
 * has a Coulomb method. */
enum {
    FIELD_CHARGE_DENSITY,
    FIELD_POTENTIAL,
    FIELD_ELECTRIC_X,
    FIELD_ELECTRIC_Y,
    FIELD_ELECTRIC_Z,
    FIELD_DENSITY
};

/* Local. The PME grid where there is one. */
void simulation_field_grid(const Simulation *simulation, int points[3]);

/* Collective. Hands rank 0 every field, one plane [y][x] of constant z at a time. The potential is energy per
 * unit of charge. */
typedef void (*PlaneSink)(void *context, int field, int z, const float *plane);
void simulation_collect_fields(Simulation *simulation, const int points[3], PlaneSink sink, void *context);

/* The same, for the mean of the samples in the mean of their boxes. The sums must have been handed over
 * (md/observe/sampler.h). */
Box mean_box(const Simulation *simulation, const Tally *tally);
void simulation_mean_fields(Simulation *simulation, const int points[3], const FieldSums *sums,
                            PlaneSink sink, void *context);

#endif
