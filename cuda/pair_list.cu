/* Builds the list of pair_list.cuh. A thread visits the columns of cells around its atom, and in each only
 * the stretch of x that the list's sphere can reach. */
#include "pair_list.cuh"

#include "kernels/shared.h"

namespace gpu {

PairList pair_list;

namespace {

Scratch chunk_memory, end_memory;

/* Gathers neighbours in registers and stores them a chunk at a time: single stores would each cost a whole
 * sector. */
struct RowWriter {
    int4 *row;
    int room, count;
    int4 chunk;

    __device__ void push(int j) {
        chunk = make_int4(chunk.y, chunk.z, chunk.w, j);
        count++;
        if (count % CHUNK == 0 && count <= room)
            row[(count - CHUNK) * (WARP / CHUNK)] = chunk;
    }

    /* Returns the chunks so far. */
    __device__ int pad(int self) {
        while (count % CHUNK)
            push(self);
        return count / CHUNK;
    }
};

/* The cells along one axis that the sphere can reach, each once. */
struct Reach {
    int first, count; /* `first` may be below 0, and the last beyond the end */
    float at, width;  /* the atom's place and a cell's width; the former in cells */
    bool whole;       /* the sphere may meet a cell from both sides */

    __device__ Reach(const View &view, Site site, int axis) {
        int cells = view.cells.count[axis];
        uint64_t scaled = uint64_t(site.at[axis]) * unsigned(cells);
        width = view.pairs.unit[axis] * 0x1p32f / float(cells);
        int reach = int(view.cells.radius / width) + 1;
        whole = 2 * reach + 1 > cells;
        first = whole ? 0 : int(scaled >> 32) - reach;
        count = whole ? cells : 2 * reach + 1;
        at = float(reach) + float(unsigned(scaled)) * 0x1p-32f;
    }

    /* The least squared distance to the n-th cell. */
    __device__ float gap2(int n) const {
        float gap = whole ? 0.0f : width * fmaxf(0.0f, fmaxf(float(n) - at, at - float(n + 1)));
        return gap * gap;
    }
};

struct Search {
    const View &view;
    int i, lane, lanes;
    Site anchor;
    int kind;
    KindDigest digest;
    RowWriter writer;

    /* `across` is for pairs of a home and a halo atom, which may be another rank's. */
    template <bool across> __device__ void scan_run(int first, int end) {
        float radius2 = view.cells.radius * view.cells.radius;
#pragma unroll 2
        for (int j = first + ((lane - first) & (lanes - 1)); j < end; j += lanes) {
            Site other = view.anchor[j];
            Vec d = separation(anchor, other, view.pairs.unit);
            bool listed = vec_dot(d, d) < radius2;
            int offset = other.tag - anchor.tag;
            if (abs(offset) <= digest.farthest_exclusion)
                listed = listed && offset != 0 && !is_excluded(&view, kind, &digest, offset);
            if (listed && (!across || owns_pair(&view, i, j)))
                writer.push(j);
        }
    }

    template <bool across> __device__ void scan_zone(Zone zone) {
        const CellGrid &cells = view.cells;
        Reach y(view, anchor, 1), z(view, anchor, 2);
        int base = zone == ZONE_HALO ? view.home : 0, cells_x = cells.count[0];
        float radius2 = 1.0001f * cells.radius * cells.radius, steps_per_length = 1.0f / view.pairs.unit[0];
        for (int n = 0; n < z.count; n++) {
            int layer = window_layer(&cells, wrap_index(z.first + n, cells.count[2]));
            for (int m = 0; m < y.count && layer < cells.layers; m++) {
                float chord2 = radius2 - z.gap2(n) - y.gap2(m);
                if (chord2 <= 0.0f)
                    continue;
                /* Half the chord, in coarse steps. Cells are counted on past the boundary, and then wrapped.
                 */
                auto half =
                    uint32_t(fminf(chord2 * rsqrtf(chord2) * steps_per_length + 2.0f, 0x1.fffffep30f));
                uint32_t low = anchor.at[0] - half, high = anchor.at[0] + half;
                int first = part_of_edge(low, cells_x), end = part_of_edge(high, cells_x) + 1;
                bool wraps = high < low;
                if (half > 0x7FFFFF00U || (wraps && end > first))
                    first = 0, end = cells_x, wraps = false;
                const int *start =
                    cells.start[zone] + column_cell(&cells, wrap_index(y.first + m, cells.count[1]), layer);
                for (int run = wraps; run >= 0; run--)
                    scan_run<across>(base + start[wraps && !run ? 0 : first],
                                     base + start[run ? cells_x : end]);
            }
        }
    }
};

__global__ void __launch_bounds__(BLOCK) list_pairs_kernel(const __grid_constant__ View view, PairList list) {
    unsigned thread = thread_number();
    int i = int(thread >> list.lane_bits);
    if (i >= view.home + view.halo || is_idle(&view))
        return;
    Search search = {view,
                     i,
                     int(thread) & (list.lanes() - 1),
                     list.lanes(),
                     view.anchor[i],
                     0,
                     {},
                     {list.row(thread), list.room * CHUNK, 0, {}}};
    if (view.has_exclusions) {
        search.kind = view.fine[i].tag;
        search.digest = view.digests[search.kind];
    }
    int2 ends;
    if (i < view.home)
        search.scan_zone<false>(ZONE_HOME);
    ends.x = search.writer.pad(i);
    if (view.halo)
        search.scan_zone<true>(i < view.home ? ZONE_HALO : ZONE_HOME);
    ends.y = search.writer.pad(i);
    list.ends[thread] = ends;
    if (ends.y > list.room) {
        shared_max(&view.control->counts.longest_row, ends.y * CHUNK << list.lane_bits);
        report_overflow(&view);
    }
}

/* Enough lanes to fill the card, as long as rows stay long enough to even out. */
int choose_lane_bits(const View *view, int longest_row) {
    int bits = longest_row > 256 ? 3 : 0;
    while (bits < 3 && (size_t(view->capacity) << bits) < size_t(resident_threads()) / 2 &&
           (longest_row >> bits) > 32)
        bits++;
    return int(KNOB("K_LANES", bits));
}

} // namespace

size_t reserve_pairs(const View *view, int longest_row) {
    pair_list.lane_bits = choose_lane_bits(view, longest_row);
    pair_list.room = ((longest_row - 1) >> pair_list.lane_bits) / CHUNK + 1;
    size_t threads = ((size_t(view->capacity) << pair_list.lane_bits) + WARP - 1) / WARP * WARP;
    pair_list.chunks = static_cast<int4 *>(chunk_memory.reserve(threads * pair_list.room * sizeof(int4)));
    pair_list.ends = static_cast<int2 *>(end_memory.reserve(threads * sizeof(int2)));
    return chunk_memory.bytes + end_memory.bytes;
}

void release_pairs() {
    chunk_memory.release();
    end_memory.release();
}

void list_pairs(const View *view) {
    run(list_pairs_kernel, size_t(view->home + view->halo) << pair_list.lane_bits, *view, pair_list);
}

} // namespace gpu
