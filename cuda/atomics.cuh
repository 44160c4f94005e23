/* The device's side of the updates in device/atomics.h, which says what each does. */
#ifndef SLABMD_CUDA_ATOMICS_CUH
#define SLABMD_CUDA_ATOMICS_CUH

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include "physics/portable.h"

INLINE void atomic_add(int64_t *total, int64_t term) {
    atomicAdd(reinterpret_cast<unsigned long long *>(total), static_cast<unsigned long long>(term));
}

INLINE void atomic_add_word(int32_t *total, int32_t term) {
    atomicAdd(total, term);
}

/* The look first spares nearly all threads the atomic. An old value is only ever smaller. */
INLINE void atomic_max(int64_t *largest, int64_t value) {
    if (value > *largest)
        atomicMax(reinterpret_cast<long long *>(largest), static_cast<long long>(value));
}

INLINE void shared_max(int64_t *largest, int32_t value) {
    namespace cg = cooperative_groups;
    if (value <= *largest)
        return;
    auto peers = cg::coalesced_threads();
    value = cg::reduce(peers, value, cg::greater<int32_t>());
    if (peers.thread_rank() == 0)
        atomicMax(reinterpret_cast<long long *>(largest), static_cast<long long>(value));
}

/* The threads of a warp that want the same counter go to it once, together. */
INLINE int fetch_add(int32_t *counter, int count) {
    namespace cg = cooperative_groups;
    auto peers = cg::labeled_partition(cg::coalesced_threads(),
                                       static_cast<int>(reinterpret_cast<uintptr_t>(counter)));
    int before = cg::exclusive_scan(peers, count), first = 0;
    if (peers.thread_rank() == peers.size() - 1)
        first = atomicAdd(counter, before + count);
    return peers.shfl(first, peers.size() - 1) + before;
}

INLINE int fetch_increment(int32_t *counter) {
    return atomicAdd(counter, 1);
}

/* One instruction sums 32 bits over a warp, so a term goes in three pieces, which leave room for carries. */
INLINE int pool_terms(int64_t *terms, int count) {
    namespace cg = cooperative_groups;
    constexpr int PIECE_BITS = 22;
    auto peers = cg::coalesced_threads();
#pragma unroll
    for (int n = 0; n < count; n++) {
        uint64_t sum = 0;
#pragma unroll
        for (int shift = 0; shift < 64; shift += PIECE_BITS) {
            auto piece = uint32_t(uint64_t(terms[n]) >> shift) % (1U << PIECE_BITS);
            sum += uint64_t(cg::reduce(peers, piece, cg::plus<uint32_t>())) << shift;
        }
        terms[n] = int64_t(sum);
    }
    return peers.thread_rank() ? -1 : int((blockIdx.x * blockDim.x + threadIdx.x) / 32);
}

INLINE bool store_if_empty(int32_t *entry, int32_t value) {
    return atomicCAS(entry, -1, value) == -1;
}

INLINE void signal_word(uint64_t *word, uint64_t value) {
    asm volatile("st.release.sys.u64 [%0], %1;" ::"l"(word), "l"(value) : "memory");
}

INLINE void store_word(uint64_t *word, uint64_t value) {
    asm volatile("st.relaxed.sys.u64 [%0], %1;" ::"l"(word), "l"(value) : "memory");
}

INLINE void fence_between_processes() {
    asm volatile("fence.acq_rel.sys;" ::: "memory");
}

INLINE uint64_t poll_word(const uint64_t *word) {
    uint64_t value;
    asm volatile("ld.acquire.sys.u64 %0, [%1];" : "=l"(value) : "l"(word) : "memory");
    return value;
}

INLINE int64_t pause_polling() {
    int64_t nanoseconds;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    return nanoseconds;
}

#endif
