#ifndef SLABMD_DOMAIN_BALANCE_KERNELS_H
#define SLABMD_DOMAIN_BALANCE_KERNELS_H

#include "domain/atom_arrays.h"

enum { ATOM_WORK = 16 }; /* of an atom without bonded terms */

typedef struct {
    State state;
    AtomArrays atoms;
    int axis, bins;
    int64_t *counts; /* of work */
    int term_work;
} HistogramArguments;

/* A thread for each home atom. */
INLINE void count_along_axis(const HistogramArguments *histogram, int i) {
    const AtomArrays *atoms = &histogram->atoms;
    uint32_t at = atoms->position[leader_of(atoms, i)].at[histogram->axis];
    int work = ATOM_WORK + histogram->term_work * atoms->kinds[kind_of(atoms, i)].terms;
    atomic_add(&histogram->counts[part_of_edge(at, histogram->bins)], work);
}

#define BALANCE_KERNELS(X) X(count_along_axis, HistogramArguments, is_idle)
BALANCE_KERNELS(DECLARE_KERNEL)

#endif
