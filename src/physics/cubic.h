/* A function that is known at evenly spaced points, as one cubic from each point to the next. A look-up is a
 * single load of 16 bytes, which gives both value and slope. forces/tables/cubics.c makes the pieces. */
#ifndef SLABMD_PHYSICS_CUBIC_H
#define SLABMD_PHYSICS_CUBIC_H

#include "physics/real.h"
#include "physics/table_model.h"

#ifndef REAL_IS_VECTOR /* see physics/real.h */
typedef uint32_t Whole;
typedef Piece Cubic;

INLINE Whole bits_of(Real x) {
    return (Whole)bits_of_float(x);
}

INLINE Real real_of(Whole bits) {
    return float_of_bits((int32_t)bits);
}

INLINE Real at_most(Real x, Real limit) {
    return x < limit ? x : limit;
}

INLINE Cubic cubic_at(const Piece *pieces, Whole number) {
#ifdef __CUDACC__
    float4 c = __ldg(reinterpret_cast<const float4 *>(pieces + number));
    return {{c.x, c.y, c.z, c.w}};
#else
    return pieces[number];
#endif
}
#endif

typedef struct {
    Whole piece;
    Real t;
} Place;

/* Splits x, from 0 to 2^22, into its whole part and the rest. Floats near the constant are 1 apart, so adding
 * it rounds to a whole number, which is quicker than a conversion. */
INLINE Place place_of(Real x) {
    const Real rounder = splat(0x1.8p23f);
    Real rounded = (x - 0.5f) + rounder;
    Place place = {bits_of(rounded) - bits_of(rounder), x - (rounded - rounder)};
    return place;
}

INLINE Real cubic_value(Cubic cubic, Real t) {
    return mul_add(mul_add(mul_add(cubic.c[3], t, cubic.c[2]), t, cubic.c[1]), t, cubic.c[0]);
}

/* With respect to t. */
INLINE Real cubic_slope(Cubic cubic, Real t) {
    return mul_add(mul_add(cubic.c[3], 3.0f * t, cubic.c[2] + cubic.c[2]), t, cubic.c[1]);
}

#endif
