/* Pair forces, a window of list.h at a time, in 32-bit sums.
 *
 * Each force is rounded as quanta.h describes, and added with ROUNDER_BITS still in it; the list knows how
 * often, so they come out of the sums at the end. A pair too strong for this adds nonsense at first. Its row
 * is then gone through again, to take the nonsense out and add the true force in 64 bits. */
#include "cpu/simd/window.h"
#include "kernels/shared.h"

/* The square of a force that is safely below the pair unit. */
#define WEAK2 0.999f

typedef struct {
    Words sum[3];
    Floats strongest2;
    RowAtom atom;
} RowState;

/* The constants that a loop is compiled for. */
typedef struct {
    RowClass rows;
    LjForm form;
    int screening_terms;
} Variant;

INLINE Floats window_strength(const PairList *list, const PairModel *model, Variant variant,
                              const RowAtom *atom, const Window *window, Floats r2) {
    PairTerms terms = window_terms(list, model, variant.form, atom, window);
    if (variant.rows == ROWS_FULL)
        return pair_strength(model, variant.form, variant.screening_terms, terms, r2);
    Floats coulomb = coulomb_strength(model, variant.screening_terms, r2, inverse_root(r2));
    return where_below(r2, splat(model->coulomb_cutoff2), terms.charges * coulomb);
}

INLINE Words rounded_force(Floats strength, Floats d) {
    return (Words)mul_add(strength, d, splat(ROUNDER));
}

/* Three windows are under way at once, each at another stage, because a processor cannot see far enough ahead
 * to overlap such long chains of results by itself. Nor does the loop stop between rows, which would cost a
 * mispredicted branch for each. */
INLINE void add_windows(const PairList *list, const PairModel *model, Variant variant, const Window *window,
                        const Window *end, RowState *states) {
    Distances now = window_distances(list, model, &states[window[0].row].atom, window);
    Distances next = window_distances(list, model, &states[window[1].row].atom, window + 1);
    Floats strength = window_strength(list, model, variant, &states[window[0].row].atom, window, now.r2);
    for (; window < end; window++) {
        RowState *state = &states[window->row];
        uint32_t *others = list->partial + window->first;
        state->strongest2 = greater_lanes(strength * now.r2 * strength, state->strongest2);
        UNROLL
        for (int axis = 0; axis < 3; axis++) {
            Words force = rounded_force(strength, now.d[axis]);
            state->sum[axis] += force;
            *(LooseWords *)(others + axis * list->stride) += force;
        }
        now = next;
        strength = window_strength(list, model, variant, &states[window[1].row].atom, window + 1, now.r2);
        next = window_distances(list, model, &states[window[2].row].atom, window + 2);
    }
}

static __attribute__((noinline)) void mend_strong_pairs(const PairList *list, const View *view,
                                                        const Window *windows, Row row, RowState *state) {
    const PairModel *model = &view->pairs;
    for (const Window *window = windows + row.first; window < windows + row.first + row.windows; window++) {
        Distances apart = window_distances(list, model, &state->atom, window);
        Floats strength =
            any_strength(model, window_terms(list, model, model->lj_form, &state->atom, window), apart.r2);
        uint32_t strong = EVERY_LANE ^ lanes_below(strength * apart.r2 * strength, splat(WEAK2));
        for (; strong; strong &= strong - 1) {
            int lane = __builtin_ctz(strong), j = window->first + lane;
            for (int axis = 0; axis < 3; axis++) {
                uint32_t nonsense = rounded_force(strength, apart.d[axis])[lane] - ROUNDER_BITS;
                state->sum[axis][lane] -= nonsense;
                list->partial[axis * list->stride + j] -= nonsense;
            }
            PER_ISA(add_strong_pair)(view, row.atom, j, strength[lane]);
        }
    }
}

INLINE void add_block(const PairList *list, const PairModel *model, Variant variant, const Rows *rows,
                      size_t block, RowState *states) {
    add_windows(list, model, variant, block_start(rows, block), block_end(rows, block), states);
}

INLINE void add_block_of_form(const PairList *list, const PairModel *model, RowClass which, LjForm form,
                              const Rows *rows, size_t block, RowState *states) {
    if (model->screening_terms == SHORT_SCREENING)
        add_block(list, model, (Variant){which, form, SHORT_SCREENING}, rows, block, states);
    else if (model->screening_terms == LONG_SCREENING)
        add_block(list, model, (Variant){which, form, LONG_SCREENING}, rows, block, states);
    else if (model->screening_terms == CONSTANT_SCREENING || which == ROWS_CHARGE_ONLY)
        add_block(list, model, (Variant){which, form, CONSTANT_SCREENING}, rows, block, states);
    else
        add_block(list, model, (Variant){which, form, NO_COULOMB}, rows, block, states);
}

/* The copies tell the compiler that no store reaches the constants. */
static __attribute__((noinline)) void add_any_block(const PairList *shared_list,
                                                    const PairModel *shared_model, RowClass which,
                                                    const Rows *rows, size_t block, RowState *states) {
    const PairList list = *shared_list;
    const PairModel model = *shared_model;
    if (which == ROWS_CHARGE_ONLY)
        add_block_of_form(&list, &model, ROWS_CHARGE_ONLY, LJ_ONE_TYPE, rows, block, states);
    else if (model.lj_form == LJ_ONE_TYPE)
        add_block_of_form(&list, &model, ROWS_FULL, LJ_ONE_TYPE, rows, block, states);
    else if (model.lj_form == LJ_TABLE)
        add_block_of_form(&list, &model, ROWS_FULL, LJ_TABLE, rows, block, states);
    else
        add_block_of_form(&list, &model, ROWS_FULL, LJ_GENERAL, rows, block, states);
}

static void add_pass(const PairList *list, const View *view, RowClass which, const Rows *rows, int pass) {
    RowState states[BLOCK_ROWS];
    memset(states, 0, sizeof states);
    for (size_t block = pass; block * BLOCK_ROWS < rows->row_count; block += rows->passes) {
        const Row *row = rows->rows + block * BLOCK_ROWS;
        size_t left = rows->row_count - block * BLOCK_ROWS, count = left < BLOCK_ROWS ? left : BLOCK_ROWS;
        for (size_t n = 0; n < count; n++) {
            RowState *state = &states[n];
            state->sum[0] = state->sum[1] = state->sum[2] = (Words){0};
            state->strongest2 = splat(0.0f);
            state->atom = row_atom(&view->pairs, view->site[row[n].atom]);
        }
        add_any_block(list, &view->pairs, which, rows, block, states);
        for (size_t n = 0; n < count; n++) {
            RowState *state = &states[n];
            if (lanes_below(state->strongest2, splat(WEAK2)) != EVERY_LANE)
                mend_strong_pairs(list, view, rows->windows, row[n], state);
            Quad sum = sum_lanes(state->sum[0], state->sum[1], state->sum[2]) -
                       (uint32_t)row[n].windows * LANES * ROUNDER_BITS;
            add_force(view, row[n].atom, (Quanta){(int32_t)sum[0], (int32_t)sum[1], (int32_t)sum[2]});
        }
    }
}

/* The atoms in the windows get the opposite of what was added up for them. */
static void empty_partial_sums(const PairList *list, const View *view, const uint32_t *covers, Range atoms) {
    for (int axis = 0; axis < 3; axis++) {
        uint32_t *partial = list->partial + axis * list->stride;
        int64_t *force = force_entry(view, axis, 0);
        for (int j = atoms.first; j < atoms.first + atoms.count; j++)
            shared_add(&force[j], (int32_t)(covers[j] * ROUNDER_BITS - partial[j]));
        memset(partial + atoms.first, 0, (atoms.count + LANES) * sizeof *partial);
    }
}

void PER_ISA(add_pair_forces)(const PairList *list, const View *view, Zone zone) {
    for (RowClass which = ROWS_FULL; which < ROW_CLASSES; which++) {
        const Rows *rows = &list->rows[zone][which];
        for (int pass = 0; pass < rows->passes; pass++) {
            add_pass(list, view, which, rows, pass);
            empty_partial_sums(list, view, rows->covers + pass * list->stride, zone_atoms(view, zone));
        }
    }
}
