/* Vectors of the width that the instruction set offers. Arithmetic uses the compiler's vector extension; the
 * few operations that it lacks are here. */
#ifndef SLABMD_CPU_SIMD_LANES_H
#define SLABMD_CPU_SIMD_LANES_H

#include "physics/vector.h"

#if defined(__AVX512F__)
#define LANES 16
#elif defined(__AVX2__)
#define LANES 8
#else
#define LANES 4
#endif

#ifdef __SSE2__
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

/* Before a loop whose rounds do not touch each other's memory, so that the compiler may vectorise it. */
#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

typedef float Floats __attribute__((vector_size(4 * LANES)));
typedef int32_t Ints __attribute__((vector_size(4 * LANES)));
typedef uint32_t Words __attribute__((vector_size(4 * LANES))); /* their sums wrap */

#define EVERY_LANE ((1U << LANES) - 1)

/* The same, at any address. */
typedef Floats LooseFloats __attribute__((aligned(4)));
typedef Words LooseWords __attribute__((aligned(4)));

INLINE Floats all_lanes(float value) {
    return value - (Floats){0};
}

INLINE Floats magnitude(Floats x) {
    return (Floats)((Words)x & INT32_MAX);
}

INLINE Floats to_floats(Words words) {
    return __builtin_convertvector((Ints)words, Floats);
}

/* a * b + c, fused wherever FUSED is. */
INLINE Floats fused_lanes(Floats a, Floats b, Floats c) {
#if LANES == 16
    return _mm512_fmadd_ps(a, b, c);
#elif LANES == 8
    return _mm256_fmadd_ps(a, b, c);
#elif defined(__aarch64__)
    return vfmaq_f32(c, a, b);
#else
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        c[lane] = FUSED(a[lane], b[lane], c[lane]);
    return c;
#endif
}

INLINE Floats root_lanes(Floats x) {
#if LANES == 16
    return _mm512_sqrt_ps(x);
#elif LANES == 8
    return _mm256_sqrt_ps(x);
#else
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = sqrtf(x[lane]);
    return x;
#endif
}

/* A bit for each lane in which a < b. */
INLINE uint32_t lanes_below(Floats a, Floats b) {
#if LANES == 16
    return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
#elif LANES == 8
    return (uint32_t)_mm256_movemask_ps((Floats)(a < b));
#elif defined(__SSE2__)
    return (uint32_t)_mm_movemask_ps((Floats)(a < b));
#else
    Ints bits = (a < b) & (Ints){1, 2, 4, 8};
    return (uint32_t)(bits[0] | bits[1] | bits[2] | bits[3]);
#endif
}

/* Division is exact, and fast enough, up to eight lanes. With sixteen, an estimate and one Newton step win.
 */
INLINE Floats inverse_lanes(Floats x) {
#if LANES == 16
    Floats guess = _mm512_rcp14_ps(x);
    return fused_lanes(guess, fused_lanes(-x, guess, all_lanes(1.0f)), guess);
#else
    return 1.0f / x;
#endif
}

INLINE Floats inverse_root_lanes(Floats x) {
#if LANES == 16
    Floats guess = _mm512_rsqrt14_ps(x);
    return fused_lanes(0.5f * guess, fused_lanes(-x * guess, guess, all_lanes(1.0f)), guess);
#else
    return 1.0f / root_lanes(x);
#endif
}

/* table[index] in each lane. The table has `count` entries, and room for 2 * LANES at least. */
INLINE Floats look_up(const float *table, int count, Words index) {
#if LANES == 16
    if (count > 32)
        return _mm512_i32gather_ps((__m512i)index, table, sizeof *table);
    return _mm512_permutex2var_ps(_mm512_loadu_ps(table), (__m512i)index, _mm512_loadu_ps(table + 16));
#elif LANES == 8
    if (__builtin_expect(count > 16, 0))
        return _mm256_i32gather_ps(table, (__m256i)index, sizeof *table);
    Floats low = _mm256_permutevar8x32_ps(_mm256_loadu_ps(table), (__m256i)index);
    Floats high = _mm256_permutevar8x32_ps(_mm256_loadu_ps(table + 8), (__m256i)index);
    return _mm256_blendv_ps(low, high, (Floats)(index << 28));
#else
    (void)count;
    return (Floats){table[index[0]], table[index[1]], table[index[2]], table[index[3]]};
#endif
}

/* Of two numbers that are not negative. NaN counts as the greatest. */
INLINE Floats greater_lanes(Floats a, Floats b) {
#if LANES == 16
    return (Floats)_mm512_max_epu32((__m512i)a, (__m512i)b);
#elif LANES == 8
    return (Floats)_mm256_max_epu32((__m256i)a, (__m256i)b);
#else
    Words first = (Words)((Words)a > (Words)b);
    return (Floats)(((Words)a & first) | ((Words)b & ~first));
#endif
}

typedef uint32_t Quad __attribute__((vector_size(16)));

INLINE Quad fold_to_quad(Words words) {
    union {
        Words whole;
        Quad part[LANES / 4];
    } split = {words};
    Quad sum = split.part[0];
    UNROLL
    for (int n = 1; n < LANES / 4; n++)
        sum += split.part[n];
    return sum;
}

/* The sums over the lanes of x, of y and of z, in the first three places. */
INLINE Quad sum_lanes(Words x, Words y, Words z) {
    Quad a = fold_to_quad(x), b = fold_to_quad(y), c = fold_to_quad(z);
    Quad ab = __builtin_shufflevector(a, b, 0, 4, 1, 5) + __builtin_shufflevector(a, b, 2, 6, 3, 7);
    c += __builtin_shufflevector(c, c, 1, 0, 3, 2);
    return __builtin_shufflevector(ab, c, 0, 1, 4, 5) + __builtin_shufflevector(ab, c, 2, 3, 6, 7);
}

#endif
