/* Pair forces and energies over the list of pair_list.cuh. */
#include "pair_list.cuh"

#include "kernels/pairs.h"

namespace gpu {
namespace {

/* 128 forces below one unit sum to less than 2^29 quanta, with bits to spare for noticing a stronger one. */
constexpr int CHUNKS_PER_SUM = 32;

struct Pair {
    Vec d;
    float strength;
};

template <LjForm form, int screening_terms>
__device__ Pair evaluate(const View &view, int i, Site site, int j) {
    const PairModel *model = &view.pairs;
    Site other = view.site[j];
    Vec d = separation(site, other, model->unit);
    float strength = pair_strength(model, form, screening_terms, pair_terms(model, form, site.tag, other.tag),
                                   vec_dot(d, d));
    return {d, j != i ? strength : 0.0f};
}

/* The fast way of physics/quanta.h. False, with nothing added, if some force is too strong for it. */
template <LjForm form, int screening_terms>
__device__ bool add_weak_forces(const View &view, int i, Site site, const int4 *row, int chunks,
                                Quanta *total) {
    uint32_t x = -ROUNDER_BITS * CHUNK * chunks, y = x, z = x, seen = 0;
    int4 next = __ldcs(row); /* read once: it should not push sites out of the cache */
#pragma unroll 1
    for (int n = 1; n <= chunks; n++) {
        int neighbours[CHUNK] = {next.x, next.y, next.z, next.w};
        if (n < chunks)
            next = __ldcs(row + n * WARP);
#pragma unroll
        for (int j : neighbours) {
            Pair pair = evaluate<form, screening_terms>(view, i, site, j);
            uint32_t dx = __float_as_uint(fmaf(pair.strength, pair.d.x, ROUNDER));
            uint32_t dy = __float_as_uint(fmaf(pair.strength, pair.d.y, ROUNDER));
            uint32_t dz = __float_as_uint(fmaf(pair.strength, pair.d.z, ROUNDER));
            x += dx, y += dy, z += dz;
            seen |= dx | dy | dz;
        }
    }
    /* A force of exactly -3 leaves no bit in `seen`, but throws the sum out by 2^30. */
    constexpr uint32_t MOST = 1U << 29;
    if ((seen & BITS_OUTSIDE_ROUNDER_RANGE) || ((x + MOST) | (y + MOST) | (z + MOST)) >= 2 * MOST)
        return false;
    quanta_add(total, {int32_t(x), int32_t(y), int32_t(z)});
    return true;
}

template <LjForm form, int screening_terms>
__device__ void add_any_forces(const View &view, int i, Site site, const int4 *row, int chunks,
                               Quanta *total) {
#pragma unroll 1
    for (int n = 0; n < chunks * CHUNK; n++) {
        int j = reinterpret_cast<const int *>(row + n / CHUNK * WARP)[n % CHUNK];
        Pair pair = evaluate<form, screening_terms>(view, i, site, j);
        quanta_add(total, strong_pair_force(&view, i, j, pair.strength, pair.d));
    }
}

__device__ void add_links(const View &view, int i, Site site, int lane, int lanes, Quanta *total) {
    Range range = view.link_range[i];
#pragma unroll 1
    for (int n = lane; n < range.count; n += lanes) {
        Link link = view.links[range.first + n];
        if (link.partner >= 0)
            quanta_add(total, link_force(&view, i, site, link));
    }
}

template <LjForm form, int screening_terms>
__global__ void __launch_bounds__(BLOCK, 8)
    pair_forces_kernel(const __grid_constant__ View view, PairList list, Zone zone, int atoms) {
    unsigned thread = thread_number();
    int i = int(thread >> list.lane_bits), lane = int(thread) & (list.lanes() - 1);
    Quanta total = {0, 0, 0};
    bool active = i < atoms && !is_idle(&view);
    if (active) {
        Site site = view.site[i];
        int2 ends = list.ends[thread];
        int end = zone == ZONE_HOME ? ends.x : ends.y;
        for (int n = zone == ZONE_HOME ? 0 : ends.x; n < end; n += CHUNKS_PER_SUM) {
            const int4 *row = list.row(thread) + n * WARP;
            int chunks = min(end - n, CHUNKS_PER_SUM);
            if (!add_weak_forces<form, screening_terms>(view, i, site, row, chunks, &total))
                add_any_forces<form, screening_terms>(view, i, site, row, chunks, &total);
        }
        if (view.has_links && (view.alone || zone == ZONE_HALO))
            add_links(view, i, site, lane, list.lanes(), &total);
    }
    for (int step = list.lanes() / 2; step; step /= 2)
        quanta_add(&total,
                   {__shfl_down_sync(WHOLE_WARP, total.x, step), __shfl_down_sync(WHOLE_WARP, total.y, step),
                    __shfl_down_sync(WHOLE_WARP, total.z, step)});
    if (active && lane == 0 && view.pairs_only)
        set_force(&view, i, total);
    else if (active && lane == 0 && (total.x | total.y | total.z))
        add_force(&view, i, total);
}

template <LjForm form> auto kernel_for(int screening_terms) {
    return screening_terms == NO_COULOMB           ? pair_forces_kernel<form, NO_COULOMB>
           : screening_terms == CONSTANT_SCREENING ? pair_forces_kernel<form, CONSTANT_SCREENING>
           : screening_terms == SHORT_SCREENING    ? pair_forces_kernel<form, SHORT_SCREENING>
                                                   : pair_forces_kernel<form, LONG_SCREENING>;
}

__global__ void __launch_bounds__(BLOCK)
    measure_pairs_kernel(const __grid_constant__ View view, PairList list) {
    unsigned thread = thread_number();
    int i = int(thread >> list.lane_bits);
    if (i >= view.home)
        return;
    Site site = view.site[i];
    PairSums sums = {};
    for (int n = 0, end = list.ends[thread].y; n < end; n++) {
        int4 chunk = list.row(thread)[n * WARP];
        for (int j : {chunk.x, chunk.y, chunk.z, chunk.w})
            if (j > i)
                measure_pair(&view, site, view.site[j], &sums);
    }
    tally_pairs(&view, int(thread % SUM_STRIPES), &sums);
}

} // namespace

void pair_forces(const View *view, Zone zone) {
    int terms = view->pairs.screening_terms, atoms = view->home + (zone == ZONE_HALO ? view->halo : 0);
    auto kernel = view->pairs.lj_form == LJ_ONE_TYPE ? kernel_for<LJ_ONE_TYPE>(terms)
                  : view->pairs.lj_form == LJ_TABLE  ? kernel_for<LJ_TABLE>(terms)
                                                     : kernel_for<LJ_GENERAL>(terms);
    run(kernel, size_t(atoms) << pair_list.lane_bits, *view, pair_list, zone, atoms);
}

void measure_pairs(const View *view) {
    run(measure_pairs_kernel, size_t(view->home) << pair_list.lane_bits, *view, pair_list);
}

} // namespace gpu
