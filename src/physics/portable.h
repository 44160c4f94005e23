/* What lets one function compile as C11 for the host and as CUDA C++ for the device.
 *
 * Both compilers are told not to fuse multiplications and additions by themselves, so a formula rounds the
 * same way wherever it is inlined. Where fusing pays, the formula asks for it. */
#ifndef SLABMD_PHYSICS_PORTABLE_H
#define SLABMD_PHYSICS_PORTABLE_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define INLINE static __device__ __forceinline__
#define ANYWHERE static inline __host__ __device__ /* for kernels, and for the CUDA files' host code too */
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")
enum { LOADS_AT_ONCE = 8 }; /* that a copying thread asks for before it waits; a CPU looks ahead by itself */
#else
#define INLINE static inline __attribute__((always_inline))
#define ANYWHERE static inline
#define UNROLL _Pragma("GCC unroll 16")
#define NO_UNROLL
enum { LOADS_AT_ONCE = 1 };
#endif

#define ALIGNED(bytes) __attribute__((aligned(bytes)))

#define PI 3.14159265358979323846

typedef struct ALIGNED(8) {
    int32_t first, count;
} Range;

INLINE int32_t bits_of_float(float value) {
    int32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

INLINE float float_of_bits(int32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* As llrint(), below 2^51, in a form that a CPU can vectorise. */
INLINE uint64_t nearest_whole(double x) {
#ifdef __CUDACC__
    return (uint64_t)llrint(x);
#else
    union {
        double value;
        uint64_t bits;
    } sum = {x + 0x1.8p52}, offset = {0x1.8p52};
    return sum.bits - offset.bits;
#endif
}

INLINE int lesser(int a, int b) {
    return a < b ? a : b;
}

INLINE int greater(int a, int b) {
    return a > b ? a : b;
}

/* `index` modulo `count`, for an index less than one period out of range. */
INLINE int wrap_index(int index, int count) {
    return index < 0 ? index + count : index >= count ? index - count : index;
}

#endif
