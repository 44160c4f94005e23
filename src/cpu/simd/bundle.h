/* The formulas of physics/pair.h for a whole bundle at once, and the stages that a few bundles go through:
 *
 *     separations  ->  force over distance (strengths.c)  ->  energies, if wanted (meter.h)  ->  rounding and
 * adding
 *
 * A pair's force is a long chain of results. A processor cannot see far enough ahead to overlap many such
 * chains, but it does overlap the rounds of a short loop. */
#ifndef SLABMD_CPU_SIMD_BUNDLE_H
#define SLABMD_CPU_SIMD_BUNDLE_H

#include "cpu/simd/list.h"

#define REAL_IS_VECTOR
typedef Floats Real;
#define splat all_lanes
#define mul_add fused_lanes
#define inverse(x) (1.0f / (x))
#define positive_part positive_lanes
#define inverse_root inverse_root_lanes

INLINE Real where_below(Real a, Real b, Real value) {
    return (Real)((Ints)value & (a < b));
}

/* The divider is otherwise idle. And Lennard-Jones then has the same bits with charges as without, so bundles
 * that have none need no root. */
INLINE Real inverse_square(Real r2, Real inverse_r) {
    (void)inverse_r;
    return inverse(r2);
}

#include "physics/pair.h"

typedef struct {
    Floats d[3], r2; /* padding lies beyond the cutoff */
    Floats force_over_r;
} Pairs;

/* To add to the squared distances of a bundle with so many partners left. */
INLINE Floats padding_beyond(int partners, float cutoff2) {
    return (Floats)((Ints)splat(cutoff2) & (lane_numbers() >= partners));
}

/* The first stage, for a bundle of atoms. Returns the partners' tags. */
INLINE Words load_pairs(const Position *positions, const Metric *box, bool tilted, float cutoff2,
                        const Head *head, const uint32_t *partners, Pairs *pairs) {
    Quads others = gather_quads(positions, partners);
    __builtin_prefetch(partners + PREFETCH_AHEAD);
    pairs->r2 = separations((const Position *)quad_at(positions, head->own), others, box, tilted,
                            padding_beyond(head->partners, cutoff2), pairs->d);
    return others.word[3];
}

/* Bundles that go through the stages together. */
typedef struct {
    Pairs *pairs;
    int count;
    const PairTerms *terms; /* of each bundle, or one for all */
    bool is_uniform;
    bool has_lj, has_charges;
} Run;

/* Sets force_over_r. Returns true if every force's square is below weak2, and perhaps false even then. */
bool PER_ISA(find_strengths)(const PairModel *model, const Run *run, float weak2);

/* ---- Adding forces in 32 bits ----
 *
 * Each force is rounded as physics/fixed_force.h describes, and added with ROUNDER_BITS still in it. The
 * fourth word of an atom's sum gets those bits alone, and so says how much to take out of the other three. A
 * pair too strong for this is left out, and added in 64 bits. */

/* So many forces of less than one pair unit can be added in 32 bits. */
enum { MOST_TERMS = 511 };

/* The square of a force so weak that no atom's sum can overflow. */
INLINE float weak_force2(int most_pairs) {
    float weak = (float)MOST_TERMS / (float)greater(most_pairs, MOST_TERMS);
    return 0.999f * weak * weak;
}

/* A bit for each pair that is not weak. */
INLINE uint32_t strong_lanes(const Pairs *pairs, float weak2) {
    return EVERY_LANE ^ lanes_below(pairs->force_over_r * pairs->r2 * pairs->force_over_r, splat(weak2));
}

INLINE Quads rounded_forces(const Pairs *pairs) {
    Quads force = {.word[3] = (Words)splat(ROUNDER)};
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        force.word[axis] = (Words)mul_add(pairs->force_over_r, pairs->d[axis], splat(ROUNDER));
    return force;
}

INLINE void add_to_both(Quad *partial, const Head *head, const uint32_t *partners, const Pairs *pairs) {
    Quads force = rounded_forces(pairs);
    scatter_add_quads(partial, partners, force);
    *quad_at(partial, head->own) -= sum_lanes(force);
}

/* The sums are of the forces that an atom exerts, so it gets their opposite. */
INLINE FixedForce force_from_sum(Quad sum) {
    return (FixedForce){(int32_t)(sum[3] - sum[0]), (int32_t)(sum[3] - sum[1]), (int32_t)(sum[3] - sum[2])};
}

#endif
