/* Which of a group's members exclude a candidate. Few candidates are excluded by any, and looking one up is
 * slow. So a block first notes the ids that its members exclude, modulo the size of a table of bits. Only a
 * candidate whose bit is set is a suspect. Exclusions are mutual, so a suspect then goes through its own. */
#ifndef SLABMD_CUDA_EXCLUSIONS_CUH
#define SLABMD_CUDA_EXCLUSIONS_CUH

#include "forces/view.h"
#include "gpu.cuh"

namespace gpu {

/* Calls visit(id) for every `stride`-th atom that atom i excludes, from the `first` on. */
template <typename Visit>
DEVICE void each_excluded(const ForceView &view, int i, int first, int stride, Visit visit) {
    const Kind &kind = view.field.kinds[kind_of(&view.atoms, i)];
    const KindTerm *exclusions = view.field.kind_terms + kind.first;
    int own_id = id_of(&view.atoms, i), count = kind.exclusions;
#pragma unroll 4
    for (int n = first; n < count; n += stride)
        visit(own_id + __ldg(&exclusions[n].offset[0]));
}

/* Calls visit(n) for each member that excludes atom j, where n counts from the group's first atom. */
template <typename Visit>
DEVICE void each_excluding(const ForceView &view, Range members, int j, Visit visit) {
    each_excluded(view, j, 0, 1, [&](int id) {
        int n = index_of(&view.atoms, id) - members.first;
        if (unsigned(n) < unsigned(members.count))
            visit(n);
    });
}

/* In shared memory. */
struct ExclusionFilter {
    static constexpr unsigned BITS = 32 * BLOCK;
    unsigned words[BLOCK];

    /* By the whole block, as the next is. A barrier must follow each. */
    DEVICE void clear() {
        words[threadIdx.x] = 0;
    }

    /* `size` is the most members that there can be. */
    DEVICE void fill(const ForceView &view, Range members, int size) {
        int n = int(threadIdx.x) % size;
        if (view.field.has_exclusions && n < members.count)
            each_excluded(view, members.first + n, int(threadIdx.x) / size, BLOCK / size,
                          [&](unsigned id) { atomicOr(&words[id % BITS / 32], 1U << id % 32); });
    }

    DEVICE bool suspects(unsigned id) const {
        return words[id % BITS / 32] >> id % 32 & 1;
    }
};

} // namespace gpu

#endif
