#ifndef SLABMD_DOMAIN_BALANCE_KERNELS_H
#define SLABMD_DOMAIN_BALANCE_KERNELS_H

#include "domain/atom_arrays.h"
#include "domain/ownership.h"

enum { ATOM_WORK = 16 }; /* of an atom without bonded terms */

typedef struct {
    State state;
    AtomArrays atoms;
    BlockGrid grid; /* with the new faces of the higher axes */
    int axis, bins;
    int64_t *counts; /* [set of faces][bin], of work */
    int term_work;
} HistogramArguments;

/* A thread for each home atom. */
INLINE void count_along_axis(const HistogramArguments *histogram, int i) {
    const AtomArrays *atoms = &histogram->atoms;
    Position home = atoms->position[leader_of(atoms, i)];
    int set = place_among_blocks(&histogram->grid, home, histogram->axis + 1);
    int work = ATOM_WORK + histogram->term_work * atoms->kinds[kind_of(atoms, i)].terms;
    atomic_add(&histogram->counts[(size_t)set * histogram->bins +
                                  part_of_edge(home.at[histogram->axis], histogram->bins)],
               work);
}

#define BALANCE_KERNELS(X) X(count_along_axis, HistogramArguments, is_idle)
BALANCE_KERNELS(DECLARE_KERNEL)

#endif
