#include "cpu/simd/meter.h"

/* Adds as sum_add_float() does, in two parts. Adding the first constant rounds a term below 2^12 to a
 * multiple of 2^-10, and the second rounds the rest to 2^-32; each leaves its count in the low bits. */
#define COARSE_ROUNDER 0x1.8p13f
#define FINE_ROUNDER 0x1.8p-9f
#define LARGEST_ROUNDED 0x1.fp11f

static void empty_lanes(LaneSums *sums) {
    Words bundles = (Words){0} + sums->bundles;
    Quad parts = sum_lanes((Quads){{sums->coarse - bundles * (Words)splat(COARSE_ROUNDER),
                                    sums->fine - bundles * (Words)splat(FINE_ROUNDER)}});
    sums->total.fraction += (int32_t)parts[0] * ((int64_t)1 << 22) + (int32_t)parts[1];
    *sums = (LaneSums){.total = sum_carry(sums->total)};
}

INLINE void make_room(LaneSums *sums, int bundles) {
    if (sums->bundles + bundles > LONGEST_RUN)
        empty_lanes(sums);
    sums->bundles += bundles;
}

INLINE void add_small(Words *coarse_sum, Words *fine_sum, Floats term) {
    Floats coarse = term + COARSE_ROUNDER;
    *coarse_sum += (Words)coarse;
    *fine_sum += (Words)(term - (coarse - COARSE_ROUNDER) + FINE_ROUNDER);
}

/* Leaves zeros in their place. */
static Floats take_large_terms(LaneSums *sums, Floats term) {
    for (uint32_t large = EVERY_LANE ^ lanes_below(magnitude(term), splat(LARGEST_ROUNDED)); large;
         large &= large - 1) {
        sum_add_float(&sums->total, term[__builtin_ctz(large)]);
        term[__builtin_ctz(large)] = 0.0f;
    }
    return term;
}

/* The loop hopes that all terms are small, and is repeated with care if they were not. */
void PER_ISA(measure_term)(Meter *meter, int term, const Floats *energies, int count) {
    LaneSums *sums = &meter->sums[term];
    make_room(sums, count);
    const float unit = meter->force_unit;
    Words coarse = sums->coarse, fine = sums->fine;
    Floats squares = splat(0.0f);
    for (int n = 0; n < count; n++) {
        Floats energy = energies[n] * unit;
        add_small(&coarse, &fine, energy);
        squares = mul_add(energy, energy, squares);
    }
    if (lanes_below(squares, splat(LARGEST_ROUNDED * LARGEST_ROUNDED)) == EVERY_LANE) {
        sums->coarse = coarse;
        sums->fine = fine;
        return;
    }
    for (int n = 0; n < count; n++)
        add_small(&sums->coarse, &sums->fine, take_large_terms(sums, energies[n] * unit));
}

void PER_ISA(measure_virial)(Meter *meter, const Pairs *pairs, int count) {
    Floats virial[TENSOR_PARTS][LONGEST_RUN];
    for (int n = 0; n < count; n++) {
        const Floats *d = pairs[n].d;
        UNROLL
        for (int axis = 0; axis < 3; axis++) {
            virial[axis][n] = pairs[n].force_over_r * d[axis] * d[axis];
            virial[3 + axis][n] = pairs[n].force_over_r * d[axis / 2] * d[axis ? 2 : 1];
        }
    }
    for (int part = 0; part < (meter->state->measures == MEASURE_ALL ? TENSOR_PARTS : 3); part++)
        PER_ISA(measure_term)(meter, TERM_VIRIAL + part, virial[part], count);
}

void PER_ISA(measure_run)(Meter *meter, const PairModel *shared, const Run *run) {
    PER_ISA(measure_virial)(meter, run->pairs, run->count);
    if (meter->state->measures != MEASURE_ALL)
        return;
    const PairModel copy = *shared, *model = &copy;
    Floats energy[TERM_VIRIAL][LONGEST_RUN];
    for (int n = 0; n < run->count; n++) {
        PairTerms terms = run->terms[run->is_uniform ? 0 : n];
        CutEnergy lj = {{0}, {0}}, coulomb = {{0}, {0}};
        if (run->has_lj)
            lj = cut_lj_energy(model, LJ_GENERAL, terms, run->pairs[n].r2);
        if (run->has_charges)
            coulomb = cut_coulomb_energy(model, ANY_SCREENING, terms.charges, run->pairs[n].r2);
        energy[TERM_LJ][n] = lj.value;
        energy[TERM_COULOMB][n] = coulomb.value;
        energy[TERM_EDGE][n] = lj.edge + coulomb.edge;
    }
    bool lj_has_edge = run->has_lj && model->lj_switch == SWITCH_NONE && !model->lj_shifted;
    const bool has_term[TERM_VIRIAL] = {run->has_lj, run->has_charges,
                                        lj_has_edge || model->coulomb_edge != 0};
    for (int term = 0; term < TERM_VIRIAL; term++)
        if (has_term[term])
            PER_ISA(measure_term)(meter, term, energy[term], run->count);
}

void PER_ISA(close_meter)(Meter *meter) {
    for (int term = 0; term < TERMS; term++) {
        empty_lanes(&meter->sums[term]);
        accumulate_sum(meter->state, SUM_LJ + term, meter->sums[term].total);
    }
}
