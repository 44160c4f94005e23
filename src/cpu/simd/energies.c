/* Pair energies and the virial, a bundle at a time. The terms are those of pair_energy(), without its
 * branches and its call of erfc: the Coulomb energy is found by integrating the polynomial that gives the
 * force. */
#include "cpu/simd/bundle.h"
#include "forces/view.h"

enum { TERM_LJ, TERM_COULOMB, TERM_EDGE, TERM_VIRIAL, TERMS = TERM_VIRIAL + TENSOR_PARTS };
_Static_assert(SUM_VIRIAL - SUM_LJ == TERM_VIRIAL, "the terms are in the order of their sums");

/* The energy of two unit charges is 1/r plus a polynomial in the t of screening(). */
typedef struct {
    float coefficient[LONG_SCREENING + 1];
} Smooth;

static Smooth smooth_part(const PairModel *model) {
    Smooth smooth = {{0.0f}};
    if (model->screening_terms == NO_COULOMB)
        return smooth;
    double rate = model->screening_rate, at_cutoff = 1 / sqrt((double)model->coulomb_cutoff2);
    for (int n = 0; n < model->screening_terms; n++) {
        smooth.coefficient[n + 1] = (float)(model->screening[n] / (2 * rate * (n + 1)));
        at_cutoff += smooth.coefficient[n + 1];
    }
    smooth.coefficient[0] = (float)(model->coulomb_edge - at_cutoff);
    return smooth;
}

INLINE Floats cubed_lanes(Floats x) {
    return x * x * x;
}

/* In the pair unit. */
INLINE void bundle_energies(const PairModel *model, const Smooth *smooth, PairTerms terms, Floats r2,
                            Floats energy[TERMS]) {
    Floats inverse_r2 = inverse(r2), inverse_r = root_lanes(inverse_r2);
    Floats lj = lj_energy(terms, cubed_lanes(inverse_r2)), edge = splat(0.0f);
    if (model->lj_switch != SWITCH_NONE)
        lj = switched_lj(model, terms, r2, inverse_r, cubed_lanes(inverse_r2)).energy;
    else
        edge = lj_energy(terms, cubed_lanes(inverse(terms.lj_cutoff2)));
    energy[TERM_LJ] = where_below(r2, terms.lj_cutoff2, model->lj_shifted ? lj - edge : lj);
    energy[TERM_EDGE] = where_below(r2, terms.lj_cutoff2, model->lj_shifted ? splat(0.0f) : edge);
    energy[TERM_COULOMB] = splat(0.0f);
    if (model->screening_terms != NO_COULOMB) {
        Floats t = mul_add(r2, splat(model->screening_rate), splat(-1.0f)), sum = splat(0.0f);
        for (int n = model->screening_terms; n >= 0; n--)
            sum = mul_add(sum, t, splat(smooth->coefficient[n]));
        Floats cutoff2 = splat(model->coulomb_cutoff2);
        energy[TERM_COULOMB] = where_below(r2, cutoff2, terms.charges * (inverse_r + sum));
        energy[TERM_EDGE] += where_below(r2, cutoff2, terms.charges * model->coulomb_edge);
    }
}

INLINE void bundle_virial(const Floats d[3], Floats force_over_r, Floats virial[TENSOR_PARTS]) {
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        virial[axis] = force_over_r * d[axis] * d[axis];
        virial[3 + axis] = force_over_r * d[axis / 2] * d[axis ? 2 : 1];
    }
}

/* Adds as sum_add_float() does, in two parts. Adding the first constant rounds a term below 2^12 to a
 * multiple of 2^-10, and the second rounds the rest to 2^-32; each leaves its count in the low bits. */
#define COARSE_ROUNDER 0x1.8p13f
#define FINE_ROUNDER 0x1.8p-9f

typedef struct {
    Words coarse, fine;
    Sum large;
} LaneSums;

INLINE void lane_sums_add(LaneSums *sums, Floats term) {
    uint32_t large = EVERY_LANE ^ lanes_below(magnitude(term), splat(0x1.fp11f));
    if (__builtin_expect(large, 0)) {
        for (Floats copy = term; large; large &= large - 1)
            sum_add_float(&sums->large, copy[__builtin_ctz(large)]);
        term = where_below(magnitude(term), splat(0x1.fp11f), term);
    }
    Floats coarse = term + COARSE_ROUNDER, fine = term - (coarse - COARSE_ROUNDER) + FINE_ROUNDER;
    sums->coarse += (Words)coarse - (Words)splat(COARSE_ROUNDER);
    sums->fine += (Words)fine - (Words)splat(FINE_ROUNDER);
}

/* So many bundles fit in the 32 bits of LaneSums. */
enum { BLOCK = 511 / LANES };

/* Of the terms from `first_term` on. */
INLINE void measure_bundles(const PairList *list, const ForceView *view, const Bundles *bundles,
                            int first_term) {
    const PairModel model = view->field.pairs;
    const Metric box = view->atoms.box;
    const Smooth smooth = smooth_part(&model);
    for (size_t first = 0; first < bundles->count; first += BLOCK) {
        LaneSums sums[TERMS] = {{{0}, {0}, {0, 0}}};
        for (size_t bundle = first; bundle < first + BLOCK && bundle < bundles->count; bundle++) {
            Pairs pairs = load_pairs(view->atoms.position, &box, &model, bundles, bundle);
            Floats energy[TERMS];
            PairTerms terms = bundle_terms(list, &model, model.lj_form, &pairs);
            if (first_term < TERM_VIRIAL)
                bundle_energies(&model, &smooth, terms, pairs.r2, energy);
            bundle_virial(pairs.d, any_force_over_r(&model, terms, pairs.r2), energy + TERM_VIRIAL);
            UNROLL
            for (int n = first_term; n < TERMS; n++)
                lane_sums_add(&sums[n], energy[n] * model.force_unit);
        }
        UNROLL
        for (int n = first_term; n < TERMS; n++) {
            Quad parts = sum_lanes((Quads){{sums[n].coarse, sums[n].fine}});
            sums[n].large.fraction += (int32_t)parts[0] * ((int64_t)1 << 22) + (int32_t)parts[1];
            accumulate_sum(&view->state, SUM_LJ + n, sums[n].large);
        }
    }
}

void PER_ISA(measure_list)(const PairList *list, const ForceView *view) {
    for (Zone zone = ZONE_HOME; zone < ZONE_COUNT; zone++)
        for (AtomClass which = ATOMS_FULL; which < ATOM_CLASSES; which++)
            if (view->virial_only)
                measure_bundles(list, view, &list->bundles[zone][which], TERM_VIRIAL);
            else
                measure_bundles(list, view, &list->bundles[zone][which], TERM_LJ);
}
