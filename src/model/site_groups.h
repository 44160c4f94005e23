/* A virtual site, its parents, and all atoms that sites or constraint groups join to those form a site group.
 * It migrates whole, with the atom that is its anchor, so placing sites and spreading their forces take no
 * message. */
#ifndef SLABMD_MODEL_SITE_GROUPS_H
#define SLABMD_MODEL_SITE_GROUPS_H

#include "model/constraint_groups.h"

/* Keeps the group that it last traced, since the next atom is likely to be in it too. All zero but for the
 * finder at first; free `list.terms` at the end. */
typedef struct {
    GroupFinder *finder;
    TermList list;
    int count, members[MAX_SITE_GROUP];
    int anchor; /* -1 for a group without a site */
} SiteGroup;

/* Fills in the kind's `site`, `site_level` and `anchor`, given its mass and leader. False, with STATUS_INPUT,
 * if the atom's mass or terms do not go together, or if its group is too large. */
bool site_group_join(SiteGroup *group, int id, Kind *kind, Error *error);

/* Takes away the sites' velocities, which mean nothing. Neither do their positions, but tiling goes by them:
 * so in a `whole` listing each site moves onto its first parent, or onto the atom that this is built on. */
void site_groups_seat(Listing *listing, bool whole);

/* In the whole system. */
int64_t model_sites(const Model *model);
bool model_has_groups(const Model *model); /* of constraints or of sites */

#endif
