/* What is computed one pair at a time: links, and pairs too strong for 32 bits. */
#include "cpu/simd/singles.h"

#include "base/memory.h"
#include "cpu/simd/lanes.h"
#include "kernels/pairs.h"

/* Partners lie in other columns, which a large system no longer has in its caches. */
enum { LINKS_AHEAD = 24 };

INLINE void add_opposite_forces(const View *view, int i, int j, Quanta force) {
    add_force(view, i, force);
    add_force(view, j, quanta_negated(force));
}

void PER_ISA(add_strong_pair)(const View *view, int i, int j, float strength) {
    Vec d = separation(view->site[i], view->site[j], view->pairs.unit);
#if !LANES_FUSE /* the vector loop then rounds the product before it rounds to quanta */
    d = vec_scale(strength, d);
    strength = 1.0f;
#endif
    add_opposite_forces(view, i, j, strong_pair_force(view, i, j, strength, d));
}

void PER_ISA(list_own_links)(OwnLinks *own, const View *view) {
    const ListCounts *counts = &view->control->counts;
    own->count = 0;
    if (!view->has_links || counts->overflowed)
        return;
    if (counts->links >= own->capacity) {
        own->capacity = view->link_capacity + 1;
        own->links = reallocate(own->links, own->capacity, sizeof *own->links);
    }
    OwnLink *next = own->links;
    for (int i = 0, atoms = view->home + view->halo; i < atoms; i++) {
        Range range = view->link_range[i];
        for (const Link *link = view->links + range.first; range.count--; link++) {
            *next = (OwnLink){i, *link};
            next += link->partner > i;
        }
    }
    own->count = (int)(next - own->links);
}

void PER_ISA(add_link_forces)(const OwnLinks *own, const View *shared) {
    const View view = *shared;
    for (const OwnLink *next = own->links, *end = next + own->count; next < end; next++) {
        OwnLink link = *next;
        int soon = next[end - next > LINKS_AHEAD ? LINKS_AHEAD : 0].link.partner;
        __builtin_prefetch(&view.site[soon]);
        for (int axis = 0; axis < 3; axis++)
            __builtin_prefetch(force_entry(&view, axis, soon), 1);
        add_opposite_forces(&view, link.atom, link.link.partner,
                            link_force(&view, link.atom, view.site[link.atom], link.link));
    }
}
