/* The GPU's neighbour list. It is a full list: a pair is in the rows of both its atoms, so every atom adds up
 * its own force and no atomics are needed. That computes each pair twice, but wastes far less than tiles of
 * clusters do.
 *
 * An atom is shared among `lanes` threads. Lane l has a row of its own, with the neighbours whose index is l
 * modulo `lanes`; so an atom's threads read nearby sites, and from different banks of the cache. Rows are
 * stored in chunks of four, and a warp's rows are interleaved, so that its threads fetch their next chunks in
 * one piece:
 *
 *     | chunk 0 of threads 0 ... 31 | chunk 1 of threads 0 ... 31 | ...
 *
 * A row has its neighbours in the home zone first. Each part is padded to a whole chunk with the atom's own
 * index. */
#ifndef SLABMD_CUDA_PAIR_LIST_CUH
#define SLABMD_CUDA_PAIR_LIST_CUH

#include "gpu.cuh"

namespace gpu {

constexpr int CHUNK = 4;

struct PairList {
    int4 *chunks;
    int2 *ends; /* per thread, in chunks: of the pairs among home atoms, and of those with the halo */
    int lane_bits;
    int room; /* chunks in a row */

    __host__ __device__ int lanes() const {
        return 1 << lane_bits;
    }

    /* Chunk n of the row is WARP * n further on. */
    __device__ int4 *row(unsigned thread) const {
        return chunks + size_t(thread / WARP) * room * WARP + thread % WARP;
    }
};

extern PairList pair_list;

} // namespace gpu

#endif
