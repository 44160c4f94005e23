/* What a protocol does to the atoms at every step: holds, reflecting walls, and the changing temperatures of
 * Langevin baths. A Coupling with so short a period would cut every step in two, so these wrap the Integrator
 * instead, with one kernel each. md/couple/guide_kernels.h has the methods. */
#ifndef SLABMD_MD_COUPLE_GUIDES_H
#define SLABMD_MD_COUPLE_GUIDES_H

#include "md/couple/guide_kernels.h"
#include "md/integrate/verlet.h"

typedef struct {
    Integrator inner;
    const Verlet *verlet;
    HoldArguments hold; /* each of these is idle while its table is null */
    MirrorArguments mirror;
    WarmthArguments warmth;
    int kinds;
} Guides;

/* Returns `inner` itself if the model asks for none of this. */
Integrator guides_init(Guides *guides, Integrator inner, Verlet *verlet, const Model *model);

#endif
