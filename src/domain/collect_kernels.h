/* A counting sort of the home atoms by batch of ids, for output. Each kernel has a thread for each atom. */
#ifndef SLABMD_DOMAIN_COLLECT_KERNELS_H
#define SLABMD_DOMAIN_COLLECT_KERNELS_H

#include "domain/atom_arrays.h"

enum { IDS_PER_BATCH = 1 << 16 };

typedef struct {
    Atom atom;
    FixedForce force;
} CollectedAtom;

typedef struct {
    State state;
    AtomArrays atoms;
    int32_t *next; /* [batch]: its atoms, or the place of its next one */
    CollectedAtom *packed;
} CollectArguments;

INLINE void count_by_id(const CollectArguments *collect, int i) {
    fetch_add(&collect->next[id_of(&collect->atoms, i) / IDS_PER_BATCH], 1);
}

INLINE void pack_by_id(const CollectArguments *collect, int i) {
    CollectedAtom packed = {load_atom(&collect->atoms, i), force_on(&collect->atoms, i)};
    collect->packed[fetch_add(&collect->next[packed.atom.id / IDS_PER_BATCH], 1)] = packed;
}

#define COLLECT_KERNELS(X)                    \
    X(count_by_id, CollectArguments, is_idle) \
    X(pack_by_id, CollectArguments, is_idle)
COLLECT_KERNELS(DECLARE_KERNEL)

#endif
