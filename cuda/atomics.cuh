/* The device's side of the updates in kernels/shared.h, which says what each does. */
#ifndef SLABMD_CUDA_ATOMICS_CUH
#define SLABMD_CUDA_ATOMICS_CUH

#include <cooperative_groups.h>
#include <cooperative_groups/scan.h>

#include "physics/portable.h"

INLINE void shared_add(int64_t *total, int64_t term) {
    atomicAdd(reinterpret_cast<unsigned long long *>(total), static_cast<unsigned long long>(term));
}

/* The look first spares nearly all threads the atomic. An old value is only ever smaller. */
INLINE void shared_max(int32_t *largest, int32_t value) {
    if (value > *largest)
        atomicMax(largest, value);
}

INLINE void shared_max_wide(uint64_t *largest, uint64_t value) {
    atomicMax(reinterpret_cast<unsigned long long *>(largest), static_cast<unsigned long long>(value));
}

/* The threads of a warp that want the same counter go to it once, together. */
INLINE int claim(int32_t *counter, int count) {
    namespace cg = cooperative_groups;
    auto peers = cg::labeled_partition(cg::coalesced_threads(),
                                       static_cast<int>(reinterpret_cast<uintptr_t>(counter)));
    int before = cg::exclusive_scan(peers, count), first = 0;
    if (peers.thread_rank() == peers.size() - 1)
        first = atomicAdd(counter, before + count);
    return peers.shfl(first, peers.size() - 1) + before;
}

INLINE int claim_quiet(int32_t *counter) {
    return atomicAdd(counter, 1);
}

INLINE bool fill_if_empty(int32_t *entry, int32_t value) {
    return atomicCAS(entry, -1, value) == -1;
}

#endif
