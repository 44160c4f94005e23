/* The formulas of physics/pair.h, for a whole window at once. */
#ifndef SLABMD_CPU_SIMD_WINDOW_H
#define SLABMD_CPU_SIMD_WINDOW_H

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

/* What the windows of a row need of its atom. */
typedef struct {
    Site site;
    float charge;  /* times a tag, this is charge_pair() */
    int table_row; /* plus a type, this is type_pair() */
} RowAtom;

INLINE RowAtom row_atom(const PairModel *model, Site site) {
    return (RowAtom){site, charge_pair(model, site.tag, 1), type_pair(model, site.tag, 0)};
}

typedef struct {
    Floats d[3], r2;
} Distances;

INLINE Distances window_distances(const PairList *list, const PairModel *model, const RowAtom *atom,
                                  const Window *window) {
    Distances apart;
    apart.r2 = separations(repeat_site(&atom->site), load_sites(list, window->first), model->unit,
                           penalty(list, window->lanes), apart.d);
    return apart;
}

INLINE PairTerms window_terms(const PairList *list, const PairModel *model, LjForm form, const RowAtom *atom,
                              const Window *window) {
    Words tags = load_sites(list, window->first).tag, types = tags & (uint32_t)model->type_mask;
    PairTerms terms = {splat(model->only_pair.repulsion), splat(model->only_pair.attraction),
                       splat(model->cutoff2), atom->charge * to_floats(tags)};
    if (form != LJ_ONE_TYPE) {
        terms.repulsion = look_up(list->repulsion + atom->table_row, model->type_count, types);
        terms.attraction = look_up(list->attraction + atom->table_row, model->type_count, types);
    }
    if (form == LJ_GENERAL)
        terms.lj_cutoff2 = look_up(list->lj_cutoff2 + atom->table_row, model->type_count, types);
    return terms;
}

/* For loops that are not compiled for each form. It gives the same bits as those that are. */
INLINE Floats any_strength(const PairModel *model, PairTerms terms, Floats r2) {
    return model->screening_terms == NO_COULOMB
               ? pair_strength(model, model->lj_form, NO_COULOMB, terms, r2)
               : pair_strength(model, model->lj_form, LONG_SCREENING, terms, r2);
}

#endif
