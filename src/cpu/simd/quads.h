/* Between records of four words in memory and vectors that hold one word of each. A record is one load, and
 * four vectors of records are turned with eight shuffles. That beats the gather instructions, which fetch a
 * word at a time.
 *
 *     records                          words
 *     [x y z t|x y z t|...]  0, 4...   [x x x x|x x x x|...]
 *     [x y z t|x y z t|...]  1, 5...   [y y y y|y y y y|...]
 *     [x y z t|x y z t|...]  2, 6...   [z z z z|z z z z|...]
 *     [x y z t|x y z t|...]  3, 7...   [t t t t|t t t t|...]
 *
 * Records are named by their offsets in bytes, which the processor's addressing takes as they are. */
#ifndef SLABMD_CPU_SIMD_QUADS_H
#define SLABMD_CPU_SIMD_QUADS_H

#include "cpu/simd/lanes.h"

typedef uint32_t Quad __attribute__((vector_size(16), may_alias));

typedef struct {
    Words word[4];
} Quads;

/* Within each group of four lanes, interleaves the low or the high halves of a and b, in words or in pairs of
 * words. */
typedef uint64_t WordPairs __attribute__((vector_size(4 * LANES)));
#define WORDS_FROM(n) (n), (n) + LANES, (n) + 1, (n) + 1 + LANES
#define PAIRS_FROM(n) (n) / 2, ((n) + LANES) / 2
#if LANES == 16
#define EACH_GROUP(from, n) from(n), from((n) + 4), from((n) + 8), from((n) + 12)
#elif LANES == 8
#define EACH_GROUP(from, n) from(n), from((n) + 4)
#else
#define EACH_GROUP(from, n) from(n)
#endif
#define ZIP_WORDS(a, b, half) __builtin_shufflevector(a, b, EACH_GROUP(WORDS_FROM, 2 * (half)))
#define ZIP_PAIRS(a, b, half) \
    (Words) __builtin_shufflevector((WordPairs)(a), (WordPairs)(b), EACH_GROUP(PAIRS_FROM, 2 * (half)))

/* From records to words, and back. */
INLINE Quads turned(Quads quads) {
    const Words *in = quads.word;
    Words a = ZIP_WORDS(in[0], in[1], 0), b = ZIP_WORDS(in[0], in[1], 1);
    Words c = ZIP_WORDS(in[2], in[3], 0), d = ZIP_WORDS(in[2], in[3], 1);
    return (Quads){{ZIP_PAIRS(a, c, 0), ZIP_PAIRS(a, c, 1), ZIP_PAIRS(b, d, 0), ZIP_PAIRS(b, d, 1)}};
}

INLINE Quad *quad_at(const void *records, size_t offset) {
    return (Quad *)((const char *)records + offset);
}

/* The records at every fourth of the offsets. */
INLINE Words join_quads(const void *records, const uint32_t *offset) {
#if LANES == 4
    return *quad_at(records, offset[0]);
#else
    __m256i low =
        _mm256_loadu2_m128i((void *)quad_at(records, offset[4]), (void *)quad_at(records, offset[0]));
#if LANES == 8
    return (Words)low;
#else
    __m256i high =
        _mm256_loadu2_m128i((void *)quad_at(records, offset[12]), (void *)quad_at(records, offset[8]));
    return (Words)_mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1);
#endif
#endif
}

/* The words of the record at each lane's offset. */
INLINE Quads gather_quads(const void *records, const uint32_t offset[LANES]) {
    return turned((Quads){{join_quads(records, offset), join_quads(records, offset + 1),
                           join_quads(records, offset + 2), join_quads(records, offset + 3)}});
}

/* The same for records that a vector numbers. */
INLINE Quads quads_numbered(const void *records, Words number) {
    union {
        Words all;
        uint32_t each[LANES];
    } offsets = {number * (uint32_t)sizeof(Quad)};
    __asm__("" : "+m"(offsets)); /* loads are quicker than taking the vector apart */
    return gather_quads(records, offsets.each);
}

/* The records that a vector holds. */
typedef union {
    Words whole;
    Quad part[LANES / 4];
} Split;

INLINE Quad sum_of_quads(Words records) {
    Split split = {records};
#if LANES == 16
    __m256i half = _mm256_add_epi32(_mm512_castsi512_si256((__m512i)records),
                                    _mm512_extracti64x4_epi64((__m512i)records, 1));
    split.whole = (Words)_mm512_castsi256_si512(half);
#endif
#if LANES == 4
    return split.part[0];
#else
    return split.part[0] + split.part[1];
#endif
}

/* The sum over the lanes of each word. */
INLINE Quad sum_lanes(Quads words) {
    Quads records = turned(words);
    return sum_of_quads(records.word[0] + records.word[1] + records.word[2] + records.word[3]);
}

/* Adds each lane's words to the record at its offset. Offsets may repeat. */
INLINE void scatter_add_quads(void *records, const uint32_t offset[LANES], Quads words) {
    Quads terms = turned(words);
    UNROLL
    for (int n = 0; n < 4; n++) {
        Split split = {terms.word[n]};
        UNROLL
        for (int group = 0; group < LANES / 4; group++)
            *quad_at(records, offset[4 * group + n]) += split.part[group];
    }
}

#endif
