/* What a kernel sees of CUDA, for the emulator of cuda_runtime.h. */
#ifndef SLABMD_TESTS_INTRINSICS_H
#define SLABMD_TESTS_INTRINSICS_H

#include <algorithm>
#include <math.h>
#include <stdint.h>
#include <string.h>

/* NOLINTBEGIN(bugprone-reserved-identifier) */
#define __global__
#define __device__
#define __forceinline__ inline
#define __noinline__ inline
#define __grid_constant__
#define __launch_bounds__(...)
#define __shared__ static /* since one block runs at a time */

template <typename T> struct alignas(2 * sizeof(T)) Two { T x, y; };
template <typename T> struct alignas(4 * sizeof(T)) Four { T x, y, z, w; };
using int2 = Two<int>;
using uint2 = Two<unsigned>;
using float2 = Two<float>;
using int4 = Four<int>;
using uint4 = Four<unsigned>;
using float4 = Four<float>;

struct uint3 {
    unsigned x, y, z;
};

struct dim3 {
    unsigned x, y;
    explicit dim3(unsigned across = 1, unsigned layers = 1) : x(across), y(layers) {}
};

extern dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace emulator {

extern void *launch_memory;

/* Waits for the block's other threads, and returns whether any of them has voted true. */
bool barrier(bool vote);

/* Waits for the given lanes. The last one to come calls `combine` with what each has brought. */
using Combine = void (*)(void *const brought[32], unsigned lanes);
void meet(unsigned lanes, void *own, Combine combine);

uint64_t shuffle(unsigned lanes, uint64_t value, int source);

template <typename To, typename From> To with_bits_of(From value) {
    To result = {};
    memcpy(&result, &value, std::min(sizeof result, sizeof value));
    return result;
}

} // namespace emulator

/* ---- Between threads ---- */

inline void __syncthreads() {
    emulator::barrier(false);
}

inline bool __syncthreads_or(bool vote) {
    return emulator::barrier(vote);
}

unsigned __ballot_sync(unsigned lanes, bool vote);

inline void __syncwarp(unsigned lanes = ~0U) {
    emulator::meet(lanes, nullptr, nullptr);
}

inline bool __any_sync(unsigned lanes, bool vote) {
    return __ballot_sync(lanes, vote);
}

inline bool __all_sync(unsigned lanes, bool vote) {
    return !__ballot_sync(lanes, !vote);
}

template <typename T> T __shfl_sync(unsigned lanes, T value, int source, int width = 32) {
    int lane = int(threadIdx.x % 32) / width * width + (source & (width - 1));
    return emulator::with_bits_of<T>(emulator::shuffle(lanes, emulator::with_bits_of<uint64_t>(value), lane));
}

template <typename T> T __shfl_xor_sync(unsigned lanes, T value, int bits) {
    return __shfl_sync(lanes, value, int(threadIdx.x) ^ bits);
}

template <typename T> T __shfl_up_sync(unsigned lanes, T value, int step) {
    int lane = int(threadIdx.x % 32);
    return __shfl_sync(lanes, value, lane >= step ? lane - step : lane);
}

/* No other fibre runs in between, so plain updates are atomic. */
template <typename T> T replace(T *place, T value) {
    std::swap(*place, value);
    return value;
}

inline int atomicAdd(int *total, int term) {
    return replace(total, int(unsigned(*total) + unsigned(term)));
}

inline int atomicMax(int *largest, int value) {
    return replace(largest, std::max(*largest, value));
}

inline int atomicCAS(int *place, int expected, int value) {
    return replace(place, *place == expected ? value : *place);
}

inline unsigned atomicOr(unsigned *word, unsigned bits) {
    return replace(word, *word | bits);
}

inline unsigned atomicAnd(unsigned *word, unsigned bits) {
    return replace(word, *word & bits);
}

/* ---- Within a thread ---- */

using std::max;
using std::min;

constexpr auto __float_as_int = emulator::with_bits_of<int, float>;
constexpr auto __float_as_uint = emulator::with_bits_of<unsigned, float>;
constexpr auto __int_as_float = emulator::with_bits_of<float, int>;
constexpr auto __uint_as_float = emulator::with_bits_of<float, unsigned>;
constexpr auto __double_as_longlong = emulator::with_bits_of<int64_t, double>;

#define __popc __builtin_popcount
#define __ffs __builtin_ffs
#define __clz __builtin_clz
#define __ldg(address) (*(address))

inline int __float2int_rn(float value) {
    return int(lrintf(value));
}

inline unsigned __float2uint_rz(float value) {
    return unsigned(std::min(double(value), 0x1p32 - 1));
}

inline float __saturatef(float value) {
    return value > 0.0f ? std::min(value, 1.0f) : 0.0f;
}

inline unsigned __umulhi(unsigned a, unsigned b) {
    return unsigned(uint64_t(a) * b >> 32);
}

inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
    return unsigned((uint64_t(high) << 32 | low) << std::min(shift, 32U) >> 32);
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned choice) {
    unsigned result = 0;
    for (int n = 0; n < 4; n++)
        result |= unsigned((uint64_t(high) << 32 | low) >> (choice >> 4 * n & 7) * 8 & 0xFF) << 8 * n;
    return result;
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* What cuda/ptx.cuh has no plain version of. */
namespace gpu {

template <typename T> T *dynamic_shared() {
    return static_cast<T *>(emulator::launch_memory);
}

unsigned two_halves(float low, float high);
uint2 multiply_add(uint2 a, unsigned b, uint2 c);

} // namespace gpu

#endif
