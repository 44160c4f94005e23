/* The GPU's full list, for systems without charges and for tables. A pair is in the rows of both its atoms,
 * so every atom adds up its own force and needs no atomics. That computes each pair twice, but wastes far
 * less than cluster pairs do.
 *
 * A row is a sequence of chunks of four neighbours, padded with the atom's own index. The rows of a tile, 32
 * atoms in a row, are interleaved, so that a warp fetches its next chunks in few pieces:
 *
 *     | chunk 0 of rows 0 ... 31 | chunk 1 of rows 0 ... 31 | ...
 *
 * A row is shared among `lanes` threads, which take its chunks in turn. Until near the row's end, chunk n
 * holds only atoms whose index is n modulo `lanes`, so these threads read their positions from different
 * banks of the cache. */
#ifndef SLABMD_CUDA_PAIR_LIST_CUH
#define SLABMD_CUDA_PAIR_LIST_CUH

#include "gpu.cuh"
#include "row_length.cuh"

#include "forces/pair/pairs.h"

namespace gpu {

constexpr int CHUNK = 4, TILE = WARP, MOST_LANE_BITS = 3;

/* Row i is atom i's. */
struct __align__(8) Row {
    int home_end, end; /* in chunks: of the pairs among home atoms, and of those with the halo */
};

/* Of a row's chunk n. The exclusive or puts the row's lanes on different banks here too. */
__device__ __forceinline__ unsigned place_in_tile(unsigned row, unsigned n, int lanes) {
    return n * TILE + (row % TILE ^ (n << (MOST_LANE_BITS + 1 - __ffs(lanes))) % (1 << MOST_LANE_BITS));
}

struct PairList {
    Row *rows;
    int4 *chunks;
    int lane_bits;
    int capacity;         /* chunks in a row */
    int64_t *longest_row; /* in neighbours; set only if one did not fit */

    __host__ __device__ int lanes() const {
        return 1 << lane_bits;
    }

    __device__ int4 *tile(int row) const {
        return chunks + size_t(unsigned(row) / TILE) * capacity * TILE;
    }

    __device__ int4 *chunk(int row, int n) const {
        return tile(row) + place_in_tile(row, n, lanes());
    }

    /* From one of a lane's chunks to its next. */
    __device__ int stride() const {
        return TILE << lane_bits;
    }
};

/* A chunk is read once, and should not push positions out of the cache. */
__device__ __forceinline__ int4 fetch(const int4 *chunk) {
    int4 value;
    asm volatile("ld.global.L1::no_allocate.v4.s32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(value.x), "=r"(value.y), "=r"(value.z), "=r"(value.w)
                 : "l"(chunk));
    return value;
}

__device__ __forceinline__ void prefetch(const int4 *chunk) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(chunk));
}

inline size_t threads_for(const ForceView *view, const PairList &list) {
    return size_t(view->atoms.capacity + TILE - 1) / TILE * TILE << list.lane_bits;
}

/* What the host keeps of a list. */
struct PairMemory {
    Device *device;
    PairList list;
    Buffer chunks, rows;
    RowLength row;
};

/* pair_list.cu: the first four of PairKernels. */
void *create_pairs(Device *device, const PairModel *model);
void destroy_pairs(void *self);
void plan_pairs(void *self, const ForceView *view, double neighbours);
void build_pairs(void *self, const ForceView *view);

/* tabulated.cu: the last. */
void add_tabulated(void *self, const TableView *tables, Zone zone);

} // namespace gpu

#endif
