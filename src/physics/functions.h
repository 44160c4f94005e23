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

#endif
