/* A quick test of which atoms are near each other, on the tensor cores. It may let a pair through that is a
 * little too far apart, but it never misses one.
 *
 * A member p and a candidate q, counted from an origin near both, are within a radius c if
 *
 *     T = |p - q|^2 - c^2 = (-2 p) . q + 1 * |q|^2 + (|p|^2 - c^2)   is negative.
 *
 * That is a dot product of four terms and an addend, so many members against many candidates are a product of
 * matrices, which a tensor core computes in one instruction. It works in half precision, where rounding to
 * the nearest number errs by at most e = 2^-11 of the value. So a margin m is taken off the addend.
 *
 * The margin. Write P and Q for the lengths of p and q. A pair that is near has Q < P + c, so the sizes of
 * the five terms add up to at most A = 2 P Q + Q^2 + |P^2 - c^2| + m, with Q = P + c. Their sum is -S, where
 * S > m.
 *
 *   1. Rounding the inputs moves each of the three products by 2 e of its size, and the other two terms by e.
 *      Together that is at most e (A + 2 P Q). The products themselves are exact.
 *   2. CUDA leaves open in which order the terms are added, and promises only half precision. Every partial
 *      sum lies between the total of the negative terms and that of the positive ones, so its size is at most
 *      (A + S) / 2. The last of the four additions keeps the sign, and the other three lose 3 e (A + S) / 2.
 *
 * So the result is negative if S (1 - 1.5 e) > e (2.5 A + 2 P Q). The margin is that bound with 5% to spare,
 * which covers m's own part in A, the terms in e^2, the floats that lead here, and numbers too small for half
 * precision, provided that c is 4 units or more. For tiles of water it lets 1% more pairs through.
 *
 * A candidate may have a handicap h, below c^2, which is added to its |q|^2. It is then near only within the
 * root of c^2 - h, and Q^2 + h is still at most (P + c)^2, so the bound holds. */
#ifndef SLABMD_CUDA_ROUGH_CUH
#define SLABMD_CUDA_ROUGH_CUH

#include "gpu.cuh"
#include "physics/real.h"

namespace gpu {

/* Half precision ends at 65504. No term or partial sum gets there as long as P + c is below 180, and the
 * farthest candidates are moved here. An infinity would spoil the other pairs that share its instruction. */
constexpr float FARTHEST_ROUGH2 = 60000.0f;

/* x and y; z and |q|^2. A candidate that is not `present` is near no member. */
DEVICE uint2 rough_candidate(Vec q, float handicap, bool present) {
    float length2 = fmaf(q.x, q.x, fmaf(q.y, q.y, fmaf(q.z, q.z, handicap)));
    bool counts = present & (length2 < FARTHEST_ROUGH2);
    return {counts ? two_halves(q.x, q.y) : 0,
            counts ? two_halves(q.z, length2) : two_halves(0.0f, FARTHEST_ROUGH2)};
}

struct RoughMember {
    uint2 factors;   /* -2 x and -2 y; -2 z and 1 */
    uint16_t addend; /* P^2 - c^2 - m */
};

/* A member that is not `present` is near no candidate. */
DEVICE RoughMember rough_member(Vec p, float radius, bool present) {
    float length2 = vec_dot(p, p), length = length2 * inverse_root(length2 + 1e-6f),
          farthest = length + radius;
    float products = 2.0f * length * farthest, addend = length2 - radius * radius;
    float margin = 1.05f * 0x1p-11f * (2.5f * (products + farthest * farthest + fabsf(addend)) + products);
    if (!present)
        return {{0, 0}, uint16_t(two_halves(1.0f, 0.0f))};
    return {{two_halves(-2.0f * p.x, -2.0f * p.y), two_halves(-2.0f * p.z, 1.0f)},
            uint16_t(two_halves(addend - margin, 0.0f))};
}

} // namespace gpu

#endif
