/* A rank's part of the box: its atoms, their cells, migration and the halo, and the plan that sizes them. */
#ifndef SLABMD_DOMAIN_DOMAIN_H
#define SLABMD_DOMAIN_DOMAIN_H

#include "domain/halo.h"
#include "domain/migrate.h"
#include "model/model.h"

typedef struct {
    const Comm *comm;
    Box box; /* as the device last reported it */
    /* A plan holds for any box whose widths are within this fraction of those that it was made for. Its
     * margins, which are in position units, are those of the narrowest such box. */
    double box_tolerance;
    Box narrowest;
    int64_t total_atoms;
    BlockGrid grid;
    Block block; /* this rank's */
    Reach reach;

    Atoms atoms;
    Cells cells;
    Migration migration;
    Halo halo;
} Domain;

/* All collective. `kinds` is in the device's memory. Takes over and frees the share's atoms; they reach
 * their owners in the first migration. */
void domain_init(Domain *domain, const Model *model, Share *share, const KindTraits *kinds, const int grid[3],
                 Reduction *reduction);
void domain_destroy(Domain *domain);

Box domain_narrowest_box(const Domain *domain); /* local: what a plan made now would hold for */

/* Sizes everything for pairs up to `list_radius` apart and terms that reach `term_reach` from their corner,
 * and for what the last rebuild found that it needed. A rebuild must follow. */
void domain_plan(Domain *domain, double list_radius, double term_reach);

/* Whether a halo atom that is near a home atom might lie below it, having come round the periodic box. If
 * not, a near pair is this rank's exactly when no axis has both its atoms outside the block. */
bool domain_halo_wraps(const Domain *domain);

#endif
