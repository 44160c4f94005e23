/* Pair forces and energies over the list of pair_list.cuh. */
#include "pair_list.cuh"

#include "early_start.cuh"
#include "forces/pair/pair_kernels.h"

namespace gpu {
namespace {

/* 128 forces below one unit sum to less than 2^29 quanta, with bits to spare for noticing a stronger one. */
constexpr int CHUNKS_PER_SUM = 32;

struct Pair {
    Vec d;
    float force_over_r;
};

/* The chunks of a row that one thread takes. */
struct Share {
    const int4 *first;
    int count, stride;
};

template <bool tilted, LjForm form, int screening_terms>
__device__ Pair evaluate(const ForceView &view, Position position, Position other, bool padding) {
    const PairModel *model = &view.field.pairs;
    Vec d = separation_in(box_of(&view), tilted, position, other);
    float force_over_r = pair_force_over_r(model, form, screening_terms,
                                           pair_terms(model, form, position.tag, other.tag), vec_dot(d, d));
    return {d, padding ? 0.0f : force_over_r};
}

/* The fast way of physics/fixed_force.h. False, with nothing added, if some force is too strong for it. */
template <bool tilted, LjForm form, int screening_terms>
__device__ bool add_weak_forces(const ForceView &view, int i, Position position, Share share,
                                FixedForce *total) {
    uint32_t x = -ROUNDER_BITS * CHUNK * share.count, y = x, z = x, seen = 0;
    const int4 *chunk = share.first;
    int4 next = fetch(chunk);
    if (share.count > 2)
        prefetch(chunk + 2 * share.stride);
#pragma unroll 1
    for (int left = share.count - 1; left >= 0; left--) {
        int neighbours[CHUNK] = {next.x, next.y, next.z, next.w};
        Position others[CHUNK] = {view.atoms.position[next.x], view.atoms.position[next.y],
                                  view.atoms.position[next.z], view.atoms.position[next.w]};
        chunk += share.stride;
        if (left > 2)
            prefetch(chunk + 2 * share.stride);
        if (left)
            next = fetch(chunk);
#pragma unroll
        for (int n = 0; n < CHUNK; n++) {
            Pair pair =
                evaluate<tilted, form, screening_terms>(view, position, others[n], neighbours[n] == i);
            uint32_t dx = __float_as_uint(fmaf(pair.force_over_r, pair.d.x, ROUNDER));
            uint32_t dy = __float_as_uint(fmaf(pair.force_over_r, pair.d.y, ROUNDER));
            uint32_t dz = __float_as_uint(fmaf(pair.force_over_r, pair.d.z, ROUNDER));
            x += dx, y += dy, z += dz;
            seen |= dx | dy | dz;
        }
    }
    /* A force of exactly -3 leaves no bit in `seen`, but throws the sum out by 2^30. */
    constexpr uint32_t MOST = 1U << 29;
    if ((seen & BITS_OUTSIDE_ROUNDER_RANGE) || ((x + MOST) | (y + MOST) | (z + MOST)) >= 2 * MOST)
        return false;
    fixed_add(total, {int32_t(x), int32_t(y), int32_t(z)});
    return true;
}

template <bool tilted, LjForm form, int screening_terms>
__device__ void add_any_forces(const ForceView &view, int i, Position position, Share share,
                               FixedForce *total) {
#pragma unroll 1
    for (int n = 0; n < share.count * CHUNK; n++) {
        int j = reinterpret_cast<const int *>(share.first + n / CHUNK * share.stride)[n % CHUNK];
        Pair pair = evaluate<tilted, form, screening_terms>(view, position, view.atoms.position[j], j == i);
        fixed_add(total, strong_pair_force(&view, i, j, pair.force_over_r, pair.d));
    }
}

/* Where atoms have few listed pairs, these ride with the last pair kernel of a step, which has the atom at
 * hand. Otherwise they have a kernel of their own. */
__device__ bool takes_listed_pairs(const ForceView &view, Zone zone) {
    return view.field.most_listed && view.lists.listed_lanes == 1 && (zone == ZONE_HALO || !view.atoms.home);
}

/* No other kernel writes a home atom's narrow force, which starts at zero, so a store adds to it. */
__device__ void deliver(const ForceView &view, Zone zone, int i, FixedForce total) {
    if (view.atoms.force_is_stored) {
        view.atoms.force[force_index(&view.atoms, 0, i)] = total.x;
        view.atoms.force[force_index(&view.atoms, 1, i)] = total.y;
        view.atoms.force[force_index(&view.atoms, 2, i)] = total.z;
        return;
    }
    bool is_narrow =
        total.x == int32_t(total.x) && total.y == int32_t(total.y) && total.z == int32_t(total.z);
    if (!(total.x | total.y | total.z))
        return;
    if (zone == ZONE_HALO || !is_narrow) {
        add_force(&view.atoms, i, total);
        return;
    }
    view.atoms.narrow_force[force_index(&view.atoms, 0, i)] = int32_t(total.x);
    view.atoms.narrow_force[force_index(&view.atoms, 1, i)] = int32_t(total.y);
    view.atoms.narrow_force[force_index(&view.atoms, 2, i)] = int32_t(total.z);
}

template <bool tilted, LjForm form, int screening_terms>
__global__ void __launch_bounds__(BLOCK, 8)
    pair_forces_kernel(const __grid_constant__ ForceView view, const __grid_constant__ PairList list,
                       Zone zone) {
    await_previous_kernel();
    unsigned thread = thread_number();
    int number = int(thread >> list.lane_bits), lane = int(thread) & (list.lanes() - 1);
    AtomCounts counts = view.state.control->atoms;
    if (is_idle(&view.state) || number / TILE * TILE >= counts.home + (zone == ZONE_HALO ? counts.halo : 0))
        return;
    bool active = number < counts.home + counts.halo;
    Row row = active ? list.rows[number] : Row{};
    int i = active ? number : 0, end = zone == ZONE_HOME ? row.home_end : row.end;
    if (zone == ZONE_HALO && !takes_listed_pairs(view, zone) && __all_sync(WHOLE_WARP, end == row.home_end))
        return; /* most home atoms are far from the halo */
    Position position = view.atoms.position[i];
    FixedForce total = {0, 0, 0};
    for (int n = (zone == ZONE_HOME ? 0 : row.home_end) + lane; n < end;
         n += CHUNKS_PER_SUM << list.lane_bits) {
        Share share = {list.chunk(number, n), min(((end - n - 1) >> list.lane_bits) + 1, CHUNKS_PER_SUM),
                       list.stride()};
        if (!add_weak_forces<tilted, form, screening_terms>(view, i, position, share, &total))
            add_any_forces<tilted, form, screening_terms>(view, i, position, share, &total);
    }
    if (active && takes_listed_pairs(view, zone))
        fixed_add(&total, listed_forces(&view, i, position, lane, list.lanes()));
    for (int step = list.lanes() / 2; step; step /= 2)
        fixed_add(&total,
                  {__shfl_down_sync(WHOLE_WARP, total.x, step), __shfl_down_sync(WHOLE_WARP, total.y, step),
                   __shfl_down_sync(WHOLE_WARP, total.z, step)});
    if (active && lane == 0)
        deliver(view, zone, i, total);
}

__global__ void __launch_bounds__(BLOCK) listed_forces_kernel(const __grid_constant__ ForceView view) {
    int lanes = view.lists.listed_lanes, i = int(thread_number() / lanes);
    if (is_idle(&view.state) || i >= atom_count(&view.state))
        return;
    FixedForce total = listed_forces(&view, i, view.atoms.position[i], int(thread_number() % lanes), lanes);
    if (total.x | total.y | total.z)
        add_force(&view.atoms, i, total);
}

/* Charges come here only beside tables, which is rare. The longest polynomial serves for all. */
template <bool tilted> auto kernel_for(const PairModel &model) {
    if (model.screening_terms != NO_COULOMB)
        return model.lj_form == LJ_GENERAL ? pair_forces_kernel<tilted, LJ_GENERAL, LONG_SCREENING>
                                           : pair_forces_kernel<tilted, LJ_TABLE, LONG_SCREENING>;
    return model.lj_form == LJ_ONE_TYPE ? pair_forces_kernel<tilted, LJ_ONE_TYPE, NO_COULOMB>
           : model.lj_form == LJ_TABLE  ? pair_forces_kernel<tilted, LJ_TABLE, NO_COULOMB>
                                        : pair_forces_kernel<tilted, LJ_GENERAL, NO_COULOMB>;
}

__global__ void __launch_bounds__(BLOCK)
    measure_pairs_kernel(const __grid_constant__ ForceView view, PairList list) {
    unsigned thread = thread_number();
    int number = int(thread >> list.lane_bits);
    if (is_idle(&view.state) || number >= atom_count(&view.state))
        return;
    Row row = list.rows[number];
    Position position = view.atoms.position[number];
    PairSums sums = {};
    for (int n = int(thread) & (list.lanes() - 1); n < row.end; n += list.lanes()) {
        int4 chunk = *list.chunk(number, n);
        for (int j : {chunk.x, chunk.y, chunk.z, chunk.w})
            if (j > number)
                measure_pair(&view, position, view.atoms.position[j], &sums);
    }
    accumulate_pairs(&view.state, &sums);
}

void add_pair_forces(void *self, const ForceView *view, Zone zone) {
    const PairList &list = static_cast<const PairMemory *>(self)->list;
    const PairModel &model = view->field.pairs;
    auto kernel = view->is_tilted ? kernel_for<true>(model) : kernel_for<false>(model);
    if (zone == ZONE_HOME || view->atoms.home)
        run_early(kernel, threads_for(view, list), *view, list, zone);
    if (zone == ZONE_HALO && view->lists.listed_lanes > 1)
        add_listed_forces(view);
    if (zone == ZONE_HALO && view->state.measures && model.cutoff2 > 0)
        run(measure_pairs_kernel, threads_for(view, list), *view, list);
}

} // namespace

void add_listed_forces(const ForceView *view) {
    if (view->field.most_listed)
        run(listed_forces_kernel, size_t(view->atoms.capacity) * view->lists.listed_lanes, *view);
}

const PairKernels *full_list_kernels() {
    static const PairKernels kernels = {create_pairs,    destroy_pairs, plan_pairs,   build_pairs,
                                        add_pair_forces, nullptr,       add_tabulated};
    return &kernels;
}

} // namespace gpu
