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

#if LANES > 4 || defined(__aarch64__) || defined(__FP_FAST_FMAF)
#define LANES_FUSE 1
#else
#define LANES_FUSE 0
#endif

/* a * b + c, rounded once if LANES_FUSE. */
INLINE Floats fused_lanes(Floats a, Floats b, Floats c) {
#if LANES == 16
    return _mm512_fmadd_ps(a, b, c);
#elif LANES == 8
    return _mm256_fmadd_ps(a, b, c);
#elif defined(__aarch64__)
    return vfmaq_f32(c, a, b);
#elif !LANES_FUSE
    return a * b + c;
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
#elif defined(__SSE2__)
    return _mm_sqrt_ps(x);
#elif defined(__aarch64__)
    return vsqrtq_f32(x);
#else
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = sqrtf(x[lane]);
    return x;
#endif
}

/* To the nearest whole number, for values that fit in 32 bits. */
INLINE Words rounded_lanes(Floats x) {
#if LANES == 16
    return (Words)_mm512_cvtps_epi32(x);
#elif LANES == 8
    return (Words)_mm256_cvtps_epi32(x);
#elif defined(__SSE2__)
    return (Words)_mm_cvtps_epi32(x);
#elif defined(__aarch64__)
    return (Words)vcvtnq_s32_f32(x);
#else
    return (Words){lrintf(x[0]), lrintf(x[1]), lrintf(x[2]), lrintf(x[3])};
#endif
}

#if LANES < 16
/* A bit for each lane in which a comparison holds. */
INLINE uint32_t lane_bits(Ints holds) {
#if LANES == 8
    return (uint32_t)_mm256_movemask_ps((Floats)holds);
#elif defined(__SSE2__)
    return (uint32_t)_mm_movemask_ps((Floats)holds);
#else
    Ints bits = holds & (Ints){1, 2, 4, 8};
    return (uint32_t)(bits[0] | bits[1] | bits[2] | bits[3]);
#endif
}
#endif

/* A bit for each lane in which a < b. */
INLINE uint32_t lanes_below(Floats a, Floats b) {
#if LANES == 16
    return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
#else
    return lane_bits(a < b);
#endif
}

/* Likewise, for a <= b. */
INLINE uint32_t lanes_at_most(Words a, Words b) {
#if LANES == 16
    return _mm512_cmple_epu32_mask((__m512i)a, (__m512i)b);
#else
    return lane_bits(a <= b);
#endif
}

INLINE Floats positive_lanes(Floats x) {
#if LANES == 16
    return _mm512_max_ps(x, all_lanes(0.0f));
#elif LANES == 8
    return _mm256_max_ps(x, all_lanes(0.0f));
#else
    return (Floats)((Ints)x & (x > 0.0f));
#endif
}

INLINE Floats least_lanes(Floats a, Floats b) {
#if LANES == 16
    return _mm512_min_ps(a, b);
#elif LANES == 8
    return _mm256_min_ps(a, b);
#else
    return (Floats)(((Ints)a & (a < b)) | ((Ints)b & ~(a < b)));
#endif
}

/* A processor's own estimate would differ between instruction sets, and a root and a division are slow.
 * Halving the exponent gives a guess y that is good to 3.5%. With e = 1 - x y^2, the answer is y (1 -
 * e)^(-1/2), for which this polynomial is good to 2.4e-8. */
INLINE Floats inverse_root_lanes(Floats x) {
    Floats y = (Floats)(0x5F375A86U - ((Words)x >> 1)), e = fused_lanes(-x, y * y, all_lanes(1.0f));
    Floats sum = fused_lanes(e, all_lanes(0.274079595f), all_lanes(0.3139355f));
    sum = fused_lanes(e, fused_lanes(e, sum, all_lanes(0.375000354f)), all_lanes(0.499998336f));
    return fused_lanes(y * e, sum, y);
}

/* table[index] in each lane, for indices below LOOKED_UP. That many entries may be read. */
enum { LOOKED_UP = LANES > 4 ? 2 * LANES : 1 };

INLINE Floats look_up(const float *table, Words index) {
#if LANES == 16
    return _mm512_permutex2var_ps(_mm512_loadu_ps(table), (__m512i)index, _mm512_loadu_ps(table + 16));
#elif LANES == 8
    Floats low = _mm256_permutevar8x32_ps(_mm256_loadu_ps(table), (__m256i)index);
    Floats high = _mm256_permutevar8x32_ps(_mm256_loadu_ps(table + 8), (__m256i)index);
    return _mm256_blendv_ps(low, high, (Floats)(index << 28));
#else
    (void)index;
    return all_lanes(table[0]);
#endif
}

/* A bit for each lane in which `word` has a bit at that lane's place, counted from the highest. A place may
 * be any number. */
INLINE uint32_t lanes_at_bits(uint32_t word, Words place) {
#if LANES == 16
    return _mm512_movepi32_mask(_mm512_sllv_epi32(_mm512_set1_epi32((int)word), (__m512i)place));
#elif LANES == 8
    return lane_bits((Ints)_mm256_sllv_epi32(_mm256_set1_epi32((int)word), (__m256i)place));
#else
    return lane_bits((Ints)(word << (place & 31)) >> 31 & (place < 32));
#endif
}

INLINE uint32_t first_lanes(int count) {
    return EVERY_LANE >> (LANES - lesser(count, LANES));
}

INLINE Ints lane_numbers(void) {
    static const uint32_t NUMBERS[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return (Ints) * (const LooseWords *)NUMBERS;
}

#if LANES == 8
/* For each set of lanes, their numbers in order, four bits to each. */
#define PLACED(set, lane) (((set) >> (lane)&1U) * (lane) << 4 * __builtin_popcount((set) % (1 << (lane))))
#define SETS_1(n) \
    PLACED(n, 1) | PLACED(n, 2) | PLACED(n, 3) | PLACED(n, 4) | PLACED(n, 5) | PLACED(n, 6) | PLACED(n, 7)
#define SETS_4(n) SETS_1(n), SETS_1((n) + 1), SETS_1((n) + 2), SETS_1((n) + 3)
#define SETS_16(n) SETS_4(n), SETS_4((n) + 4), SETS_4((n) + 8), SETS_4((n) + 12)
#define SETS_64(n) SETS_16(n), SETS_16((n) + 16), SETS_16((n) + 32), SETS_16((n) + 48)
static const uint32_t LANES_OF_SET[256] = {SETS_64(0), SETS_64(64), SETS_64(128), SETS_64(192)};
#endif

/* Stores the chosen lanes side by side, and returns their number. It may write as far as a whole vector. */
INLINE int store_lanes(uint32_t *to, Words words, uint32_t chosen) {
#if LANES == 16
    *(LooseWords *)to = (Words)_mm512_mask_compress_epi32((__m512i)words, (__mmask16)chosen, (__m512i)words);
    return __builtin_popcount(chosen);
#elif LANES == 8
    Words order = ((Words){0} + LANES_OF_SET[chosen]) >> (Words)(4 * lane_numbers());
    *(LooseWords *)to = (Words)_mm256_permutevar8x32_epi32((__m256i)words, (__m256i)order);
    return __builtin_popcount(chosen);
#else
    int count = 0;
    UNROLL
    for (int lane = 0; lane < LANES; lane++) {
        to[count] = words[lane];
        count += (int)(chosen >> lane & 1);
    }
    return count;
#endif
}

#endif
