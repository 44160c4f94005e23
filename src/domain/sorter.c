#include "domain/sorter.h"

#include <stdlib.h>

#include "base/memory.h"

void sorter_destroy(Sorter *sorter) {
    free(sorter->start);
}

void sorter_mark(Sorter *sorter, SortKey key, const int64_t *edges, int bins) {
    Device *device = sorter->device;
    size_t entries = (size_t)bins + 1;
    int64_t *device_edges = device_reserve(device, &sorter->edges, entries, sizeof *edges);
    int32_t *counts = device_reserve(device, &sorter->counts, entries, sizeof *counts);
    device->backend->copy(device_edges, edges, entries * sizeof *edges);
    device->backend->fill(counts, 0, entries * sizeof *counts);
    LAUNCH(device, mark_atoms, device->view.home, key, device_edges, bins, counts);
    device->backend->scan(counts, bins + 1);
    sorter->bins = bins;
    sorter->start = reallocate(sorter->start, entries, sizeof *sorter->start);
    device_copy(device, sorter->start, counts, entries * sizeof *counts);
}

void sorter_pack(Sorter *sorter, Atom *records, int32_t *indices, int64_t *forces) {
    LAUNCH(sorter->device, pack_marked, sorter->device->view.home, sorter->counts.data, records, indices,
           forces);
}

static void clear_cells(Device *device, Zone zone) {
    const CellGrid *cells = &device->view.cells;
    device->backend->fill(cells->start[zone], 0, (cell_total(cells) + 1) * sizeof(int));
}

static void place_ticketed(Device *device, Zone zone, Atom *records, int count, int32_t *indices) {
    device->backend->scan(device->view.cells.start[zone], (int)cell_total(&device->view.cells) + 1);
    LAUNCH(device, place_records, count, records, zone, indices);
}

void place_in_cells(Device *device, Zone zone, Atom *records, int count, int32_t *indices) {
    View *view = &device->view;
    view->halo = zone == ZONE_HALO ? count : 0;
    if (zone == ZONE_HOME) {
        view->home = count;
        if (view->index_table && !view->alone)
            device->backend->fill(view->index_table, 0xFF, ((size_t)view->index_mask + 1) * sizeof(int32_t));
    }
    clear_cells(device, zone);
    LAUNCH(device, bin_records, count, records, zone, NULL);
    place_ticketed(device, zone, records, count, indices);
}

void sort_in_place(Device *device, Atom *scratch) {
    clear_cells(device, ZONE_HOME);
    LAUNCH(device, stage_atoms, device->view.home, scratch, ZONE_HOME, NULL);
    place_ticketed(device, ZONE_HOME, scratch, device->view.home, NULL);
}
