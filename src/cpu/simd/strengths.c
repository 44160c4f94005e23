/* The force over the distance, for a run of bundles. The loop is compiled for each common form of force. */
#include "cpu/simd/bundle.h"

typedef enum { NO_LJ, PLAIN_LJ, FORCE_SWITCHED_LJ, ANY_LJ } LjVariant;

/* Adding up the squares of the forces is cheaper than testing each, and keeps a NaN. */
INLINE Floats strengths_in(PairModel model, const Run *run, bool is_uniform, LjVariant lj,
                           int screening_terms) {
    Pairs *restrict pairs = run->pairs;
    const PairTerms *restrict terms = run->terms, first = *terms;
    Floats squares = splat(0.0f);
    if (lj == FORCE_SWITCHED_LJ)
        model.lj_switch = SWITCH_FORCE_GROMACS;
    for (const Pairs *end = pairs + run->count; pairs < end; pairs++, terms += !is_uniform) {
        PairTerms now = is_uniform ? first : *terms;
        if (lj == FORCE_SWITCHED_LJ)
            now.lj_cutoff2 = first.lj_cutoff2;
        Floats r2 = pairs->r2,
               force_over_r = lj == NO_LJ
                                  ? coulomb_only_force_over_r(&model, screening_terms, now.charges, r2)
                                  : pair_force_over_r(&model, lj == PLAIN_LJ ? LJ_TABLE : LJ_GENERAL,
                                                      screening_terms, now, r2);
        squares = mul_add(force_over_r * r2, force_over_r, squares);
        pairs->force_over_r = force_over_r;
    }
    return squares;
}

INLINE Floats strengths_with(const PairModel *model, const Run *run, bool is_uniform, int screening_terms) {
    if (is_uniform && !run->has_lj && screening_terms != NO_COULOMB)
        return strengths_in(*model, run, true, NO_LJ, screening_terms);
    if (model->lj_form != LJ_GENERAL)
        return strengths_in(*model, run, is_uniform, PLAIN_LJ, screening_terms);
    if (model->lj_switch == SWITCH_FORCE_GROMACS)
        return strengths_in(*model, run, is_uniform, FORCE_SWITCHED_LJ, screening_terms);
    return strengths_in(*model, run, is_uniform, ANY_LJ, screening_terms);
}

INLINE Floats strengths_of(const PairModel *model, const Run *run, bool is_uniform) {
    if (!run->has_charges)
        return strengths_with(model, run, is_uniform, NO_COULOMB);
    if (model->screening_terms == SHORT_SCREENING)
        return strengths_with(model, run, is_uniform, SHORT_SCREENING);
    if (model->screening_terms == CONSTANT_SCREENING)
        return strengths_with(model, run, is_uniform, CONSTANT_SCREENING);
    return strengths_with(model, run, is_uniform, LONG_SCREENING);
}

bool PER_ISA(find_strengths)(const PairModel *model, const Run *run, float weak2) {
    Floats squares = run->is_uniform ? strengths_of(model, run, true) : strengths_of(model, run, false);
    return lanes_below(squares, splat(weak2)) == EVERY_LANE;
}
