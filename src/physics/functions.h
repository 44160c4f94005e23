/* Elementary functions with neither a branch nor a call, so that a CPU can vectorise a loop around them and a
 * GPU has little code to fetch. They hold only for the arguments stated. */
#ifndef SLABMD_PHYSICS_FUNCTIONS_H
#define SLABMD_PHYSICS_FUNCTIONS_H

#include "physics/vector.h"

/* Of a positive, normal number. With x = 2^n m and m near 1, this is n log 2 + 2 atanh((m - 1) / (m + 1)). */
INLINE float plain_log(float x) {
    int32_t n = (bits_of_float(x) - bits_of_float(0.70710678f)) >> 23;
    float m = float_of_bits(bits_of_float(x) - n * (1 << 23)), s = (m - 1.0f) / (m + 1.0f), sum = 2.0f / 9;
    UNROLL
    for (int k = 7; k > 0; k -= 2)
        sum = FUSED(sum, s * s, 2.0f / (float)k);
    return FUSED((float)n, 0.69314718f, sum * s);
}

/* From -pi/2 to pi/2, by Taylor's series. */
INLINE float small_sine(float x) {
    float sum = 1.0f;
    UNROLL
    for (int k = 12; k > 0; k -= 2)
        sum = FUSED(sum, x * x * (-1.0f / (float)(k * (k + 1))), 1.0f);
    return sum * x;
}

/* These two take angles from -pi to pi. */
INLINE float plain_cos(float x) {
    return small_sine((float)(PI / 2) - fabsf(x));
}

INLINE float plain_sin(float x) {
    return copysignf(small_sine((float)(PI / 2) - fabsf((float)(PI / 2) - fabsf(x))), x);
}

/* The same angle, from -pi to pi, for up to thousands of turns. Floats near the constant are 1 apart, so
 * adding it rounds. The turn is in two parts, of which the first has so few digits that its multiples are
 * exact. */
INLINE float within_a_turn(float x) {
    float turns = (x * (float)(0.5 / PI) + 0x1.8p23f) - 0x1.8p23f;
    return FUSED(turns, (float)(6.28125 - 2 * PI), FUSED(turns, -6.28125f, x));
}

/* As atan2f(). The smaller of x and y over the larger is within 1, where a polynomial gives the arc tangent
 * to 2e-8. */
INLINE float plain_atan2(float y, float x) {
    const float terms[] = {-0.333331527f,  0.199937726f,  -0.142110526f,  0.106659925f,
                           -0.0755218539f, 0.0432114848f, -0.0163676758f, 0.00292062402f};
    bool is_steep = fabsf(y) > fabsf(x);
    float small = is_steep ? fabsf(x) : fabsf(y), large = is_steep ? fabsf(y) : fabsf(x);
    float t = small / (large + 1e-37f), sum = terms[7];
    UNROLL
    for (int k = 6; k >= 0; k--)
        sum = FUSED(sum, t * t, terms[k]);
    float angle = FUSED(sum * (t * t), t, t);
    float base = is_steep ? (float)(PI / 2) : x < 0.0f ? (float)PI : 0.0f;
    return copysignf(base + (is_steep == (x < 0.0f) ? angle : -angle), y);
}

#endif
