/* The back end's pair operations, and the memory behind them. list.h is the place to start reading. */
#include <stdlib.h>

#include "base/memory.h"
#include "cpu/simd/list.h"
#include "cpu/simd/singles.h"
#include "kernels/shared.h"

static PairList list;
static OwnLinks own_links;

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
    bytes += own_links.capacity * sizeof(OwnLink);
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
    for (size_t n = 0; n < pairs; n++) {
        list.repulsion[n] = model->lj[n].repulsion;
        list.attraction[n] = model->lj[n].attraction;
        list.lj_cutoff2[n] = model->lj_cutoff2[n];
    }
}

static void list_pairs(const View *view) {
    if (!list.repulsion)
        copy_model(&view->pairs);
    PER_ISA(build_list)(&list, view);
    PER_ISA(list_own_links)(&own_links, view);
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
    PER_ISA(add_link_forces)(&own_links, view);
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
    free(own_links.links);
    memset(&list, 0, sizeof list);
    memset(&own_links, 0, sizeof own_links);
    PER_ISA(close_mesh)();
}

void PER_ISA(install_pairs)(Backend *backend) {
    backend->tuning = (Tuning){.column_width = 1.5f,
                               .cube_atoms = 16.0f,
                               .cell_atoms = 2.0f,
                               .build_per_neighbour = 1.0f,
                               .build_per_atom = 130.0f,
                               .build_per_rebuild = 10000.0f};
    backend->close = close_backend;
    backend->reserve_pairs = reserve_pairs;
    backend->list_pairs = list_pairs;
    backend->pair_forces = pair_forces;
    backend->measure_pairs = measure_pairs;
}
