/* The PairKernels of the CPU, and the memory behind them. list.h is the place to start reading. */
#include "forces/pair/pairs.h"

#include <stdlib.h>

#include "base/memory.h"
#include "cpu/simd/bonded.h"
#include "cpu/simd/meter.h"
#include "cpu/simd/tabulated.h"

typedef struct {
    Device *device;
    PairList list;
    Quad *table_partial; /* as list.partial, for tabulated potentials */
    ForceView step;      /* in which the home pairs are being held */
    int slices_done;     /* of those */
    int64_t bytes;       /* that the device has been told of */
} CpuPairs;

static void *create(Device *device, const PairModel *model) {
    CpuPairs *pairs = allocate(1, sizeof *pairs);
    PairList *list = &pairs->list;
    size_t entries = (size_t)model->type_count * model->type_count, capacity = entries + LOOKED_UP;
    pairs->device = device;
    list->repulsion = allocate(3 * capacity, sizeof(float));
    list->attraction = list->repulsion + capacity;
    list->lj_cutoff2 = list->attraction + capacity;
    list->lj_records = allocate(entries, sizeof *list->lj_records);
    for (size_t n = 0; n < entries; n++) {
        const float record[4] = {model->lj[n].repulsion, model->lj[n].attraction, model->lj_cutoff2[n]};
        memcpy(&list->lj_records[n], record, sizeof record);
        list->repulsion[n] = model->lj[n].repulsion;
        list->attraction[n] = model->lj[n].attraction;
        list->lj_cutoff2[n] = model->lj_cutoff2[n];
    }
    return pairs;
}

static void destroy(void *self) {
    CpuPairs *pairs = self;
    for (int n = 0; n < ZONE_COUNT * PAIRINGS; n++) {
        free(pairs->list.bundles[n / PAIRINGS][n % PAIRINGS].heads);
        free(pairs->list.bundles[n / PAIRINGS][n % PAIRINGS].partners);
    }
    free(pairs->list.partial);
    free(pairs->list.scratch);
    free(pairs->list.repulsion);
    free(pairs->list.lj_records);
    PER_ISA(release_solvent)(&pairs->list.solvent);
    free(pairs->table_partial);
    device_count_bytes(pairs->device, -pairs->bytes);
    free(pairs);
}

static void plan(void *self, const ForceView *view, double neighbours) {
    CpuPairs *pairs = self;
    PairList *list = &pairs->list;
    (void)neighbours; /* the list grows as it is built */
    /* The odd part keeps the arrays out of each other's cache sets. */
    size_t stride = ((size_t)view->atoms.capacity + 1023) / 1024 * 1024 + 144;
    if (stride <= list->stride)
        return;
    free(list->partial);
    free(list->scratch);
    free(pairs->table_partial);
    pairs->table_partial = view->field.pairs.tabulated ? allocate(stride, sizeof(Quad)) : NULL;
    list->stride = stride;
    list->partial = allocate(stride, sizeof *list->partial);
    list->scratch = allocate(SEARCH_ARRAYS * stride, sizeof *list->scratch);
}

static void count_bytes(CpuPairs *pairs) {
    const PairList *list = &pairs->list;
    size_t bytes = list->stride * (sizeof *list->partial + SEARCH_ARRAYS * sizeof *list->scratch);
    bytes += pairs->table_partial ? list->stride * sizeof(Quad) : 0;
    bytes += list->solvent.capacity / SITES * (2 * sizeof(Sites) + 2 * sizeof(Quad));
    for (int n = 0; n < ZONE_COUNT * PAIRINGS; n++)
        bytes += list->bundles[n / PAIRINGS][n % PAIRINGS].capacity * (sizeof(Head) + sizeof(Words));
    device_count_bytes(pairs->device, (int64_t)bytes - pairs->bytes);
    pairs->bytes = (int64_t)bytes;
}

/* For balancing, and for choosing the skin. The weights are costs that were measured on an AMD Zen 5, over
 * that of a listed pair of atoms. */
static void count_work(const PairList *list, const ForceView *view, Device *device) {
    static const double PER_PARTNER[PAIRINGS] = {1, 2, 3.5}, PAIRS_PER_PARTNER[PAIRINGS] = {1, 2.3, 5.5};
    const ListCounts *counts = view->lists.counts;
    double per_atom = 15 + (view->field.pairs.is_ewald ? 30 : 0);
    double work = per_atom * home_count(&view->state) + 10.0 * view->state.control->atoms.halo +
                  50.0 * counts->waters + 170.0 * counts->other_groups;
    for (int which = 0; which < TERM_CLASSES; which++)
        work += 50.0 * counts->terms[which];
    double pairs = 0;
    for (int zone = 0; zone < ZONE_COUNT; zone++)
        for (int pairing = 0; pairing < PAIRINGS; pairing++) {
            double partners = LANES * (double)list->bundles[zone][pairing].count;
            work += PER_PARTNER[pairing] * partners;
            pairs += PAIRS_PER_PARTNER[pairing] * partners;
        }
    device->counted_work = (int64_t)work;
    device->counted_pairs = (int64_t)pairs;
}

static void build(void *self, const ForceView *view) {
    CpuPairs *pairs = self;
    if (is_idle(&view->state))
        return;
    PER_ISA(build_list)(&pairs->list, view);
    count_work(&pairs->list, view, pairs->device);
    count_bytes(pairs);
}

enum { SLICES = 32 }; /* of a zone's lists */

/* The first row that begins after so many slices. */
static size_t row_after(const Bundles *bundles, int slices) {
    size_t n = bundles->count * slices / SLICES;
    while (n > 0 && bundles->heads[n - 1].partners > LANES)
        n++;
    return n;
}

/* Of each of a zone's lists, from one slice up to another. */
static void add_part(const PairList *list, const ForceView *view, Zone zone, int first_slice, int end_slice) {
    Meter meter = {.state = &view->state, .force_unit = view->field.pairs.force_unit};
    Meter *wanted = view->state.measures ? &meter : NULL;
    for (Pairing pairing = 0; pairing < PAIRINGS && view->field.pairs.cutoff2 > 0; pairing++) {
        const Bundles *all = &list->bundles[zone][pairing];
        size_t first = row_after(all, first_slice), count = row_after(all, end_slice) - first;
        if (!count)
            continue;
        Bundles part = {all->heads + first, all->partners + first * LANES, count, count};
        if (pairing == ATOMS_WITH_ATOMS)
            PER_ISA(add_atom_forces)(list, view, part, wanted);
        else
            PER_ISA(add_solvent_forces)(list, view, pairing, part, wanted);
    }
    if (wanted)
        PER_ISA(close_meter)(wanted);
}

static bool add_a_held_slice(void *self) {
    CpuPairs *pairs = self;
    enter_phase(pairs->device, PHASE_PAIRS);
    add_part(&pairs->list, &pairs->step, ZONE_HOME, pairs->slices_done, pairs->slices_done + 1);
    return ++pairs->slices_done < SLICES;
}

/* No other rank needs the forces among home atoms, so they are held back, to fill the time whenever this rank
 * waits for a message. An atom's 32-bit sum is emptied once all its pairs are in. */
static void add_forces(void *self, const ForceView *view, Zone zone) {
    CpuPairs *pairs = self;
    PairList *list = &pairs->list;
    if (is_idle(&view->state))
        return;
    PER_ISA(pack_solvent)(&list->solvent, view, zone);
    if (zone == ZONE_HOME) {
        pairs->step = *view;
        pairs->slices_done = 0;
        if (!pairs->device->backend->queues)
            pairs->device->backlog = (Backlog){add_a_held_slice, pairs};
        return;
    }
    add_part(list, view, ZONE_HALO, 0, SLICES);
    PER_ISA(empty_partial_forces)(list, view, home_count(&view->state), atom_count(&view->state));
    PER_ISA(empty_solvent_forces)(&list->solvent, view, ZONE_HALO);
    PER_ISA(add_listed_forces)(view);
}

static void add_held_forces(void *self, const ForceView *view) {
    CpuPairs *pairs = self;
    const PairList *list = &pairs->list;
    pairs->device->backlog.work = NULL;
    if (is_idle(&view->state))
        return;
    add_part(list, view, ZONE_HOME, pairs->slices_done, SLICES);
    PER_ISA(empty_partial_forces)(list, view, 0, home_count(&view->state));
    PER_ISA(empty_solvent_forces)(&list->solvent, view, ZONE_HOME);
}

static void add_tables(void *self, const TableView *tables, Zone zone) {
    const CpuPairs *pairs = self;
    PairList list = pairs->list;
    list.partial = pairs->table_partial;
    if (!is_idle(&tables->state))
        PER_ISA(add_tabulated)(&list, tables, zone);
}

const PairKernels PER_ISA(cpu_pairs) = {create,          destroy,    plan, build, add_forces,
                                        add_held_forces, add_tables, NULL, NULL,  NULL};
