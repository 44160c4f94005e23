/* The arithmetic that pair.h is written in. Here a Real is one float. A file that computes several pairs at
 * once defines REAL_IS_VECTOR and these same names for its vector type before it includes pair.h. */
#ifndef SLABMD_PHYSICS_REAL_H
#define SLABMD_PHYSICS_REAL_H

#include "physics/vector.h"

#ifndef REAL_IS_VECTOR
typedef float Real;

INLINE Real splat(float value) {
    return value;
}

INLINE Real mul_add(Real a, Real b, Real c) {
    return FUSED(a, b, c);
}

/* `value` where a < b, else 0. */
INLINE Real where_below(Real a, Real b, Real value) {
    return a < b ? value : 0.0f;
}

/* 1 / r^2, where 1 / r is at hand too. */
INLINE Real inverse_square(Real r2, Real inverse_r) {
    (void)r2;
    return inverse_r * inverse_r;
}

INLINE Real positive_part(Real x) {
    return x > 0.0f ? x : 0.0f;
}

#ifdef __CUDACC__
/* One instruction each, good to about one unit in the last place. */
INLINE Real inverse(Real x) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

INLINE Real inverse_root(Real x) {
    asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}
#else
INLINE Real inverse(Real x) {
    return 1.0f / x;
}

INLINE Real inverse_root(Real x) {
    return 1.0f / sqrtf(x);
}
#endif
#endif

#endif
