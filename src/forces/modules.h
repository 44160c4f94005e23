/* The list of forces. A new force adds its header of kernels and its two rows here, and edits no other shared
 * file (forces/module.h). */
#ifndef SLABMD_FORCES_MODULES_H
#define SLABMD_FORCES_MODULES_H

#include "forces/bonded/term_kernels.h"
#include "forces/external/constant_kernels.h"
#include "forces/external/pull_kernels.h"
#include "forces/external/restraint_kernels.h"
#include "forces/external/slab_kernels.h"
#include "forces/external/wall_kernels.h"
#include "forces/pair/rigid_exclusions.h"
#include "forces/pme/grid_kernels.h"
#include "forces/pme/pme_kernels.h"
#include "forces/sites/site_kernels.h"
#include "forces/tables/tabulated_kernels.h"

/* Within a stage they are called in this order. PME's solver follows the pairs, since it may wait for other
 * ranks; and the sites come last, since they pass on the forces of all others. */
#define FORCE_MODULES(X) \
    X(pair_module)       \
    X(bonded_module)     \
    X(restraint_module)  \
    X(wall_module)       \
    X(constant_module)   \
    X(pull_module)       \
    X(slab_module)       \
    X(table_module)      \
    X(pme_module)        \
    X(site_module)

#define FORCE_KERNELS(X) \
    TERM_KERNELS(X)      \
    RESTRAINT_KERNELS(X) \
    RIGID_KERNELS(X)     \
    WALL_KERNELS(X)      \
    CONSTANT_KERNELS(X)  \
    PULL_KERNELS(X)      \
    SLAB_KERNELS(X)      \
    TABULATED_KERNELS(X) \
    PME_KERNELS(X)       \
    GRID_KERNELS(X)      \
    SITE_KERNELS(X)

#endif
