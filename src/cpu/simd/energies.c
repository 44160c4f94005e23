/* Pair energies and the virial, a bundle at a time. The terms are those of pair_energy(), without its
 * branches and its call of erfc: the Coulomb energy is found by integrating the polynomial that gives the
 * force. */
#include "cpu/simd/twins.h"
#include "forces/view.h"

enum { TERM_LJ, TERM_COULOMB, TERM_EDGE, TERM_VIRIAL, TERMS = TERM_VIRIAL + TENSOR_PARTS };
_Static_assert(SUM_VIRIAL - SUM_LJ == TERM_VIRIAL, "the terms are in the order of their sums");

INLINE Floats cubed_lanes(Floats x) {
    return x * x * x;
}

/* In the pair unit. */
INLINE void bundle_energies(const PairModel *model, bool has_lj, PairTerms terms, Floats r2,
                            Floats energy[TERM_VIRIAL]) {
    Floats inverse_r2 = inverse(r2), inverse_r = root_lanes(inverse_r2);
    energy[TERM_LJ] = energy[TERM_COULOMB] = energy[TERM_EDGE] = splat(0.0f);
    if (has_lj) {
        Floats lj = lj_energy(terms, cubed_lanes(inverse_r2)), edge = splat(0.0f);
        if (model->lj_switch != SWITCH_NONE)
            lj = switched_lj(model, terms, r2, inverse_r, cubed_lanes(inverse_r2)).energy;
        else
            edge = lj_energy(terms, cubed_lanes(inverse(terms.lj_cutoff2)));
        energy[TERM_LJ] = where_below(r2, terms.lj_cutoff2, model->lj_shifted ? lj - edge : lj);
        energy[TERM_EDGE] = where_below(r2, terms.lj_cutoff2, model->lj_shifted ? splat(0.0f) : edge);
    }
    if (model->screening_terms != NO_COULOMB) {
        Floats sum = screening_energy(model, ANY_SCREENING, r2);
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
#define LARGEST_ROUNDED 0x1.fp11f

typedef struct {
    Words coarse, fine;
    Sum large;
} LaneSums;

static void add_large_terms(LaneSums *sums, Floats *term) {
    for (uint32_t large = EVERY_LANE ^ lanes_below(magnitude(*term), splat(LARGEST_ROUNDED)); large;
         large &= large - 1) {
        sum_add_float(&sums->large, (*term)[__builtin_ctz(large)]);
        (*term)[__builtin_ctz(large)] = 0.0f;
    }
}

/* One term to each of `count` sums, with the rounders' bits still in it. None is larger than `size`. */
INLINE void add_terms(LaneSums *sums, const Floats *given, int count, Floats size) {
    Floats terms[TENSOR_PARTS];
    UNROLL
    for (int n = 0; n < count; n++)
        terms[n] = given[n];
    if (__builtin_expect(lanes_below(size, splat(LARGEST_ROUNDED)) != EVERY_LANE, 0)) {
        UNROLL
        for (int n = 0; n < count; n++) {
            Floats term = terms[n];
            add_large_terms(&sums[n], &term);
            terms[n] = term;
        }
    }
    UNROLL
    for (int n = 0; n < count; n++) {
        Floats coarse = terms[n] + COARSE_ROUNDER, fine = terms[n] - (coarse - COARSE_ROUNDER) + FINE_ROUNDER;
        sums[n].coarse += (Words)coarse;
        sums[n].fine += (Words)fine;
    }
}

/* So many bundles fit in the 32 bits of LaneSums. */
enum { BLOCK = 511 / LANES };
_Static_assert((int)STAGED <= (int)BLOCK, "the staged bundles are summed in one block");

typedef struct {
    const PairList *list;
    const State *state;
    PairModel model;
    int first_term; /* that is wanted */
    int bundles;    /* in the sums */
    LaneSums sums[TERMS];
} Meter;

static void empty_meter(Meter *meter) {
    for (int n = meter->first_term; n < TERMS; n++) {
        LaneSums *sums = &meter->sums[n];
        Words bundles = (Words){0} + meter->bundles;
        Quad parts = sum_lanes((Quads){{sums->coarse - bundles * (Words)splat(COARSE_ROUNDER),
                                        sums->fine - bundles * (Words)splat(FINE_ROUNDER)}});
        sums->large.fraction += (int32_t)parts[0] * ((int64_t)1 << 22) + (int32_t)parts[1];
        accumulate_sum(meter->state, SUM_LJ + n, sums->large);
    }
    memset(meter->sums, 0, sizeof meter->sums);
    meter->bundles = 0;
}

/* In short loops, which a processor overlaps better. */
INLINE void measure_with(Meter *restrict meter, bool has_lj, const Pairs *restrict pairs, int count) {
    const PairModel *model = &meter->model;
    PairTerms terms[STAGED];
    Floats force_over_r[STAGED], energy[STAGED][TERM_VIRIAL];
    for (int n = 0; n < count; n++) {
        terms[n] = bundle_terms(meter->list, model, has_lj ? model->lj_form : LJ_ONE_TYPE, &pairs[n]);
        force_over_r[n] =
            has_lj ? any_force_over_r(model, terms[n], pairs[n].r2)
                   : coulomb_only_force_over_r(model, ANY_SCREENING, terms[n].charges, pairs[n].r2);
    }
    for (int n = 0; n < count; n++) {
        Floats virial[TENSOR_PARTS];
        bundle_virial(pairs[n].d, force_over_r[n] * model->force_unit, virial);
        add_terms(meter->sums + TERM_VIRIAL, virial, TENSOR_PARTS,
                  magnitude(virial[0] + virial[1] + virial[2]));
    }
    if (meter->first_term == TERM_VIRIAL)
        return;
    for (int n = 0; n < count; n++)
        bundle_energies(model, has_lj, terms[n], pairs[n].r2, energy[n]);
    for (int n = 0; n < count; n++) {
        Floats size = splat(0.0f);
        UNROLL
        for (int term = 0; term < TERM_VIRIAL; term++)
            size += magnitude(energy[n][term] *= model->force_unit);
        add_terms(meter->sums, energy[n], TERM_VIRIAL, size);
    }
}

static void measure_bundles(Meter *meter, bool has_lj, const Pairs *pairs, int count) {
    if (meter->bundles + count > BLOCK)
        empty_meter(meter);
    meter->bundles += count;
    if (has_lj)
        measure_with(meter, true, pairs, count);
    else
        measure_with(meter, false, pairs, count);
}

static void measure_twins(Meter *meter, const ForceView *view, const TwinRows *rows) {
    const Metric *box = box_of(view);
    for (size_t place = 0; place < rows->count;) {
        TwinRow row = next_row(rows, &place);
        for (int first = 0; first < row.bundles; first += STAGED) {
            Staged staged[STAGED];
            int count = stage_row(view->atoms.position, box, box->is_tilted, meter->model.cutoff2, &row,
                                  row.twins, first, staged);
            for (int twin = 0; twin < row.twins; twin++) {
                Pairs pairs[STAGED];
                for (int n = 0; n < count; n++)
                    pairs[n] =
                        pairs_of(&staged[n], twin, twin_position(view->atoms.position, &row, twin)->tag);
                measure_bundles(meter, feels_lj(&meter->model, pairs[0].own_tag), pairs, count);
            }
        }
    }
}

void PER_ISA(measure_list)(const PairList *list, const ForceView *view) {
    const PairModel *model = &view->field.pairs;
    Meter meter = {.list = list, .state = &view->state, .model = *model, .first_term = TERM_LJ};
    for (Zone zone = ZONE_HOME; zone < ZONE_COUNT; zone++) {
        const Bundles *bundles = &list->bundles[zone];
        for (size_t next = 0; next < bundles->count;) {
            Pairs pairs[STAGED];
            int count = 0;
            for (; count < STAGED && next < bundles->count; next++)
                pairs[count++] = load_pairs(view->atoms.position, box_of(view), model, bundles, next);
            measure_bundles(&meter, true, pairs, count);
        }
        measure_twins(&meter, view, &list->twins[zone]);
    }
    empty_meter(&meter);
}
