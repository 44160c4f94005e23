/* Pair forces over the rows of twins.h, summed in 32 bits as in forces.c. A few bundles at a time go through
 * three short loops, which a processor overlaps far better than one long one:
 *
 *     separations (stage_row)  ->  force over distance, for each twin  ->  rounding and adding */
#include "cpu/simd/singles.h"
#include "cpu/simd/twins.h"

/* By value, so that the compiler knows that no store reaches it. */
typedef struct {
    PairList list;
    Metric box;
    PairModel model;
    const Position *positions;
    float weak2;
} Work;

/* True if all the forces are weak. Most atoms of a wet system are hydrogens with a charge and nothing else:
 * for those, `has_lj` is false. */
INLINE bool find_strengths_in(const Work *work, bool has_lj, LjForm form, int screening_terms, int32_t tag,
                              int twin, Staged *staged, int count) {
    const PairModel *model = &work->model;
    Ints weak = ~(Ints){0};
    for (Staged *bundle = staged; bundle < staged + count; bundle++) {
        Pairs pairs = pairs_of(bundle, twin, tag);
        PairTerms terms = bundle_terms(&work->list, model, form, &pairs);
        Floats force_over_r =
            has_lj ? pair_force_over_r(model, form, screening_terms, terms, pairs.r2)
                   : coulomb_only_force_over_r(model, screening_terms, terms.charges, pairs.r2);
        weak &= force2(force_over_r, pairs.r2) < work->weak2;
        bundle->force_over_r[twin] = force_over_r;
    }
    return !lanes_at_most((Words)weak, (Words){0});
}

INLINE bool find_strengths_with(const Work *work, int screening_terms, int32_t tag, int twin, Staged *staged,
                                int count) {
    if (!feels_lj(&work->model, tag))
        return find_strengths_in(work, false, LJ_ONE_TYPE, screening_terms, tag, twin, staged, count);
    if (work->model.lj_form == LJ_GENERAL)
        return find_strengths_in(work, true, LJ_GENERAL, screening_terms, tag, twin, staged, count);
    return find_strengths_in(work, true, LJ_TABLE, screening_terms, tag, twin, staged, count);
}

static __attribute__((noinline)) bool find_strengths(const Work *restrict work, int32_t tag, int twin,
                                                     Staged *restrict staged, int count) {
    if (work->model.screening_terms == SHORT_SCREENING)
        return find_strengths_with(work, SHORT_SCREENING, tag, twin, staged, count);
    if (work->model.screening_terms == LONG_SCREENING)
        return find_strengths_with(work, LONG_SCREENING, tag, twin, staged, count);
    return find_strengths_with(work, CONSTANT_SCREENING, tag, twin, staged, count);
}

/* Adds them in 64 bits, and leaves zeros in their place. */
static void take_strong_pairs(const ForceView *view, float weak2, int i, const uint32_t *partners, int twin,
                              Staged *staged, int count) {
    for (int n = 0; n < count; n++) {
        Floats *force_over_r = &staged[n].force_over_r[twin];
        uint32_t strong = EVERY_LANE ^ lanes_below(force2(*force_over_r, staged[n].r2[twin]), splat(weak2));
        for (; strong; strong &= strong - 1) {
            int lane = __builtin_ctz(strong);
            PER_ISA(add_strong_pair)(view, i, atom_at(partners[n * LANES + lane]), (*force_over_r)[lane]);
            (*force_over_r)[lane] = 0.0f;
        }
    }
}

INLINE void add_staged(Quad *partial, const TwinRow *row, int twins, const uint32_t *partners,
                       const Staged *staged, int count) {
    Quads own[2] = {0};
    for (int n = 0; n < count; n++) {
        Quads both = {0};
        UNROLL
        for (int twin = 0; twin < twins; twin++) {
            Pairs pairs = pairs_of(&staged[n], twin, 0);
            Quads force = rounded_forces(staged[n].force_over_r[twin], &pairs);
            UNROLL
            for (int axis = 0; axis < 3; axis++) {
                own[twin].word[axis] += force.word[axis];
                both.word[axis] += force.word[axis];
            }
            both.word[3] += force.word[3];
        }
        scatter_add_quads(partial, partners + (size_t)n * LANES, both);
    }
    UNROLL
    for (int twin = 0; twin < twins; twin++) {
        own[twin].word[3] += ROUNDER_BITS * count;
        *quad_at(partial, row->atom[twin]) -= sum_lanes(own[twin]);
    }
}

INLINE void add_row(const Work *work, const ForceView *view, bool tilted, TwinRow *row, int twins) {
    for (int first = 0; first < row->bundles; first += STAGED) {
        Staged staged[STAGED];
        const uint32_t *partners = row->partners + (size_t)first * LANES;
        int count =
            stage_row(work->positions, &work->box, tilted, work->model.cutoff2, row, twins, first, staged);
        for (int twin = 0; twin < twins; twin++)
            if (!find_strengths(work, twin_position(work->positions, row, twin)->tag, twin, staged, count))
                take_strong_pairs(view, work->weak2, atom_at(row->atom[twin]), partners, twin, staged, count);
        add_staged(work->list.partial, row, twins, partners, staged, count);
    }
}

void PER_ISA(add_twin_forces)(const PairList *list, const ForceView *view, ListPart part) {
    const Work work = {*list, *box_of(view), view->field.pairs, view->atoms.position, weak_force2(list)};
    for (size_t place = part.first; place < part.end;) {
        TwinRow row = next_row(&list->twins[part.zone], &place);
        if (work.box.is_tilted && row.twins == 2)
            add_row(&work, view, true, &row, 2);
        else if (work.box.is_tilted)
            add_row(&work, view, true, &row, 1);
        else if (row.twins == 2)
            add_row(&work, view, false, &row, 2);
        else
            add_row(&work, view, false, &row, 1);
    }
}
