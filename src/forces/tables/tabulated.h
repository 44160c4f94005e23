/* The forces of pair tables and of the embedded-atom method (EAM), as further passes over the pair list.
 * Every function here takes null for a system that has neither. */
#ifndef SLABMD_FORCES_TABLES_TABULATED_H
#define SLABMD_FORCES_TABLES_TABULATED_H

#include "forces/lists.h"

typedef struct Tabulated Tabulated;

/* Before the halo is planned. Release it with free(). */
Tabulated *tabulated_create(const Model *model, Lists *lists, Halo *halo);

void tabulated_plan(Tabulated *tabulated); /* after lists_plan() */

/* All that the zone's pairs give without further messages: the forces of tables, and EAM's densities. */
void tabulated_pairs(Tabulated *tabulated, Zone zone);

/* Collective; after tabulated_pairs() of both zones. */
void eam_forces(Tabulated *tabulated);

void tabulated_measure(Tabulated *tabulated);

/* Whether the density at an atom of this rank has ever been beyond the end of its embedding function. */
bool eam_has_overrun(const Tabulated *tabulated);

#endif
