/* Pair forces, a bundle of list.h at a time, in 32-bit sums.
 *
 * Each force is rounded as physics/fixed_force.h describes, and added with ROUNDER_BITS still in it. The
 * fourth word of an atom's sum gets those bits alone, and so says how much to take out of the other three. A
 * pair too strong for this is left out, and added afterwards in 64 bits. */
#include "cpu/simd/bundle.h"
#include "cpu/simd/singles.h"
#include "forces/view.h"

/* Bundles between two looks for strong pairs. */
enum { BLOCK = 256 };

/* The constants that a loop is compiled for. */
typedef struct {
    LjForm form;
    int screening_terms;
    bool tilted;
} Variant;

INLINE Floats bundle_force_over_r(const PairList *list, const PairModel *model, Variant variant,
                                  const Pairs *pairs) {
    return pair_force_over_r(model, variant.form, variant.screening_terms,
                             bundle_terms(list, model, variant.form, pairs), pairs->r2);
}

/* What the loop needs, by value, so that the compiler knows that no store reaches it. */
typedef struct {
    PairList list;
    Metric box;
    PairModel model;
    Bundles bundles;
    const Position *positions;
    float weak2;
} Work;

/* Three bundles are under way at once, each at another stage, because a processor cannot see far enough ahead
 * to overlap such long chains of results by itself. Notes each bundle's weak lanes, and returns those that
 * are weak in all. */
INLINE uint32_t add_weak_pairs(const Work *work, Variant variant, uint16_t *weak) {
    const Bundles *bundles = &work->bundles;
    Pairs now = load_pairs_in(work->positions, &work->box, variant.tilted, &work->model, bundles, 0);
    Pairs next = load_pairs_in(work->positions, &work->box, variant.tilted, &work->model, bundles, 1);
    Floats force_over_r = bundle_force_over_r(&work->list, &work->model, variant, &now);
    uint32_t always = EVERY_LANE;
    for (size_t n = 0; n < bundles->count; n++) {
        always &= weak[n] = (uint16_t)lanes_below(force2(force_over_r, now.r2), splat(work->weak2));
        force_over_r = where_below(force2(force_over_r, now.r2), splat(work->weak2), force_over_r);
        Quads force = rounded_forces(force_over_r, &now);
        now = next;
        __builtin_prefetch(bundles->partners + n * LANES + PREFETCH_AHEAD);
        next = load_pairs_in(work->positions, &work->box, variant.tilted, &work->model, bundles, n + 2);
        force_over_r = bundle_force_over_r(&work->list, &work->model, variant, &now);
        add_to_both(work->list.partial, bundles, n, force);
    }
    return always;
}

/* Charges come here only beside tables, which is rare. The most general loop serves for them. */
INLINE uint32_t add_block(const Work *shared, bool tilted, uint16_t *weak) {
    const Work work = *shared;
    if (work.model.screening_terms != NO_COULOMB)
        return add_weak_pairs(&work, (Variant){LJ_GENERAL, LONG_SCREENING, tilted}, weak);
    if (work.model.lj_form == LJ_ONE_TYPE)
        return add_weak_pairs(&work, (Variant){LJ_ONE_TYPE, NO_COULOMB, tilted}, weak);
    if (work.model.lj_form == LJ_TABLE)
        return add_weak_pairs(&work, (Variant){LJ_TABLE, NO_COULOMB, tilted}, weak);
    return add_weak_pairs(&work, (Variant){LJ_GENERAL, NO_COULOMB, tilted}, weak);
}

static __attribute__((noinline)) uint32_t add_upright_block(const Work *work, uint16_t *weak) {
    return add_block(work, false, weak);
}

static __attribute__((noinline)) uint32_t add_tilted_block(const Work *work, uint16_t *weak) {
    return add_block(work, true, weak);
}

static void add_strong_pairs(const Work *work, const ForceView *view, const uint16_t *weak) {
    const PairModel *model = &work->model;
    const Bundles *bundles = &work->bundles;
    for (size_t n = 0; n < bundles->count; n++) {
        if (weak[n] == EVERY_LANE)
            continue;
        Pairs pairs = load_pairs(work->positions, &work->box, model, bundles, n);
        Floats force_over_r =
            any_force_over_r(model, bundle_terms(&work->list, model, model->lj_form, &pairs), pairs.r2);
        for (uint32_t strong = EVERY_LANE ^ weak[n]; strong; strong &= strong - 1) {
            int lane = __builtin_ctz(strong), j = atom_at(bundles->partners[n * LANES + lane]);
            PER_ISA(add_strong_pair)(view, atom_at(bundles->heads[n].atom), j, force_over_r[lane]);
        }
    }
}

void PER_ISA(add_partial_forces)(const PairList *list, const ForceView *view, ListPart part) {
    Work work = {*list, *box_of(view), view->field.pairs, {0}, view->atoms.position, weak_force2(list)};
    const Bundles *all = &list->bundles[part.zone];
    for (size_t first = part.first; first < part.end; first += BLOCK) {
        uint16_t weak[BLOCK];
        size_t count = part.end - first < BLOCK ? part.end - first : BLOCK;
        work.bundles = (Bundles){all->heads + first, all->partners + first * LANES, count, count};
        if ((work.box.is_tilted ? add_tilted_block : add_upright_block)(&work, weak) != EVERY_LANE)
            add_strong_pairs(&work, view, weak);
    }
}

/* The sums are of the forces that an atom exerts, so it gets their opposite. */
void PER_ISA(empty_partial_forces)(const PairList *list, const ForceView *view, size_t first, size_t end) {
    uint32_t *sum = (uint32_t *)list->partial;
    int64_t *x = view->atoms.force,
            *force[3] = {x, x + view->atoms.capacity, x + 2 * (size_t)view->atoms.capacity};
    INDEPENDENT
    for (size_t i = first; i < end; i++) {
        UNROLL
        for (int axis = 0; axis < 3; axis++)
            atomic_add(&force[axis][i], (int32_t)(sum[4 * i + 3] - sum[4 * i + axis]));
    }
    memset(list->partial + first, 0, (end - first) * sizeof(Quad));
}
