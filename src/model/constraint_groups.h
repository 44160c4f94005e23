/* What an atom's constraints make of it. A star or a lone triangle is a group (physics/atom.h), which one
 * thread solves. Any other shape is a cluster of coupled constraints (md/clusters/clusters.h). Which it is
 * shows within two constraints of the atom. */
#ifndef SLABMD_MODEL_CONSTRAINT_GROUPS_H
#define SLABMD_MODEL_CONSTRAINT_GROUPS_H

#include "model/tiling.h"

/* `list` is scratch, all zero at first; free `list.terms` at the end. */
typedef struct {
    const Tiling *tiling;
    const double *lengths; /* the constraints' parameters */
    TermList list;
} GroupFinder;

/* Fills in the kind's `leader` and `group`, or else its count of `links`. False, with STATUS_INPUT, for a
 * triangle that cannot be. */
bool constraint_group_join(GroupFinder *finder, int id, Kind *kind, Error *error);

#endif
