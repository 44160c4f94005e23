/* Chooses how the Ewald sum is computed: the cutoff of its pairs, a scheme of physics/splitting.h, and the
 * grid. The choice follows from the system alone, never from the ranks or the back end, since it decides the
 * bits of the trajectory. */
#ifndef SLABMD_MODEL_EWALD_H
#define SLABMD_MODEL_EWALD_H

#include "model/model.h"

/* From the cheapest to the most accurate. scripts/fit-ewald-schemes writes them. */
extern const EwaldScheme EWALD_SCHEMES[];
extern const int EWALD_SCHEME_COUNT;

/* False, with STATUS_INPUT, if no program could run with the input's grid, which then says nothing about the
 * accuracy that is wanted. */
bool ewald_check_input(const Coulomb *given, Error *error);

/* Completes model->coulomb.ewald, if the method is PME; what a checkpoint has stored there is kept. False,
 * with STATUS_INPUT, if the grid would be too large. */
bool ewald_choose(Model *model, Error *error);

/* An estimate of the relative error of the forces, for the scheme and the cutoff that were chosen. */
double ewald_error(const Model *model);

/* The longest box vectors that the present grid serves. */
void ewald_longest_vectors(const Ewald *ewald, double lengths[3]);

/* The same for a new box, with more points along any vector that has outgrown the grid. */
Ewald ewald_for_box(const Ewald *ewald, const Box *box);

/* False, with STATUS_INPUT, unless the grid has under 2^31 points, padding included. */
bool ewald_check_grid(const Ewald *ewald, Error *error);

/* The grid and the smoothing of --fields, for any Coulomb method. No pair uses its cutoff. */
Ewald ewald_for_fields(const Model *model);

#endif
