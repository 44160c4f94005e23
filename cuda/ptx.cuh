/* The instructions that CUDA C++ has no name for, or that not every card has. Each is a small function with a
 * plain version beside it, which older cards run, and so does the emulator in tests/emulator. */
#ifndef SLABMD_CUDA_PTX_CUH
#define SLABMD_CUDA_PTX_CUH

#include <cuda_runtime.h>
#include <stdint.h>

#define DEVICE __device__ __forceinline__

namespace gpu {

constexpr int WARP = 32;
constexpr unsigned WHOLE_WARP = 0xFFFFFFFFU;

DEVICE int lane_number() {
    return int(threadIdx.x % WARP);
}

/* ---- Early starts. From sm_90 on, a kernel can start while the one before it still runs. ---- */

/* Returns once the previous kernel has ended and its results can be read. */
DEVICE void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/* Once all blocks have come here, the next kernel may start and work up to its await_previous_kernel(). */
DEVICE void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/* ---- Memory ---- */

/* A load that the compiler leaves where it is. It would otherwise move it behind the branch that needs it,
 * and a thread would wait for its loads one after the other. */
DEVICE int load_now(const int *address) {
#ifdef __CUDA_ARCH__
    int value;
    asm volatile("ld.relaxed.cta.global.s32 %0, [%1];" : "=r"(value) : "l"(address));
    return value;
#else
    return *address;
#endif
}

/* Hides where an address came from, so that the compiler keeps it and does not compute it again in a loop. */
template <typename T> DEVICE const T *as_computed(const T *address) {
#ifdef __CUDA_ARCH__
    asm("" : "+l"(address));
#endif
    return address;
}

/* For what is read once, and should not push other things out of the first-level cache. */
DEVICE uint4 load_once(const uint4 *address) {
#ifdef __CUDA_ARCH__
    uint4 value;
    asm volatile("ld.global.L1::no_allocate.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(value.x), "=r"(value.y), "=r"(value.z), "=r"(value.w)
                 : "l"(address));
    return value;
#else
    return *address;
#endif
}

/* For what is written in bulk, and should be the first to leave the caches. */
DEVICE void store_streaming(uint4 *address, uint4 value) {
#ifdef __CUDA_ARCH__
    __stcs(address, value);
#else
    *address = value;
#endif
}

DEVICE void prefetch_to_l1([[maybe_unused]] const void *address) {
#ifdef __CUDA_ARCH__
    asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
#endif
}

DEVICE void prefetch_to_l2([[maybe_unused]] const void *address) {
#ifdef __CUDA_ARCH__
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

/* From global to shared memory. The thread goes on at once, and the copy is there after await_copies(). */
template <typename T> DEVICE void start_copy(T *to, const T *from) {
#if __CUDA_ARCH__ >= 800
    auto shared = unsigned(__cvta_generic_to_shared(to));
    if constexpr (sizeof(T) == 16) /* only these can go past the first-level cache */
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared), "l"(from));
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(shared), "l"(from), "n"(sizeof(T)));
#else
    *to = *from;
#endif
}

DEVICE void await_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

/* ---- Integers ---- */

/* Clears the highest bit that is set, and returns its number. */
DEVICE int take_highest_bit(unsigned &bits) {
#ifdef __CUDA_ARCH__
    int bit;
    asm("bfind.u32 %0, %1;" : "=r"(bit) : "r"(bits));
#else
    int bit = 31 - __clz(int(bits));
#endif
    bits ^= 1U << bit;
    return bit;
}

/* (a b + c) / 2^32, rounded down. */
DEVICE int high_word_of(int a, int b, unsigned c) {
#ifdef __CUDA_ARCH__
    int high;
    asm("{ .reg .u32 low; mad.lo.cc.u32 low, %1, %2, %3; madc.hi.s32 %0, %1, %2, 0; }"
        : "=r"(high)
        : "r"(a), "r"(b), "r"(c));
    return high;
#else
    return int((int64_t(a) * b + c) >> 32);
#endif
}

DEVICE int least_of(int a, int b, int c) {
#if __CUDA_ARCH__ >= 900
    return __vimin3_s32(a, b, c);
#else
    return min(min(a, b), c);
#endif
}

/* Of two words with two half-precision numbers each: a byte of ones for each that is negative. From the
 * lowest byte up, they stand for the low halves of a and b, and then for their high halves. */
DEVICE unsigned sign_bytes(unsigned a, unsigned b) {
#ifdef __CUDA_ARCH__
    unsigned bytes;
    asm("prmt.b32 %0, %1, %2, 0xFBD9;" : "=r"(bytes) : "r"(a), "r"(b));
    return bytes;
#else
    return ((a & 0x80008000U) >> 15 | (b & 0x80008000U) >> 7) * 0xFF;
#endif
}

/* ---- Over a whole warp ---- */

template <typename T, typename Combine> DEVICE T combine_over_warp(T value, Combine combine) {
#pragma unroll
    for (int step = WARP / 2; step; step /= 2)
        value = combine(value, __shfl_xor_sync(WHOLE_WARP, value, step));
    return value;
}

DEVICE int warp_min(int value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_min_sync(WHOLE_WARP, value);
#else
    return combine_over_warp(value, [](int a, int b) { return min(a, b); });
#endif
}

DEVICE int warp_max(int value) {
    return ~warp_min(~value);
}

DEVICE unsigned warp_sum(unsigned value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(WHOLE_WARP, value);
#else
    return combine_over_warp(value, [](unsigned a, unsigned b) { return a + b; });
#endif
}

/* The sum over this lane and all below it. */
DEVICE unsigned warp_running_sum(unsigned value) {
#pragma unroll
    for (int step = 1; step < WARP; step *= 2) {
#ifdef __CUDA_ARCH__
        asm volatile(
            "{ .reg .pred p; .reg .u32 t; shfl.sync.up.b32 t|p, %0, %1, 0, -1; @p add.u32 %0, %0, t; }"
            : "+r"(value)
            : "r"(step));
#else
        unsigned below = __shfl_up_sync(WHOLE_WARP, value, step);
        value += lane_number() >= step ? below : 0;
#endif
    }
    return value;
}

/* ---- These have no plain version. The emulator brings its own. ---- */

#ifdef __CUDACC__
/* The shared memory whose size the launch has set. */
template <typename T> DEVICE T *dynamic_shared() {
    extern __shared__ uint4 launch_memory[];
    return reinterpret_cast<T *>(launch_memory);
}

/* Both rounded to the nearest half-precision number. */
DEVICE unsigned two_halves(float low, float high) {
    unsigned both;
#if __CUDA_ARCH__ >= 800
    asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(both) : "f"(low), "f"(high));
#else
    asm("{ .reg .f16 a, b; cvt.rn.f16.f32 a, %1; cvt.rn.f16.f32 b, %2; mov.b32 %0, {a, b}; }"
        : "=r"(both)
        : "f"(low), "f"(high));
#endif
    return both;
}

/* A B + C on the tensor cores, by a whole warp, in half precision. A and C are 16 x 8, and B is 8 x 8. Each
 * word holds two entries. Lane 4 g + t has
 *
 *     of A, C and the result   columns 2 t and 2 t + 1: of row g in x, and of row g + 8 in y;
 *     of B                     rows 2 t and 2 t + 1 of column g. */
DEVICE uint2 multiply_add(uint2 a, unsigned b, uint2 c) {
    uint2 result;
    asm("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %3}, {%4}, {%5, %6};"
        : "=r"(result.x), "=r"(result.y)
        : "r"(a.x), "r"(a.y), "r"(b), "r"(c.x), "r"(c.y));
    return result;
}
#endif

/* The sum of two such products, with b.x for the first and b.y for the second. */
DEVICE uint2 multiply_add(uint2 first_a, uint2 second_a, uint2 b, uint2 c) {
#if __CUDA_ARCH__ >= 800
    uint2 result;
    asm("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %3, %4, %5}, {%6, %7}, {%8, %9};"
        : "=r"(result.x), "=r"(result.y)
        : "r"(first_a.x), "r"(first_a.y), "r"(second_a.x), "r"(second_a.y), "r"(b.x), "r"(b.y), "r"(c.x),
          "r"(c.y));
    return result;
#else
    return multiply_add(second_a, b.y, multiply_add(first_a, b.x, c));
#endif
}

} // namespace gpu

#endif
