/* What is computed one pair at a time: listed pairs, and pairs too strong for 32 bits. */
#include "cpu/simd/singles.h"

#include "cpu/simd/lanes.h"
#include "forces/tables/tabulated_kernels.h"

/* Partners lie in other columns, which a large system no longer has in its caches. */
enum { PAIRS_AHEAD = 24 };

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

INLINE void add_listed_pairs(const ForceView *view, PairSums *sums) {
    const ListedPair *next = view->lists.listed;
    for (int left = view->lists.counts->listed; left > 0; left--, next++) {
        ListedPair pair = *next;
        int soon = next[left > PAIRS_AHEAD ? PAIRS_AHEAD : 0].partner;
        __builtin_prefetch(&view->atoms.position[soon]);
        for (int axis = 0; axis < 3; axis++)
            __builtin_prefetch(&view->atoms.force[force_index(&view->atoms, axis, soon)], 1);
        add_opposite_forces(view, pair.atom, pair.partner,
                            listed_pair_force(view, view->atoms.position, pair, sums));
        if (sums && left % 65536 == 1) { /* before a Sum must be carried, and at the end */
            accumulate_pairs(&view->state, sums);
            *sums = (PairSums){0};
        }
    }
}

void PER_ISA(add_listed_forces)(const ForceView *shared) {
    const ForceView view = *shared;
    if (view.state.measures)
        add_listed_pairs(&view, &(PairSums){0});
    else
        add_listed_pairs(&view, NULL);
}
