/* Packs the home atoms of a range of ids for output, with a thread for each atom. */
#ifndef SLABMD_DOMAIN_COLLECT_KERNELS_H
#define SLABMD_DOMAIN_COLLECT_KERNELS_H

#include "domain/atom_arrays.h"

typedef struct {
    State state;
    AtomArrays atoms;
    int first_id, end_id;
    double fixed_per_force;
    const Vec *extra_forces; /* may be null */
    int32_t *count;
    Atom *packed;
    Vec *forces; /* may be null */
} CollectArguments;

INLINE void pack_for_output(const CollectArguments *collect, int i) {
    if (i >= home_count(&collect->state))
        return;
    int id = id_of(&collect->atoms, i);
    if (id < collect->first_id || id >= collect->end_id)
        return;
    int place = fetch_add(collect->count, 1);
    collect->packed[place] = load_atom(&collect->atoms, i);
    if (!collect->forces)
        return;
    FixedForce force = force_on(&collect->atoms, i);
    double unit = 1 / collect->fixed_per_force;
    collect->forces[place] = vec((float)(unit * (double)force.x), (float)(unit * (double)force.y),
                                 (float)(unit * (double)force.z));
    if (collect->extra_forces)
        collect->forces[place] = vec_step(collect->forces[place], 1.0f, collect->extra_forces[i]);
}

#define COLLECT_KERNELS(X) X(pack_for_output, CollectArguments, is_idle)
COLLECT_KERNELS(DECLARE_KERNEL)

#endif
