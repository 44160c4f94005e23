/* What is computed one pair at a time: listed pairs, and pairs too strong for 32 bits. */
#include "cpu/simd/singles.h"

#include "base/memory.h"
#include "cpu/simd/lanes.h"
#include "forces/tables/tabulated_kernels.h"

/* Partners lie in other columns, which a large system no longer has in its caches. */
enum { PAIRS_AHEAD = 24 };

INLINE void add_opposite_forces(const ForceView *view, int i, int j, FixedForce force) {
    add_force(&view->atoms, i, force);
    add_force(&view->atoms, j, fixed_negated(force));
}

void PER_ISA(add_strong_pair)(const ForceView *view, int i, int j, float force_over_r) {
    Vec d = separation(box_of(view), view->atoms.position[i], view->atoms.position[j]);
#if !LANES_FUSE /* the vector loop then rounds the product before it rounds to quanta */
    if (fits_fixed(vec_scale(force_over_r * FIXED_PER_UNIT, d))) {
        d = vec_scale(without_fusion(view, force_over_r, d), d);
        force_over_r = 1.0f;
    }
#endif
    add_opposite_forces(view, i, j, strong_pair_force(view, i, j, force_over_r, d));
}

void PER_ISA(add_strong_tabulated)(const ForceView *view, int i, int j, float force_over_r) {
    if (is_in_table(view, i, j, force_over_r))
        PER_ISA(add_strong_pair)(view, i, j, force_over_r);
}

void PER_ISA(find_own_pairs)(OwnPairs *own, const ForceView *view) {
    const ListCounts *counts = view->lists.counts;
    own->count = 0;
    if (!view->field.most_listed || counts->listed_ends > view->lists.listed_capacity)
        return;
    if (counts->listed_ends >= own->capacity) {
        own->capacity = view->lists.listed_capacity + 1;
        own->pairs = reallocate(own->pairs, own->capacity, sizeof *own->pairs);
    }
    OwnPair *next = own->pairs;
    for (int i = 0, atoms = atom_count(&view->state); i < atoms; i++) {
        Range range = view->lists.listed_range[i];
        for (const ListedPair *pair = view->lists.listed + range.first; range.count--; pair++) {
            *next = (OwnPair){i, *pair};
            next += pair->partner > i;
        }
    }
    own->count = (int)(next - own->pairs);
}

void PER_ISA(add_listed_forces)(const OwnPairs *own, const ForceView *shared) {
    const ForceView view = *shared;
    for (const OwnPair *next = own->pairs, *end = next + own->count; next < end; next++) {
        OwnPair pair = *next;
        int soon = next[end - next > PAIRS_AHEAD ? PAIRS_AHEAD : 0].end.partner;
        __builtin_prefetch(&view.atoms.position[soon]);
        for (int axis = 0; axis < 3; axis++)
            __builtin_prefetch(&view.atoms.force[force_index(&view.atoms, axis, soon)], 1);
        add_opposite_forces(&view, pair.atom, pair.end.partner,
                            listed_pair_force(&view, pair.atom, view.atoms.position[pair.atom], pair.end));
    }
}
