/* Which atoms may move along which axes, and how many degrees of freedom that leaves. */
#ifndef SLABMD_MODEL_FREEDOM_H
#define SLABMD_MODEL_FREEDOM_H

#include "model/model.h"
#include "physics/held.h"

#define WHOLE_SYSTEM ((Part){NULL, ALL_AXES})

static inline unsigned model_axes(const Model *model) {
    return model->box.is_flat ? 3 : ALL_AXES;
}

Held held_in(const Model *model, uint32_t groups); /* for an atom with these Kind.groups */

/* Whether it stands still along all axes. */
bool is_frozen(const Model *model, uint32_t groups);

/* The axes along which atoms of this kind belong to the part. Held axes belong to none. */
unsigned axes_in_part(const Model *model, Part part, const Kind *kind);

/* The sum of the constant forces on an atom of this kind. */
void constant_force_on(const Model *model, const Kind *kind, double force[3]);

/* The axes along which the centre of mass does not drift, because something outside takes up momentum. There
 * its motion counts as heat, and Settings.remove_drift leaves it alone. */
unsigned model_restrained_axes(const Model *model);

/* What is left after holds, constraints, and the part's share of the centres that are kept at rest. */
double freedom_of(const Model *model, Part part);

static inline int64_t degrees_of_freedom(const Model *model) {
    return llround(freedom_of(model, WHOLE_SYSTEM));
}

/* Adds this rank's share to Protocol.constrained_halves. False, with STATUS_INPUT, for a constraint that a
 * hold would work against. */
bool count_constraints(Model *model, const Share *share, Error *error);

#endif
