/* The GPU's half list, for systems with charges. A Coulomb pair is dear enough that it pays to compute it
 * once and to send the reaction to the neighbour with atomics.
 *
 * A tile is 32 atoms that follow each other in a zone. It is cut into 8 clusters of 4 atoms that lie close
 * together, and a cluster has one row: the single atoms that are near any of its members. A warp takes a row,
 * and a thread one neighbour, which it sets against all four members. So one load and three atomics serve
 * four pairs, and fewer pairs are wasted than if neighbours came in clusters too.
 *
 *     tiles    | home 0 | home 1 | ... | halo 0 | halo 1 | ...
 *     entry    | 4 bits: the members that skip this neighbour | 28 bits: its index |
 *
 * A member skips a neighbour that it excludes, whose pair is another rank's, or that has the pair in its own
 * row. Home rows hold only home atoms; every pair with a halo atom is in a halo row. */
#ifndef SLABMD_CUDA_HALF_LIST_CUH
#define SLABMD_CUDA_HALF_LIST_CUH

#include "forces/pair/pairs.h"
#include "gpu.cuh"
#include "row_length.cuh"

namespace gpu {

constexpr int MEMBERS = 4, CLUSTERS = WARP / MEMBERS; /* of a cluster; of a tile */
constexpr int SKIP_SHIFT = 28;
constexpr unsigned INDEX_MASK = (1U << SKIP_SHIFT) - 1, ALL_MEMBERS = (1U << MEMBERS) - 1;

struct __align__(8) RowHead {
    int length;  /* in entries; the row is padded to whole warps with entries that all members skip */
    int with_lj; /* members that feel Lennard-Jones forces; they come first */
};

struct HalfListNeeds {
    int64_t longest_row;   /* set only if one did not fit */
    int64_t most_listings; /* no atom is in more rows */
};

struct HalfList {
    int *members; /* [cluster][MEMBERS] */
    RowHead *heads;
    unsigned *entries; /* [cluster][room]; it may be read for two warps beyond its end */
    int capacity;
    int *listings; /* [atom]: the rows that it is in */
    HalfListNeeds *needs;
};

__host__ __device__ constexpr int tiles_for(int atoms) {
    return (atoms + WARP - 1) / WARP;
}

/* What the host keeps of a list. */
struct HalfListMemory {
    Device *device;
    HalfList list;
    int tiles; /* that there is room for */
    Buffer members, heads, entries, listings;
    RowLength row;
};

/* half_list.cu: the first four of PairKernels. */
void *create_half_list(Device *device, const PairModel *model);
void destroy_half_list(void *self);
void plan_half_list(void *self, const ForceView *view, double neighbours);
void build_half_list(void *self, const ForceView *view);

const PairKernels *half_list_kernels(); /* half_forces.cu */

} // namespace gpu

#endif
