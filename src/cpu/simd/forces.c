/* The forces among atoms, a few bundles of list.h at a time, through the stages of bundle.h. */
#include "cpu/simd/meter.h"
#include "cpu/simd/singles.h"

enum { STAGED = 128 / LANES }; /* bundles; few enough to stay in the nearest cache */

typedef enum { ONE_PAIR, BY_SHUFFLE, BY_RECORD } Lookup; /* of the Lennard-Jones coefficients */

/* A small table fits in two vectors, and a shuffle looks all lanes up at once. */
INLINE void look_up_terms(const PairList *list, const PairModel *model, int32_t own_tag, Words tags,
                          bool is_small, PairTerms *terms) {
    Words types = tags & (uint32_t)model->type_mask;
    int row = type_pair(model, own_tag, 0);
    terms->charges =
        charge_pair(model, charge_in(model, own_tag), 1) * to_floats(tags & (Words)(tags != types));
    if (is_small) {
        terms->repulsion = look_up(list->repulsion + row, types);
        terms->attraction = look_up(list->attraction + row, types);
        terms->lj_cutoff2 =
            model->lj_form == LJ_GENERAL ? look_up(list->lj_cutoff2 + row, types) : splat(model->cutoff2);
    } else {
        Quads lj = quads_numbered(list->lj_records + row, types);
        terms->repulsion = (Floats)lj.word[0];
        terms->attraction = (Floats)lj.word[1];
        terms->lj_cutoff2 = (Floats)lj.word[2];
    }
}

/* Adds them in 64 bits, and leaves zeros in their place. */
static void take_strong_pairs(const ForceView *view, const Head *heads, const uint32_t *partners,
                              const Run *run, float weak2) {
    for (int n = 0; n < run->count; n++) {
        Floats *force_over_r = &run->pairs[n].force_over_r;
        for (uint32_t strong = strong_lanes(&run->pairs[n], weak2); strong; strong &= strong - 1) {
            int lane = __builtin_ctz(strong);
            PER_ISA(add_strong_pair)
            (view, number_at(heads[n].own), number_at(partners[n * LANES + lane]), (*force_over_r)[lane]);
            (*force_over_r)[lane] = 0.0f;
        }
    }
}

/* The copies tell the compiler that no store reaches the constants. */
INLINE void add_bundles(const PairList *shared, const ForceView *view, Bundles bundles, Meter *meter,
                        bool tilted, Lookup lookup) {
    const PairList list = *shared;
    const PairModel model = view->field.pairs;
    const Metric box = *box_of(view);
    const Position *positions = view->atoms.position;
    const float weak2 = weak_force2(list.most_pairs);
    Pairs pairs[STAGED];
    PairTerms terms[STAGED];
    terms[0] = (PairTerms){splat(model.only_pair.repulsion), splat(model.only_pair.attraction),
                           splat(model.cutoff2), splat(0.0f)};
    for (size_t first = 0; first < bundles.count; first += STAGED) {
        const Head *heads = bundles.heads + first;
        const uint32_t *partners = bundles.partners + first * LANES;
        const int count = bundles.count - first < STAGED ? (int)(bundles.count - first) : STAGED;
        int32_t charges = 0;
        for (int n = 0; n < count; n++) {
            Words tags = load_pairs(positions, &box, tilted, model.cutoff2, &heads[n], partners + n * LANES,
                                    &pairs[n]);
            if (lookup == ONE_PAIR)
                continue;
            int32_t own_tag = positions[number_at(heads[n].own)].tag;
            charges |= own_tag;
            look_up_terms(&list, &model, own_tag, tags, lookup == BY_SHUFFLE, &terms[n]);
        }
        const Run run = {pairs, count,
                         terms, lookup == ONE_PAIR,
                         true,  model.screening_terms != NO_COULOMB && charge_in(&model, charges)};
        bool all_weak = PER_ISA(find_strengths)(&view->field.pairs, &run, weak2);
        if (meter)
            PER_ISA(measure_run)(meter, &view->field.pairs, &run);
        if (!all_weak)
            take_strong_pairs(view, heads, partners, &run, weak2);
        for (int n = 0; n < count; n++)
            add_to_both(list.partial, &heads[n], partners + n * LANES, &pairs[n]);
    }
}

INLINE void add_in_box(const PairList *list, const ForceView *view, Bundles bundles, Meter *meter,
                       bool tilted) {
    const PairModel *model = &view->field.pairs;
    if (model->type_count == 1 && model->screening_terms == NO_COULOMB)
        add_bundles(list, view, bundles, meter, tilted, ONE_PAIR);
    else if (model->type_count <= LOOKED_UP)
        add_bundles(list, view, bundles, meter, tilted, BY_SHUFFLE);
    else
        add_bundles(list, view, bundles, meter, tilted, BY_RECORD);
}

void PER_ISA(add_atom_forces)(const PairList *list, const ForceView *view, Bundles bundles, Meter *meter) {
    if (view->is_tilted)
        add_in_box(list, view, bundles, meter, true);
    else
        add_in_box(list, view, bundles, meter, false);
}

void PER_ISA(empty_partial_forces)(const PairList *list, const ForceView *view, size_t first, size_t end) {
    uint32_t *sum = (uint32_t *)list->partial;
    int64_t *x = view->atoms.force,
            *force[3] = {x, x + view->atoms.capacity, x + 2 * (size_t)view->atoms.capacity};
    INDEPENDENT
    for (size_t i = first; i < end; i++) { /* force_from_sum(), in a form that can be vectorised */
        UNROLL
        for (int axis = 0; axis < 3; axis++)
            atomic_add(&force[axis][i], (int32_t)(sum[4 * i + 3] - sum[4 * i + axis]));
    }
    memset(list->partial + first, 0, (end - first) * sizeof(Quad));
}
