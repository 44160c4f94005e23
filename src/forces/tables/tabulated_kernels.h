/* What of tabulated potentials does not depend on the shape of a back end's pair list. */
#ifndef SLABMD_FORCES_TABLES_TABULATED_KERNELS_H
#define SLABMD_FORCES_TABLES_TABULATED_KERNELS_H

#include "forces/pair/pair_kernels.h"
#include "forces/tables/table_view.h"
#include "physics/tabulated.h"

INLINE uint32_t element_of(const TableView *tables, int32_t species) {
    return tables->eam.element_of_type[species & tables->view.field.pairs.type_mask];
}

INLINE TableEntry table_entry(const TableView *tables, bool mixture, int32_t tag_a, int32_t tag_b) {
    return mixture ? tables->layer.entries[type_pair(&tables->view.field.pairs, tag_a, tag_b)]
                   : tables->layer.only_entry;
}

/* For a pass that computes forces, and the tags of its positions_for(). */
INLINE TableResult tabulated_pair(const TableView *tables, TablePass pass, bool mixture, int32_t tag_a,
                                  int32_t tag_b, float r2) {
    if (pass == PASS_EAM_FORCES)
        return eam_pair(&tables->eam, mixture, (uint32_t)tag_a, (uint32_t)tag_b, r2);
    TableEntry entry = table_entry(tables, mixture, tag_a, tag_b);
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

/* As tabulated_pair(), in the system's units. */
INLINE PairEnergy tabulated_energy(const TableView *tables, TablePass pass, bool mixture, int32_t tag_a,
                                   int32_t tag_b, float r2) {
    float cutoff2 =
        pass == PASS_TABLE ? table_entry(tables, mixture, tag_a, tag_b).cutoff2 : tables->eam.cutoff2;
    float unit = r2 < cutoff2 ? tables->view.field.pairs.force_unit : 0.0f;
    PairEnergy energy = {
        unit * tabulated_pair(tables, pass, mixture, tag_a, tag_b, r2).energy, 0.0f,
        unit * tabulated_pair(tables, pass, mixture, tag_a, tag_b, cutoff2 * (1 - 0x1p-23f)).energy, 0.0f};
    return energy;
}

/* ---- A scaled pair is not in the pair list, and has its tables times its Lennard-Jones factor ---- */

/* A thread for each listed pair. */
INLINE void scaled_table_forces(const TableView *tables, int n) {
    const ForceView *view = &tables->view;
    if (n >= view->lists.counts->listed)
        return;
    ListedPair pair = view->lists.listed[n];
    const Parameters *row = &view->field.parameters[pair.row];
    float factor = row->value[0];
    if (row->style != STYLE_SCALED_PAIR || factor == 0.0f)
        return;
    Position a = view->atoms.position[pair.atom], b = view->atoms.position[pair.partner];
    Vec d = separation(box_of(view), a, b);
    float force_over_r =
        factor * tabulated_pair(tables, PASS_TABLE, true, a.tag, b.tag, vec_dot(d, d)).force_over_r;
    if (is_in_table(view, pair.atom, pair.partner, force_over_r))
        add_opposite_forces(view, pair.atom, pair.partner,
                            strong_pair_force(view, pair.atom, pair.partner, force_over_r, d));
    if (!view->state.measures)
        return;
    PairEnergy energy = tabulated_energy(tables, PASS_TABLE, true, a.tag, b.tag, vec_dot(d, d));
    Virial virial = no_virial();
    virial_add(&virial, d, vec_scale(view->field.pairs.force_unit * force_over_r, d));
    accumulate(&view->state, SUM_LJ, factor * energy.lj);
    accumulate(&view->state, SUM_EDGE, factor * energy.edge);
    accumulate_virial(&view->state, &virial);
}

#define TABULATED_KERNELS(X)           \
    X(embed_atoms, TableView, is_idle) \
    X(scaled_table_forces, TableView, is_idle)
TABULATED_KERNELS(DECLARE_KERNEL)

#endif
