/* Pair tables and EAM over the plain list. EAM takes two passes: one for the densities, and one for the
 * forces once each atom's embedding energy is known (forces/tables/table_module.c). */
#include "cpu/plain/list.h"
#include "forces/tables/tabulated_kernels.h"

static void add_density(const TableView *tables, int from, int at, float r2) {
    const AtomArrays *atoms = &tables->view.atoms;
    float density = eam_density(&tables->eam, true, element_of(tables, species_of(atoms, from)),
                                element_of(tables, species_of(atoms, at)), r2);
    tables->embedding.density[at] += llrintf(density * FIXED_PER_DENSITY);
}

static void add_pair(const TableView *tables, int i, int j, PairSums *sums) {
    const ForceView *view = &tables->view;
    Position a = positions_for(tables, tables->pass)[i], b = positions_for(tables, tables->pass)[j];
    Vec d = separation(box_of(view), a, b);
    float r2 = vec_dot(d, d);
    if (tables->pass == PASS_DENSITIES) {
        add_density(tables, i, j, r2);
        add_density(tables, j, i, r2);
        return;
    }
    float force_over_r = tabulated_pair(tables, tables->pass, true, a.tag, b.tag, r2).force_over_r;
    if (!is_in_table(view, i, j, force_over_r))
        return;
    add_opposite_forces(view, i, j, strong_pair_force(view, i, j, force_over_r, d));
    if (view->state.measures) {
        pair_sums_add(sums, tabulated_energy(tables, tables->pass, true, a.tag, b.tag, r2));
        virial_add(&sums->virial, d, vec_scale(view->field.pairs.force_unit * force_over_r, d));
    }
}

void plain_add_tabulated(void *self, const TableView *tables, Zone zone) {
    const PlainList *list = self;
    if (is_idle(&tables->state))
        return;
    for (int i = 0; i < atom_count(&tables->state); i++) {
        PairSums sums = {0};
        for (size_t n = list->first[i]; n < list->first[i + 1]; n++)
            if (zone_of_pair(&tables->view, list->partners[n]) == zone)
                add_pair(tables, i, list->partners[n], &sums);
        accumulate_pairs(&tables->state, &sums);
    }
}
