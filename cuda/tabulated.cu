/* Pair tables and EAM over the full list of pair_list.cuh: each atom adds up its own density and its own
 * force. The part of a table that pairs use is a few kilobytes, and stays in the first-level cache. */
#include "pair_list.cuh"

#include "forces/tables/tabulated_kernels.h"

namespace gpu {
namespace {

/* The chunks of a row that one thread takes: from `first` up to `end`, `lanes` apart. */
struct Walk {
    bool active;
    int atom, lane, first, end;
};

__device__ __forceinline__ Walk walk_for(const ForceView &view, const PairList &list, Zone zone) {
    int row = int(thread_number() >> list.lane_bits), lane = int(thread_number()) & (list.lanes() - 1);
    AtomCounts counts = view.state.control->atoms;
    if (is_idle(&view.state) || row >= counts.home + (zone == ZONE_HALO ? counts.halo : 0))
        return {};
    Row found = list.rows[row];
    return {true, row, lane,

            (zone == ZONE_HOME ? 0 : found.home_end) + lane, zone == ZONE_HOME ? found.home_end : found.end};
}

/* Hands over four neighbours and their positions at a time, while the next four are on their way. */
template <typename Visit>
__device__ __forceinline__ void visit_chunks(const PairList &list, Walk walk, const Position *positions,
                                             Visit visit) {
    if (walk.first >= walk.end)
        return;
    const int4 *chunk = list.chunk(walk.atom, walk.first);
    int4 next = fetch(chunk);
#pragma unroll 1
    for (int left = (walk.end - walk.first - 1) >> list.lane_bits; left >= 0; left--) {
        int neighbours[CHUNK] = {next.x, next.y, next.z, next.w};
        Position others[CHUNK] = {positions[next.x], positions[next.y], positions[next.z], positions[next.w]};
        chunk += list.stride();
        if (left > 2)
            prefetch(chunk + 2 * list.stride());
        if (left)
            next = fetch(chunk);
        visit(neighbours, others);
    }
}

/* By the whole warp. Lane 0 of each row gets the sum. */
__device__ __forceinline__ int64_t sum_over_row(const PairList &list, int64_t value) {
    for (int step = list.lanes() / 2; step; step /= 2)
        value += __shfl_down_sync(WHOLE_WARP, value, step);
    return value;
}

/* Padding is put beyond the cutoff. */
__device__ __forceinline__ float distance2(const ForceView &view, Vec d, bool padding) {
    return padding ? 2.0f * view.cells.radius * view.cells.radius : vec_dot(d, d);
}

template <bool tilted, bool alloy>
__global__ void __launch_bounds__(BLOCK, 8)
    densities_kernel(const __grid_constant__ TableView tables, const __grid_constant__ PairList list,
                     Zone zone) {
    const ForceView &view = tables.view;
    Walk walk = walk_for(view, list, zone);
    if (!__any_sync(WHOLE_WARP, walk.active))
        return;
    Position position = view.atoms.position[walk.atom];
    uint32_t element = alloy ? element_of(&tables, position.tag) : 0;
    int64_t total = 0;
    visit_chunks(list, walk, view.atoms.position, [&](const int *neighbours, const Position *others) {
#pragma unroll
        for (int n = 0; n < CHUNK; n++) {
            Vec d = separation_in(box_of(&view), tilted, position, others[n]);
            uint32_t from = alloy ? element_of(&tables, others[n].tag) : 0;
            float density = eam_density(&tables.eam, alloy, from, element,
                                        distance2(view, d, neighbours[n] == walk.atom));
            total += __float2ll_rn(density * FIXED_PER_DENSITY);
        }
    });
    total = sum_over_row(list, total);
    if (walk.active && walk.lane == 0 && total)
        atomic_add(&tables.embedding.density[walk.atom], total);
}

/* The fast way of physics/fixed_force.h for a chunk whose forces are all weak, and the exact way otherwise.
 */
__device__ __forceinline__ void add_chunk(const ForceView &view, int i, const int *neighbours, const Vec *d,
                                          const float *force_over_r, FixedForce *total) {
    uint32_t x = -ROUNDER_BITS * CHUNK, y = x, z = x;
    bool weak = true;
#pragma unroll
    for (int n = 0; n < CHUNK; n++) {
        weak &= force_over_r[n] * vec_dot(d[n], d[n]) * force_over_r[n] < 0.999f;
        x += __float_as_uint(fmaf(force_over_r[n], d[n].x, ROUNDER));
        y += __float_as_uint(fmaf(force_over_r[n], d[n].y, ROUNDER));
        z += __float_as_uint(fmaf(force_over_r[n], d[n].z, ROUNDER));
    }
    if (weak) {
        fixed_add(total, {int32_t(x), int32_t(y), int32_t(z)});
        return;
    }
#pragma unroll
    for (int n = 0; n < CHUNK; n++)
        if (is_in_table(&view, i, neighbours[n], force_over_r[n]))
            fixed_add(total, strong_pair_force(&view, i, neighbours[n], force_over_r[n], d[n]));
}

template <TablePass pass, bool tilted, bool mixture>
__global__ void __launch_bounds__(BLOCK, 6) forces_kernel(const __grid_constant__ TableView tables,
                                                          const __grid_constant__ PairList list, Zone zone) {
    const ForceView &view = tables.view;
    Walk walk = walk_for(view, list, zone);
    if (!__any_sync(WHOLE_WARP, walk.active))
        return;
    const Position *positions = positions_for(&tables, pass);
    Position position = positions[walk.atom];
    FixedForce total = {0, 0, 0};
    visit_chunks(list, walk, positions, [&](const int *neighbours, const Position *others) {
        Vec d[CHUNK];
        float force_over_r[CHUNK];
#pragma unroll
        for (int n = 0; n < CHUNK; n++) {
            d[n] = separation_in(box_of(&view), tilted, position, others[n]);
            float r2 = distance2(view, d[n], neighbours[n] == walk.atom);
            force_over_r[n] =
                tabulated_pair(&tables, pass, mixture, position.tag, others[n].tag, r2).force_over_r;
        }
        add_chunk(view, walk.atom, neighbours, d, force_over_r, &total);
    });
    total = {sum_over_row(list, total.x), sum_over_row(list, total.y), sum_over_row(list, total.z)};
    if (walk.active && walk.lane == 0 && (total.x | total.y | total.z))
        add_force(&view.atoms, walk.atom, total);
}

__global__ void __launch_bounds__(BLOCK)
    measure_kernel(const __grid_constant__ TableView tables, const __grid_constant__ PairList list) {
    Walk walk = walk_for(tables.view, list, ZONE_HALO);
    if (!walk.active)
        return;
    walk.first = walk.lane; /* both zones */
    const Position *positions = positions_for(&tables, tables.pass);
    Position position = positions[walk.atom];
    PairSums sums = {};
    visit_chunks(list, walk, positions, [&](const int *neighbours, const Position *others) {
#pragma unroll
        for (int n = 0; n < CHUNK; n++)
            if (neighbours[n] > walk.atom)
                measure_tabulated_pair(&tables, position, others[n], 1.0f, &sums);
    });
    accumulate_pairs(&tables.view.state, &sums);
}

template <bool tilted, bool mixture> auto kernel_for(TablePass pass) {
    return pass == PASS_DENSITIES ? densities_kernel<tilted, mixture>
           : pass == PASS_TABLE   ? forces_kernel<PASS_TABLE, tilted, mixture>
                                  : forces_kernel<PASS_EAM_FORCES, tilted, mixture>;
}

template <bool tilted> auto kernel_for_view(const TableView *tables) {
    return is_mixture(tables) ? kernel_for<tilted, true>(tables->pass)
                              : kernel_for<tilted, false>(tables->pass);
}

} // namespace

void add_tabulated(void *self, const TableView *tables, Zone zone) {
    const PairList &list = static_cast<const PairMemory *>(self)->list;
    run(tables->view.is_tilted ? kernel_for_view<true>(tables) : kernel_for_view<false>(tables),
        threads_for(&tables->view, list), *tables, list, zone);
    if (measures_after(tables, zone))
        run(measure_kernel, threads_for(&tables->view, list), *tables, list);
}

} // namespace gpu
