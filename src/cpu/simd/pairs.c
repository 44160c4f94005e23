/* The back end's pair operations, and the memory behind them. list.h is the place to start reading. */
#include <stdlib.h>

#include "base/memory.h"
#include "cpu/simd/list.h"
#include "kernels/shared.h"

static PairList list;

static size_t reserve_pairs(const View *view, int longest_row) {
    (void)longest_row; /* the list grows as it is built */
    /* The odd part keeps the arrays out of each other's cache sets. */
    size_t stride = ((size_t)view->capacity + 1023) / 1024 * 1024 + 144;
    if (stride > list.stride) {
        free(list.partial);
        free(list.scratch);
        list.stride = stride;
        list.partial = allocate(stride, sizeof *list.partial);
        list.scratch = allocate(SEARCH_ARRAYS * stride, sizeof *list.scratch);
    }
    size_t bytes = list.stride * (sizeof *list.partial + SEARCH_ARRAYS * sizeof *list.scratch);
    for (Zone zone = ZONE_HOME; zone < ZONE_COUNT; zone++)
        for (AtomClass which = ATOMS_FULL; which < ATOM_CLASSES; which++)
            bytes += list.bundles[zone][which].capacity * (sizeof(Head) + sizeof(Words));
    return bytes;
}

static void copy_model(const PairModel *model) {
    size_t pairs = (size_t)model->type_count * model->type_count, room = pairs + 2 * LANES;
    list.repulsion = allocate(3 * room, sizeof(float));
    list.attraction = list.repulsion + room;
    list.lj_cutoff2 = list.attraction + room;
    list.atom_class = allocate(model->type_count, sizeof *list.atom_class);
    for (int type = 0; model->screening_terms != NO_COULOMB && type < model->type_count; type++)
        list.atom_class[type] = ATOMS_CHARGE_ONLY;
    for (size_t n = 0; n < pairs; n++) {
        list.repulsion[n] = model->lj[n].repulsion;
        list.attraction[n] = model->lj[n].attraction;
        list.lj_cutoff2[n] = model->lj_cutoff2[n];
        if (list.repulsion[n] != 0 || list.attraction[n] != 0)
            list.atom_class[n / model->type_count] = ATOMS_FULL;
    }
}

static void list_pairs(const View *view) {
    if (!list.atom_class)
        copy_model(&view->pairs);
    PER_ISA(build_list)(&list, view);
}

/* The partial sums of both zones are emptied together, by the last call of a step. */
static void pair_forces(const View *view, Zone zone) {
    if (view->pairs_only)
        for (int axis = 0; axis < 3; axis++)
            memset(force_entry(view, axis, 0), 0, view->home * sizeof *view->force);
    PER_ISA(add_partial_forces)(&list, view, zone);
    if (zone != (view->alone ? ZONE_HOME : ZONE_HALO))
        return;
    PER_ISA(empty_partial_forces)(&list, view);
    if (view->has_links)
        PER_ISA(add_links)(view);
}

static void measure_pairs(const View *view) {
    PER_ISA(measure_list)(&list, view);
}

static void close_backend(void) {
    for (Zone zone = ZONE_HOME; zone < ZONE_COUNT; zone++) {
        for (AtomClass which = ATOMS_FULL; which < ATOM_CLASSES; which++) {
            free(list.bundles[zone][which].heads);
            free(list.bundles[zone][which].partners);
        }
    }
    free(list.partial);
    free(list.scratch);
    free(list.repulsion);
    free(list.atom_class);
    memset(&list, 0, sizeof list);
    PER_ISA(close_mesh)();
}

void PER_ISA(install_pairs)(Backend *backend) {
    backend->tuning = (Tuning){.column_width = 0.9f,
                               .cell_atoms = 1.0f,
                               .build_per_neighbour = 1.0f,
                               .build_per_atom = 100.0f,
                               .build_per_rebuild = 10000.0f};
    backend->close = close_backend;
    backend->reserve_pairs = reserve_pairs;
    backend->list_pairs = list_pairs;
    backend->pair_forces = pair_forces;
    backend->measure_pairs = measure_pairs;
}
