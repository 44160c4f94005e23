/* Builds the list of pair_list.cuh. A block takes a tile: 32 atoms that follow each other in memory, and so
 * lie close together. Testing each of them against all atoms of the nearby cells would mostly find atoms that
 * are too far from the whole tile. So the search has three stages, and each keeps all threads of a warp busy:
 *
 *     gather   a thread per atom near the tile    keeps those within reach of the tile's box: the candidates
 *     test     a thread per atom of the tile      32 candidates at a time, giving a word with a bit for each
 *     write    a thread per atom of the tile      turns its bits into chunks of indices
 *
 * The candidates wait in shared memory. They are tested whenever 32 are there, and written out when the
 * workspace is full or the search ends. Exclusions and ownership only clear bits, and are looked up only for
 * the few candidates that they can concern.
 *
 * If a row is shared among several lanes, the block has a warp for each, and warp w takes the candidates
 * whose index is w modulo the number of lanes. */
#include "pair_list.cuh"

#include "bounds.cuh"
#include "exclusions.cuh"

namespace gpu {

namespace {

constexpr int SUSPECT = INT32_MIN; /* marks a candidate that some atom of the tile may exclude */

__device__ int take_highest_bit(unsigned &bits) {
    int bit;
    asm("bfind.u32 %0, %1;" : "=r"(bit) : "r"(bits));
    bits ^= 1U << bit;
    return bit;
}

template <int LANES> struct Workspace {
    /* Word 0 holds the tile's own atoms, to pad rows with. */
    static constexpr int WORDS = LANES <= 2 ? 21 : LANES == 4 ? 17 : 11;
    struct Candidates {
        union {                        /* a ring */
            float4 untested[2 * WARP]; /* -2 d and d^2, with d from the box's centre */
            Position exact[2 * WARP];  /* where the centre cannot stand in for the tile's atoms */
        };
        int atom[WORDS * WARP];
        unsigned near[WORDS][TILE];
    } of_warp[LANES];
    int chunks[LANES][TILE];
    struct {
        KindPairs pairs;
        int id, kind;
    } of_atom[TILE];
    ExclusionFilter filter;
};

template <int LANES, bool TILTED> struct Search {
    const ForceView &view;
    const PairList &list;
    Workspace<LANES> &space;
    int i, row;
    Bounds bounds;

    int warp = LANES == 1 ? 0 : int(threadIdx.x / WARP), thread = int(threadIdx.x % WARP);
    typename Workspace<LANES>::Candidates &mine = space.of_warp[warp];
    bool meets_images = bounds.meets_images(view);
    bool takes_part = false; /* in this pass */
    bool with_halo = false;  /* its pairs may be another rank's */
    int outside = 0;         /* from outside_axes(), if this atom and the candidates are all in the halo */
    unsigned gathered = WARP, tested = WARP; /* places in `mine` */
    unsigned filled = 1;                     /* a bit for each word in which this thread has found any */
    int found = 0;
    int length = 0; /* of the row, in chunks */

    __device__ void note_exclusions() {
        int own_id = id_of(&view.atoms, i), kind = kind_of(&view.atoms, i);
        if (warp == 0)
            space.of_atom[thread] = {view.field.kind_pairs[kind], own_id, kind};
        space.filter.fill(view, i);
    }

    __device__ bool may_be_excluded(unsigned id) const {
        return view.field.has_exclusions && space.filter.suspects(id);
    }

    /* Of the word's candidates, of which each thread brings one. */
    __device__ unsigned find_excluded(unsigned suspects, int candidate) const {
        auto own = space.of_atom[thread];
        int id = suspects >> thread & 1 ? id_of(&view.atoms, candidate) : 0;
        unsigned excluded = 0;
        while (suspects) {
            int bit = take_highest_bit(suspects), offset = __shfl_sync(WHOLE_WARP, id, bit) - own.id;
            excluded |= unsigned(is_excluded(&view.field, own.kind, &own.pairs, offset)) << bit;
        }
        return excluded;
    }

    /* Likewise. Two atoms that are outside the block along the same axis have their corner outside too. */
    __device__ unsigned find_foreign(int candidate_outside) const {
        unsigned foreign = 0;
#pragma unroll
        for (int axis = 0; axis < 3; axis++)
            foreign |=
                __ballot_sync(WHOLE_WARP, candidate_outside >> axis & 1) & -unsigned(outside >> axis & 1);
        return foreign;
    }

    /* The same, pair by pair, for a halo that reaches round the box. */
    __device__ unsigned keep_own(unsigned near, const int *candidates) const {
        for (unsigned left = near; left;) {
            int bit = take_highest_bit(left);
            near ^= unsigned(!is_own_pair(&view, i, candidates[bit] & ~SUSPECT)) << bit;
        }
        return near;
    }

    /* The sign of |p - d|^2 - radius^2, multiplied out, costs five operations. `bias` is p^2 - radius^2. */
    __device__ unsigned find_near(Vec p, float bias) const {
        if (meets_images)
            return near_bits<TILTED>(view, view.atoms.reference[i], mine.exact + tested % (2 * WARP));
        const float4 *untested = mine.untested + tested % (2 * WARP);
        unsigned near = 0;
#pragma unroll
        for (int bit = WARP - 1; bit >= 0; bit--) {
            float4 d = untested[bit];
            float excess = fmaf(p.x, d.x, fmaf(p.y, d.y, fmaf(p.z, d.z, d.w + bias)));
            near = __funnelshift_l(__float_as_uint(excess), near, 1);
        }
        return near;
    }

    __device__ void test_word(Vec p, float bias) {
        __syncwarp();
        unsigned present = ~0U >> max(int(tested + WARP - gathered), 0);
        unsigned near = find_near(p, bias) & (takes_part ? present : 0);
        int &candidate = mine.atom[tested + thread];
        if (with_halo && __any_sync(WHOLE_WARP, outside))
            near &= ~find_foreign(present >> thread & 1 ? view.atoms.home[candidate & ~SUSPECT].tag : 0);
        if (with_halo && view.halo_wraps)
            near = keep_own(near, mine.atom + tested);
        if (unsigned suspects = __ballot_sync(WHOLE_WARP, candidate & SUSPECT) & present) {
            __syncwarp();
            candidate &= ~SUSPECT;
            near &= ~find_excluded(suspects, candidate);
        }
        mine.near[tested / WARP][thread] = near;
        filled |= unsigned(near != 0) << tested / WARP;
        found += __popc(near);
        tested += WARP;
        __syncwarp();
    }

    /* The warps' chunks go into the row in turns, for as long as each has any. */
    __device__ void write() {
        int own_chunks = (found + CHUNK - 1) / CHUNK;
        space.chunks[warp][thread] = own_chunks;
        mine.atom[thread] = i;
        mine.near[0][thread] = 1U << thread;
        __syncthreads();
        int chunks[LANES], fewest = own_chunks, word = 0;
        unsigned near = 0;
#pragma unroll
        for (int lane = 0; lane < LANES; lane++) {
            chunks[lane] = space.chunks[lane][thread];
            fewest = min(fewest, chunks[lane]);
        }
        auto next = [&] {
            if (!near) {
                word = take_highest_bit(filled);
                filled |= 1;
                near = mine.near[word][thread];
            }
            return mine.atom[word * WARP + take_highest_bit(near)];
        };
        int4 *tile = list.tile(row);
#pragma unroll 1
        for (int n = 0; n < own_chunks; n++) {
            int4 chunk = {next(), next(), next(), next()};
            int place = length + n * LANES + warp;
            if (LANES > 1 && n >= fewest) {
                place = length;
#pragma unroll
                for (int lane = 0; lane < LANES; lane++)
                    place += min(chunks[lane], n + (lane < warp));
            }
            if (place < list.capacity)
                tile[place_in_tile(row, place, LANES)] = chunk;
        }
#pragma unroll
        for (int count : chunks)
            length += count;
        gathered = tested = WARP;
        filled = 1;
        found = 0;
        __syncthreads();
    }

    __device__ void gather(int j) {
        Position other = view.atoms.reference[max(j, 0)];
        Vec d = separation_in(box_of(&view), TILTED, other, bounds.centre);
        bool kept = j >= 0 && bounds.distance2(d) < view.cells.radius * view.cells.radius;
        unsigned keepers = __ballot_sync(WHOLE_WARP, kept);
        unsigned place = gathered + __popc(keepers & ((1U << thread) - 1));
        gathered += __popc(keepers);
        if (kept) {
            if (meets_images)
                mine.exact[place % (2 * WARP)] = other;
            else
                mine.untested[place % (2 * WARP)] = {-2.0f * d.x, -2.0f * d.y, -2.0f * d.z, vec_dot(d, d)};
            mine.atom[place] = may_be_excluded(other.tag) ? j | SUSPECT : j;
        }
    }

    /* Each thread brings one run of atoms. Laid end to end, they are gathered a warp at a time. All warps
     * take the same number of turns, and write when any of them is nearly full. */
    __device__ void search_runs(Range run, bool last, Vec p, float bias) {
        int first = run.first + int(unsigned(warp - run.first) % LANES); /* of this warp's atoms in the run */
        int turns = int(unsigned(run.count + LANES - 1) / LANES);
        int end = warp_running_sum(turns), total = __shfl_sync(WHOLE_WARP, end, WARP - 1);
        for (int done = 0; done < total || (last && !done); done += WARP) {
            int n = done + thread, holder = 0;
#pragma unroll
            for (int step = WARP / 2; step; step /= 2)
                holder += __shfl_sync(WHOLE_WARP, end, holder + step - 1) <= n ? step : 0;
            int j = n * LANES + __shfl_sync(WHOLE_WARP, first + (turns - end) * LANES, holder);
            bool inside = LANES == 1 || j < __shfl_sync(WHOLE_WARP, run.first + run.count, holder);
            gather(inside && n < total ? j : -1);

            bool full = gathered > (Workspace<LANES>::WORDS - 1) * WARP;
            bool writes = (LANES == 1 ? full : __syncthreads_or(full)) || (last && done + WARP >= total);
            while (int(gathered - tested) >= (writes ? 1 : WARP))
                test_word(p, bias);
            if (writes)
                write();
        }
    }

    __device__ void search_zone(Zone zone) {
        float radius = view.cells.radius;
        float span = radius + 2.0f * (bounds.half[0] + bounds.half[1] + bounds.half[2]);
        Vec p = separation_in(box_of(&view), TILTED, view.atoms.reference[i], bounds.centre);
        float bias =
            vec_dot(p, p) - radius * radius - 0x1p-20f * span * span; /* more than rounding can add */
        Range y = bounds.cells_near(view, 1, radius), z = bounds.cells_near(view, 2, radius);
        for (int done = 0, columns = y.count * z.count; done < columns; done += WARP) {
            Range runs[2] = {};
            if (int n = done + thread; n < columns)
                bounds.find_runs(view, zone, wrap_index(y.first + n % y.count, view.cells.count[1]),
                                 wrap_index(z.first + n / y.count, view.cells.count[2]), runs);
#pragma unroll 1
            for (int part = __any_sync(WHOLE_WARP, runs[1].count) ? 1 : 0; part >= 0; part--)
                search_runs(part ? runs[1] : runs[0], !part && done + WARP >= columns, p, bias);
        }
    }
};

template <int LANES, bool TILTED>
__global__ void __launch_bounds__(LANES *WARP, LANES == 1 ? RESIDENT_BLOCKS : 32 / LANES)
    list_pairs_kernel(const __grid_constant__ ForceView view, const __grid_constant__ PairList list) {
    __shared__ Workspace<LANES> space;
    int first = int(blockIdx.x) * TILE, thread = int(threadIdx.x % WARP);
    AtomCounts counts = view.state.control->atoms;
    if (__syncthreads_or(is_idle(&view.state) || first >= counts.home + counts.halo))
        return;
    bool present = first + thread < counts.home + counts.halo;
    int row = first + thread, i = present ? row : first;
    Search<LANES, TILTED> search = {view, list, space, i, row, Bounds(view, view.atoms.reference[i], TILTED)};
    if (view.field.has_exclusions)
        search.note_exclusions();
    int home_end = 0;
    enum { HOME_WITH_HOME, HALO_WITH_HOME, ANY_WITH_HALO };
#pragma unroll 1
    for (int pass = HOME_WITH_HOME; pass <= (counts.halo ? ANY_WITH_HALO : HOME_WITH_HOME); pass++) {
        bool in_halo = i >= counts.home;
        search.takes_part = present && (pass == ANY_WITH_HALO ? !in_halo || has_halo_halo_pairs(&view)
                                                              : in_halo == (pass == HALO_WITH_HOME));
        search.with_halo = pass != HOME_WITH_HOME;
        search.outside = pass == ANY_WITH_HALO && search.takes_part ? view.atoms.home[i].tag : 0;
        if (__any_sync(WHOLE_WARP, search.takes_part))
            search.search_zone(pass == ANY_WITH_HALO ? ZONE_HALO : ZONE_HOME);
        home_end = pass == HOME_WITH_HOME ? search.length : home_end;
    }
    if (!present || threadIdx.x >= WARP)
        return;
    list.rows[row] = {home_end, search.length};
    if (search.length > list.capacity) {
        atomic_max(list.longest_row, search.length * CHUNK);
        void_cycle(&view.state);
    }
}

template <bool TILTED> auto kernel_for(int lane_bits) {
    constexpr decltype(&list_pairs_kernel<1, TILTED>) kernels[] = {
        list_pairs_kernel<1, TILTED>, list_pairs_kernel<2, TILTED>, list_pairs_kernel<4, TILTED>,
        list_pairs_kernel<8, TILTED>};
    return kernels[lane_bits];
}

/* Enough lanes to fill the card, as long as each has a few chunks. */
int choose_lane_bits(const ForceView *view, int longest_row) {
    int bits = longest_row > 256 ? 2 : 0;
    while (bits < MOST_LANE_BITS &&
           (size_t(view->atoms.capacity) << bits) < size_t(multiprocessors()) * 512 &&
           (longest_row >> bits) > 32)
        bits++;
    return bits;
}

} // namespace

void *create_pairs(Device *device, const PairModel * /* model */) {
    auto *pairs = static_cast<PairMemory *>(::allocate(1, sizeof(PairMemory)));
    pairs->device = device;
    pairs->list.longest_row = static_cast<int64_t *>(device_allocate(device, 1, sizeof(int64_t)));
    return pairs;
}

void destroy_pairs(void *self) {
    auto *pairs = static_cast<PairMemory *>(self);
    device_release(pairs->device, pairs->chunks.data);
    device_release(pairs->device, pairs->rows.data);
    device_release(pairs->device, pairs->list.longest_row);
    free(pairs);
}

void plan_pairs(void *self, const ForceView *view, double neighbours) {
    auto *pairs = static_cast<PairMemory *>(self);
    Device *device = pairs->device;
    PairList &list = pairs->list;
    int64_t too_long = 0;
    device_copy(device, &too_long, list.longest_row, sizeof too_long);
    device->backend->fill(list.longest_row, 0, sizeof too_long);
    int longest_row = pairs->row.plan(too_long, 1.05 * neighbours + 3 * sqrt(neighbours) + 8);
    list.lane_bits = choose_lane_bits(view, longest_row);
    list.capacity = longest_row / CHUNK + list.lanes();
    size_t rows = size_t(view->atoms.capacity + TILE - 1) / TILE * TILE;
    list.chunks = reserve<int4>(device, &pairs->chunks, rows * list.capacity);
    list.rows = reserve<Row>(device, &pairs->rows, rows);
}

void build_pairs(void *self, const ForceView *view) {
    const PairList &list = static_cast<const PairMemory *>(self)->list;
    auto kernel = view->is_tilted ? kernel_for<true>(list.lane_bits) : kernel_for<false>(list.lane_bits);
    run_blocks(kernel, {size_t(view->atoms.capacity + TILE - 1) / TILE, list.lanes() * WARP}, *view, list);
}

} // namespace gpu
