/* Pair forces and energies over the list of half_list.cuh. Each pair's force is rounded once, and the same
 * integers are added to the member and taken from the neighbour. So the sums are those of the full list. */
#include "half_list.cuh"

#include <algorithm>

#include "forces/pair/pair_kernels.h"

namespace gpu {
namespace {

/* So many weak forces fit in a member's 32 bits. */
constexpr int LONGEST_STRETCH = 15 * WARP;

/* What a kernel is compiled for. */
template <LjForm form_, int screening_terms_, bool tilted_> struct Variant {
    static constexpr LjForm form = form_;
    static constexpr int screening_terms = screening_terms_;
    static constexpr bool tilted = tilted_;
};

/* A force as physics/fixed_force.h rounds it: with ROUNDER_BITS added, if it is weak. */
struct Pair {
    Vec d;
    float force_over_r;
    uint32_t bits[3];
};

template <typename V>
__device__ __forceinline__ Pair evaluate(const ForceView &view, bool has_lj, Position member, Position other,
                                         bool skipped) {
    const PairModel *model = &view.field.pairs;
    Vec d = separation_in(box_of(&view), V::tilted, member, other);
    float r2 = vec_dot(d, d), over_r = 0.0f;
    if (has_lj)
        over_r = pair_force_over_r(model, V::form, V::screening_terms,
                                   pair_terms(model, V::form, member.tag, other.tag), r2);
    else
        over_r = coulomb_only_force_over_r(model, V::screening_terms,
                                           charge_pair(model, member.tag, other.tag), r2);
    over_r = skipped ? 0.0f : over_r;
    auto rounded = [&](float along) { return __float_as_uint(fmaf(over_r, along, ROUNDER)); };
    return {d, over_r, {rounded(d.x), rounded(d.y), rounded(d.z)}};
}

/* Adds one entry's four forces in 64 bits, and takes back what the fast way has put into the members' sums.
 */
template <typename V>
__device__ __forceinline__ void add_strong(const ForceView &view, const int *members, unsigned entry,
                                           uint32_t (&sums)[MEMBERS][3]) {
    int j = int(entry & INDEX_MASK);
#pragma unroll 1
    for (int k = 0; k < MEMBERS; k++) {
        Pair pair = evaluate<V>(view, true, view.atoms.position[members[k]], view.atoms.position[j],
                                entry >> (SKIP_SHIFT + k) & 1);
        FixedForce force = strong_pair_force(&view, members[k], j, pair.force_over_r, pair.d);
        add_force(&view.atoms, members[k], force);
        add_force(&view.atoms, j, fixed_negated(force));
#pragma unroll
        for (int n = 0; n < MEMBERS * 3; n++)
            sums[n / 3][n % 3] -= n / 3 == k ? pair.bits[n % 3] - ROUNDER_BITS : 0;
    }
}

/* Sums the members' forces over the warp. Twelve lanes then add one component each. */
__device__ __forceinline__ void add_to_members(const ForceView &view, const int *members,
                                               const uint32_t (&sums)[MEMBERS][3], int entries) {
    int lane = int(threadIdx.x % WARP);
    uint32_t own = 0;
#pragma unroll
    for (int n = 0; n < MEMBERS * 3; n++) {
        uint32_t sum = cooperative_groups::reduce(this_warp(), sums[n % MEMBERS][n / MEMBERS],
                                                  cooperative_groups::plus<uint32_t>());
        own = lane == n ? sum : own;
    }
    auto total = int32_t(own - ROUNDER_BITS * entries);
    if (lane < MEMBERS * 3 && total)
        atomic_add(&view.atoms.force[force_index(&view.atoms, lane / MEMBERS, members[lane % MEMBERS])],
                   total);
}

/* An entry is read once, and should not push positions out of the cache. */
__device__ __forceinline__ unsigned fetch_entry(const unsigned *entry) {
    unsigned value;
    asm volatile("ld.global.cs.u32 %0, [%1];" : "=r"(value) : "l"(entry));
    return value;
}

/* Part of a row, in whole warps. Entries are asked for two turns ahead, and positions one. A neighbour's
 * reaction goes to its narrow force if it is at most `largest`. */
template <typename V, int WITH_LJ>
__device__ __forceinline__ void add_stretch(const ForceView &view, const int *members,
                                            const unsigned *entries, int length, int largest) {
    const Position *position = view.atoms.position;
    entries += threadIdx.x % WARP;
    unsigned next = fetch_entry(entries), after = fetch_entry(entries += WARP);
    Position own[MEMBERS], coming = position[next & INDEX_MASK];
    uint32_t sums[MEMBERS][3] = {};
#pragma unroll
    for (int k = 0; k < MEMBERS; k++)
        own[k] = position[members[k]];
#pragma unroll 1
    for (int left = length; left > 0; left -= WARP) {
        unsigned entry = next;
        Position other = coming;
        if (left > WARP) {
            next = after;
            coming = position[next & INDEX_MASK];
        }
        after = fetch_entry(entries += WARP);

        uint32_t back[3] = {MEMBERS * ROUNDER_BITS, MEMBERS * ROUNDER_BITS, MEMBERS * ROUNDER_BITS}, seen = 0;
#pragma unroll
        for (int k = 0; k < MEMBERS; k++) {
            Pair pair = evaluate<V>(view, k < WITH_LJ, own[k], other, entry >> (SKIP_SHIFT + k) & 1);
#pragma unroll
            for (int axis = 0; axis < 3; axis++) {
                sums[k][axis] += pair.bits[axis];
                back[axis] -= pair.bits[axis];
                seen |= pair.bits[axis];
            }
        }
        /* A force of exactly -3 leaves no bit in `seen`, but throws `back` out by 2^30. */
        unsigned size =
            max(max(unsigned(abs(int(back[0]))), unsigned(abs(int(back[1])))), unsigned(abs(int(back[2]))));
        if ((seen & BITS_OUTSIDE_ROUNDER_RANGE) || size > unsigned(largest)) {
            add_strong<V>(view, members, entry, sums);
        } else if (size) {
#pragma unroll
            for (int axis = 0; axis < 3; axis++)
                atomicAdd(&view.atoms.narrow_force[axis * view.atoms.capacity + (entry & INDEX_MASK)],
                          int(back[axis]));
        }
    }
    add_to_members(view, members, sums, length);
}

/* A zone's clusters. */
__device__ Range clusters_of(const ForceView &view, Zone zone) {
    AtomCounts counts = view.state.control->atoms;
    int home = tiles_for(counts.home) * CLUSTERS;
    return zone == ZONE_HOME ? Range{0, home} : Range{home, tiles_for(counts.halo) * CLUSTERS};
}

template <typename V>
__global__ void __launch_bounds__(BLOCK, 6)
    half_forces_kernel(const __grid_constant__ ForceView view, const __grid_constant__ HalfList list,
                       Zone zone) {
    int cluster = int(thread_number() / WARP);
    RowHead head = list.heads[cluster]; /* for a home cluster, without waiting for the counts */
    int largest = int(0x1.fp30f * inverse(fmaxf(float(int(list.needs->most_listings)), 4.0f)));
    Range clusters = clusters_of(view, zone);
    if (is_idle(&view.state) || cluster >= clusters.count)
        return;
    if (zone == ZONE_HALO)
        head = list.heads[cluster += clusters.first];
    const int *members = list.members + cluster * MEMBERS;
    const unsigned *entries = list.entries + size_t(cluster) * list.capacity;
#pragma unroll 1
    for (int left = tiles_for(head.length) * WARP; left > 0;
         left -= LONGEST_STRETCH, entries += LONGEST_STRETCH) {
        int length = min(left, LONGEST_STRETCH);
        if (head.with_lj > 2)
            add_stretch<V, MEMBERS>(view, members, entries, length, largest);
        else if (head.with_lj == 2)
            add_stretch<V, 2>(view, members, entries, length, largest);
        else
            add_stretch<V, 1>(view, members, entries, length, largest);
    }
}

using ForceKernel = void (*)(ForceView, HalfList, Zone);

template <LjForm form, bool tilted> ForceKernel kernel_for(int screening_terms) {
    return screening_terms == CONSTANT_SCREENING
               ? half_forces_kernel<Variant<form, CONSTANT_SCREENING, tilted>>
           : screening_terms == SHORT_SCREENING ? half_forces_kernel<Variant<form, SHORT_SCREENING, tilted>>
                                                : half_forces_kernel<Variant<form, LONG_SCREENING, tilted>>;
}

template <bool tilted> ForceKernel kernel_for(const PairModel &model) {
    return model.lj_form == LJ_GENERAL ? kernel_for<LJ_GENERAL, tilted>(model.screening_terms)
                                       : kernel_for<LJ_TABLE, tilted>(model.screening_terms);
}

__global__ void __launch_bounds__(BLOCK)
    measure_half_kernel(const __grid_constant__ ForceView view, const __grid_constant__ HalfList list) {
    int cluster = int(thread_number() / WARP);
    Range halo = clusters_of(view, ZONE_HALO);
    if (is_idle(&view.state) || cluster >= halo.first + halo.count)
        return;
    PairSums sums = {};
    for (int n = int(threadIdx.x % WARP), length = list.heads[cluster].length; n < length; n += WARP) {
        unsigned entry = list.entries[size_t(cluster) * list.capacity + n];
        Position other = view.atoms.position[entry & INDEX_MASK];
#pragma unroll 1
        for (int k = 0; k < MEMBERS; k++)
            if (!(entry >> (SKIP_SHIFT + k) & 1))
                measure_pair(&view, view.atoms.position[list.members[cluster * MEMBERS + k]], other, &sums);
    }
    accumulate_pairs(&view.state, &sums);
}

size_t threads_for(int tiles) {
    return size_t(tiles) * CLUSTERS * WARP;
}

void add_half_forces(void *self, const ForceView *view, Zone zone) {
    const auto *memory = static_cast<const HalfListMemory *>(self);
    auto kernel =
        view->is_tilted ? kernel_for<true>(view->field.pairs) : kernel_for<false>(view->field.pairs);
    int tiles = zone == ZONE_HOME ? memory->tiles : std::min(memory->tiles, tiles_for(view->halo_capacity));
    run(kernel, threads_for(tiles), *view, memory->list, zone);
    if (zone == ZONE_HALO)
        add_listed_forces(view);
    if (zone == ZONE_HALO && view->state.measures)
        run(measure_half_kernel, threads_for(memory->tiles), *view, memory->list);
}

} // namespace

const PairKernels *half_list_kernels() {
    static const PairKernels kernels = {
        create_half_list, destroy_half_list, plan_half_list, build_half_list,
        add_half_forces,  nullptr,           nullptr}; /* tables take the full list */
    return &kernels;
}

} // namespace gpu
