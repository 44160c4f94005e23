/* What is computed one pair at a time: links, and pairs too strong for 32 bits. */
#include "cpu/simd/list.h"
#include "kernels/pairs.h"

INLINE void add_opposite_forces(const View *view, int i, int j, Quanta force) {
    add_force(view, i, force);
    add_force(view, j, quanta_negated(force));
}

void PER_ISA(add_strong_pair)(const View *view, int i, int j, float strength) {
    Vec d = separation(view->site[i], view->site[j], view->pairs.unit);
#ifndef __FP_FAST_FMAF /* the vector loop then rounds the product before it rounds to quanta */
    d = vec_scale(strength, d);
    strength = 1.0f;
#endif
    add_opposite_forces(view, i, j, strong_pair_force(view, i, j, strength, d));
}

void PER_ISA(add_links)(const View *shared) {
    const View view = *shared;
    for (int i = 0; i < view.home + view.halo; i++) {
        Range range = view.link_range[i];
        for (int n = range.first; n < range.first + range.count; n++) {
            Link link = view.links[n];
            if (link.partner > i)
                add_opposite_forces(&view, i, link.partner, link_force(&view, i, view.site[i], link));
        }
    }
}
