/* What of tabulated potentials does not depend on the shape of a back end's pair list. */
#ifndef SLABMD_FORCES_TABLES_TABULATED_KERNELS_H
#define SLABMD_FORCES_TABLES_TABULATED_KERNELS_H

#include "forces/pair/pair_kernels.h"
#include "forces/tables/table_view.h"
#include "physics/tabulated.h"

INLINE uint32_t element_of(const TableView *tables, int32_t species) {
    return tables->eam.element_of_type[species & tables->view.field.pairs.type_mask];
}

/* For a pass that computes forces, and the tags of its positions_for(). */
INLINE TableResult tabulated_pair(const TableView *tables, TablePass pass, bool mixture, int32_t tag_a,
                                  int32_t tag_b, float r2) {
    if (pass == PASS_EAM_FORCES)
        return eam_pair(&tables->eam, mixture, (uint32_t)tag_a, (uint32_t)tag_b, r2);
    TableEntry entry = mixture ? tables->layer.entries[type_pair(&tables->view.field.pairs, tag_a, tag_b)]
                               : tables->layer.only_entry;
    TableTerms terms = {entry.start, entry.points_per_length, entry.cutoff2, entry.first_piece};
    return table_pair(&tables->layer, terms, r2);
}

/* False, and a fault, for a pair that is closer than its table begins. A minimiser pushes it apart instead.
 */
INLINE bool is_in_table(const ForceView *view, int i, int j, float force_over_r) {
    if (!isnan(force_over_r) || view->field.caps_forces)
        return true;
    report_atoms(view, FAULT_TABLE, i, j);
    return false;
}

/* From a home atom's complete density, its embedding energy and the slope that its pairs' forces need. */
INLINE void embed_atoms(const TableView *tables, int i) {
    const EamModel *eam = &tables->eam;
    if (i >= home_count(&tables->view.state))
        return;
    Position position = tables->view.atoms.position[i];
    uint32_t element = element_of(tables, position.tag);
    double x = (double)tables->embedding.density[i] * eam->points_per_quantum,
           last = eam->embedding_points - 1;
    int point = (int)(x < last ? (x > 0 ? x : 0) : last);
    if (x > last)
        atomic_max(tables->overrun, 1);
    Cubic embedding = cubic_at(eam->embedding, element * eam->embedding_points + point);
    float t = (float)(x - point);
    position.tag = (int32_t)slope_tag(eam, cubic_slope(embedding, t) * eam->slope_unit, element);
    tables->embedding.position[i] = position;
    tables->embedding.density[i] = 0;
    if (tables->state.measures)
        accumulate(&tables->state, SUM_LJ, cubic_value(embedding, t));
}

/* ---- Energies and the virial ---- */

/* Adds `factor` times the pair's share. */
INLINE void measure_tabulated_pair(const TableView *tables, Position a, Position b, float factor,
                                   PairSums *sums) {
    const PairModel *model = &tables->view.field.pairs;
    Vec d = separation(box_of(&tables->view), a, b);
    float r2 = vec_dot(d, d), unit = factor * model->force_unit;
    float cutoff2 = tables->pass == PASS_TABLE ? tables->layer.entries[type_pair(model, a.tag, b.tag)].cutoff2
                                               : tables->eam.cutoff2;
    if (!(r2 < cutoff2))
        return;
    TableResult pair = tabulated_pair(tables, tables->pass, true, a.tag, b.tag, r2);
    virial_add(&sums->virial, d, vec_scale(unit * pair.force_over_r, d));

    TableResult at_cutoff =
        tabulated_pair(tables, tables->pass, true, a.tag, b.tag, cutoff2 * (1 - 0x1p-23f));
    sum_add_float(&sums->lj, unit * pair.energy);
    sum_add_float(&sums->edge, unit * at_cutoff.energy);
}

/* ---- A scaled pair is not in the pair list, and has its tables times its Lennard-Jones factor ---- */

INLINE float table_factor(const ForceView *view, ListedPair pair) {
    if (pair.partner < 0 || view->field.parameters[pair.row].style != STYLE_SCALED_PAIR)
        return 0.0f;
    return view->field.parameters[pair.row].value[0];
}

INLINE void scaled_table_forces(const TableView *tables, int i) {
    const ForceView *view = &tables->view;
    if (i >= atom_count(&view->state))
        return;
    Position a = view->atoms.position[i];
    Range range = view->lists.listed_range[i];
    FixedForce total = {0, 0, 0};
    PairSums sums = {{0, 0}, {0, 0}, {0, 0}, no_virial()};
    for (int n = range.first; n < range.first + range.count; n++) {
        ListedPair pair = view->lists.listed[n];
        float factor = table_factor(view, pair);
        if (factor == 0.0f)
            continue;
        Position b = view->atoms.position[pair.partner];
        Vec d = separation(box_of(view), a, b);
        float force_over_r =
            factor * tabulated_pair(tables, PASS_TABLE, true, a.tag, b.tag, vec_dot(d, d)).force_over_r;
        if (is_in_table(view, i, pair.partner, force_over_r))
            fixed_add(&total, strong_pair_force(view, i, pair.partner, force_over_r, d));
        if (view->state.measures && pair.partner > i)
            measure_tabulated_pair(tables, a, b, factor, &sums);
    }
    add_force(&view->atoms, i, total);
    if (view->state.measures)
        accumulate_pairs(&view->state, &sums);
}

#define TABULATED_KERNELS(X)           \
    X(embed_atoms, TableView, is_idle) \
    X(scaled_table_forces, TableView, is_idle)
TABULATED_KERNELS(DECLARE_KERNEL)

#endif
