/* The formulas of physics/pair.h, for a whole bundle at once. */
#ifndef SLABMD_CPU_SIMD_BUNDLE_H
#define SLABMD_CPU_SIMD_BUNDLE_H

#include "cpu/simd/list.h"

#define REAL_IS_VECTOR
typedef Floats Real;
#define splat all_lanes
#define mul_add fused_lanes
#define inverse inverse_lanes
#define inverse_root inverse_root_lanes

INLINE Real where_below(Real a, Real b, Real value) {
    return (Real)((Ints)value & (a < b));
}

#include "physics/pair.h"

typedef struct {
    Floats d[3], r2; /* padding lies beyond the cutoff */
    Words tags;
    int32_t own_tag;
} Pairs;

INLINE Pairs load_pairs_in(const Position *positions, const Metric *box, bool tilted, const PairModel *model,
                           const Bundles *bundles, size_t n) {
    const Head *head = &bundles->heads[n];
    const Position *position = (const Position *)quad_at(positions, head->atom);
    Quads others = gather_quads(positions, bundles->partners + n * LANES);
    Floats padding = (Floats)((Ints)splat(model->cutoff2) & (lane_numbers() >= head->partners));
    Pairs pairs = {.tags = others.word[3], .own_tag = position->tag};
    pairs.r2 = separations(position, others, box, tilted, padding, pairs.d);
    return pairs;
}

/* For loops that are not compiled for both shapes of box. */
INLINE Pairs load_pairs(const Position *positions, const Metric *box, const PairModel *model,
                        const Bundles *bundles, size_t n) {
    return load_pairs_in(positions, box, box->is_tilted, model, bundles, n);
}

INLINE PairTerms bundle_terms(const PairList *list, const PairModel *model, LjForm form, const Pairs *pairs) {
    Words types = pairs->tags & (uint32_t)model->type_mask;
    int row = type_pair(model, pairs->own_tag, 0);
    PairTerms terms = {splat(model->only_pair.repulsion), splat(model->only_pair.attraction),
                       splat(model->cutoff2), charge_pair(model, pairs->own_tag, 1) * to_floats(pairs->tags)};
    if (form != LJ_ONE_TYPE) {
        terms.repulsion = look_up(list->repulsion + row, model->type_count, types);
        terms.attraction = look_up(list->attraction + row, model->type_count, types);
    }
    if (form == LJ_GENERAL)
        terms.lj_cutoff2 = look_up(list->lj_cutoff2 + row, model->type_count, types);
    return terms;
}

/* For loops that are not compiled for each form. It gives the same bits as those that are. */
INLINE Floats any_force_over_r(const PairModel *model, PairTerms terms, Floats r2) {
    return model->screening_terms == NO_COULOMB
               ? pair_force_over_r(model, model->lj_form, NO_COULOMB, terms, r2)
               : pair_force_over_r(model, model->lj_form, ANY_SCREENING, terms, r2);
}

/* ---- Adding forces in 32 bits, as forces.c describes ---- */

/* So many forces of less than one pair unit can be added in 32 bits. */
enum { MOST_TERMS = 511 };

/* The square of a force so weak that no atom's sum can overflow. */
INLINE float weak_force2(const PairList *list) {
    float weak = (float)MOST_TERMS / (float)greater(list->most_pairs, MOST_TERMS);
    return 0.999f * weak * weak;
}

INLINE Floats force2(Floats force_over_r, Floats r2) {
    return force_over_r * r2 * force_over_r;
}

INLINE Quads rounded_forces(Floats force_over_r, const Pairs *pairs) {
    Quads force = {.word[3] = (Words)splat(ROUNDER)};
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        force.word[axis] = (Words)mul_add(force_over_r, pairs->d[axis], splat(ROUNDER));
    return force;
}

INLINE void add_to_both(Quad *partial, const Bundles *bundles, size_t n, Quads force) {
    scatter_add_quads(partial, bundles->partners + n * LANES, force);
    *quad_at(partial, bundles->heads[n].atom) -= sum_lanes(force);
}

#endif
