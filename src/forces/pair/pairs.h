/* The pair list and its forces, which each back end writes for itself. */
#ifndef SLABMD_FORCES_PAIR_PAIRS_H
#define SLABMD_FORCES_PAIR_PAIRS_H

#include "device/device.h"
#include "forces/view.h"

struct TableView;

/* `list` is the back end's own type. All after plan() only queue work, and do nothing in an idle step. */
typedef struct PairKernels {
    void *(*create)(Device *device, const PairModel *model);
    void (*destroy)(void *list);

    /* Makes room for the view's atoms with about so many neighbours each, and for whatever a build has found
     * too long. A build follows. */
    void (*plan)(void *list, const ForceView *view, double neighbours);

    /* Lists every pair within the cells' radius that this rank owns and that is not excluded. If there is no
     * room, it either makes some or voids the cycle. */
    void (*build)(void *list, const ForceView *view);

    /* Adds the forces among home atoms, or those that involve the halo. A step calls it for both zones in
     * turn, perhaps in different queues. The two calls together also add the forces of the listed pairs. In a
     * step that measures, they accumulate the energy and virial of all those pairs. */
    void (*add_forces)(void *list, const ForceView *view, Zone zone);

    /* A back end with one queue may hold some of the home pairs back for this call, which comes while the
     * halo's forces travel. Null if it never does. */
    void (*add_held_forces)(void *list, const ForceView *view);

    /* As add_forces(), for one pass of tabulated potentials (forces/tables/table_view.h). */
    void (*add_tabulated)(void *list, const struct TableView *tables, Zone zone);

    /* Null, or in place of the kernels of forces/bonded/term_kernels.h. In a system with bonded terms, this
     * call may then take the listed pairs off add_forces(). */
    void (*add_terms)(void *list, const ForceView *view);

    /* Null, or whether under the present plan add_forces() stores each atom's whole force, so that nothing
     * need clear it. It may only if the view's pairs act alone. */
    bool (*stores_forces)(const void *list);

    /* For a list that stores forces: in place of add_forces() and of the kernel integrate_atoms. All earlier
     * steps of the segment have come here too. */
    void (*move_with_forces)(void *list, const ForceView *view, const struct VerletArguments *verlet);
} PairKernels;

#endif
