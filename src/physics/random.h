/* Random numbers from a counter: Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). A number depends on the
 * seed, its purpose, the atom and the step, and on nothing else, so there is no state to split over ranks or
 * to save. */
#ifndef SLABMD_PHYSICS_RANDOM_H
#define SLABMD_PHYSICS_RANDOM_H

#include "physics/functions.h"

typedef enum {
    RANDOM_LANGEVIN,
    RANDOM_VELOCITY,
    RANDOM_BUSSI,
    RANDOM_GENERATOR,
    RANDOM_NUDGE,
    RANDOM_BAROSTAT,
    RANDOM_STIR
} RandomPurpose;

typedef struct {
    uint32_t word[4];
} RandomBits;

INLINE RandomBits random_bits(uint64_t seed, uint32_t purpose, uint32_t id, int64_t step) {
    uint32_t a = id, b = purpose, c = (uint32_t)step, d = (uint32_t)((uint64_t)step >> 32);
    uint32_t key_low = (uint32_t)seed, key_high = (uint32_t)(seed >> 32);
    UNROLL
    for (int round = 0; round < 10; round++) {
        uint64_t left = (uint64_t)0xD2511F53U * a, right = (uint64_t)0xCD9E8D57U * c;
        a = (uint32_t)(right >> 32) ^ b ^ key_low;
        b = (uint32_t)right;
        c = (uint32_t)(left >> 32) ^ d ^ key_high;
        d = (uint32_t)left;
        key_low += 0x9E3779B9U;
        key_high += 0xBB67AE85U;
    }
    RandomBits bits = {{a, b, c, d}};
    return bits;
}

/* The finaliser of SplitMix64: every bit of the input reaches every bit of the output. */
INLINE uint64_t scramble(uint64_t x) {
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9U;
    x = (x ^ x >> 27) * 0x94D049BB133111EBU;
    return x ^ x >> 31;
}

/* Above 0, and at most 1. */
INLINE float random_uniform(uint32_t word) {
    return ((float)(int32_t)(word >> 1) + 0.5f) * 0x1p-31f;
}

/* Three standard normal numbers, by the method of Box and Muller. */
INLINE void random_normals(RandomBits bits, float normal[3]) {
    float radius = sqrtf(-2.0f * plain_log(random_uniform(bits.word[0])));
    float angle = (float)(2 * PI) * (random_uniform(bits.word[1]) - 0.5f);
    normal[0] = radius * plain_cos(angle);
    normal[1] = radius * plain_sin(angle);
    normal[2] = sqrtf(-2.0f * plain_log(random_uniform(bits.word[2]))) *
                plain_cos((float)PI * random_uniform(bits.word[3]));
}

#endif
