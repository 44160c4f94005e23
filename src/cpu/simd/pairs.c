/* The PairKernels of the CPU, and the memory behind them. list.h is the place to start reading. */
#include "forces/pair/pairs.h"

#include <stdlib.h>

#include "base/memory.h"
#include "cpu/simd/list.h"
#include "cpu/simd/singles.h"
#include "cpu/simd/tabulated.h"
#include "cpu/simd/twins.h"

typedef struct {
    Device *device;
    PairList list;
    OwnPairs listed;
    Quad *table_partial; /* as list.partial, for tabulated potentials */
    int64_t bytes;       /* that the device has been told of */
} CpuPairs;

static void *create(Device *device, const PairModel *model) {
    CpuPairs *pairs = allocate(1, sizeof *pairs);
    PairList *list = &pairs->list;
    size_t entries = (size_t)model->type_count * model->type_count, capacity = entries + 2 * LANES;
    pairs->device = device;
    list->repulsion = allocate(3 * capacity, sizeof(float));
    list->attraction = list->repulsion + capacity;
    list->lj_cutoff2 = list->attraction + capacity;
    for (size_t n = 0; n < entries; n++) {
        list->repulsion[n] = model->lj[n].repulsion;
        list->attraction[n] = model->lj[n].attraction;
        list->lj_cutoff2[n] = model->lj_cutoff2[n];
    }
    return pairs;
}

static void destroy(void *self) {
    CpuPairs *pairs = self;
    for (Zone zone = ZONE_HOME; zone < ZONE_COUNT; zone++) {
        free(pairs->list.bundles[zone].heads);
        free(pairs->list.bundles[zone].partners);
        free(pairs->list.twins[zone].words);
    }
    free(pairs->list.partial);
    free(pairs->list.scratch);
    free(pairs->list.repulsion);
    free(pairs->listed.pairs);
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
    bytes += pairs->listed.capacity * sizeof(OwnPair);
    bytes += pairs->table_partial ? list->stride * sizeof(Quad) : 0;
    for (Zone zone = ZONE_HOME; zone < ZONE_COUNT; zone++)
        bytes += list->bundles[zone].capacity * (sizeof(Head) + sizeof(Words)) +
                 list->twins[zone].capacity * sizeof(uint32_t);
    device_count_bytes(pairs->device, (int64_t)bytes - pairs->bytes);
    pairs->bytes = (int64_t)bytes;
}

static ListPart whole_zone(const PairList *list, const ForceView *view, Zone zone) {
    return (ListPart){
        zone, 0, view->field.pairs.has_plain_coulomb ? list->twins[zone].count : list->bundles[zone].count};
}

/* Half of the home pairs fill the time that the halo's coordinates take, and half that of its forces. */
static size_t find_halfway(const PairList *list, const ForceView *view) {
    size_t half = whole_zone(list, view, ZONE_HOME).end / 2, place = 0;
    if (!view->field.pairs.has_plain_coulomb)
        return half;
    while (place < half)
        next_row(&list->twins[ZONE_HOME], &place);
    return place;
}

static void build(void *self, const ForceView *view) {
    CpuPairs *pairs = self;
    if (is_idle(&view->state))
        return;
    PER_ISA(build_list)(&pairs->list, view);
    pairs->list.held_from = find_halfway(&pairs->list, view);
    PER_ISA(find_own_pairs)(&pairs->listed, view);
    count_bytes(pairs);
}

static void add_part(const PairList *list, const ForceView *view, ListPart part) {
    if (view->field.pairs.has_plain_coulomb)
        PER_ISA(add_twin_forces)(list, view, part);
    else
        PER_ISA(add_partial_forces)(list, view, part);
}

/* An atom's 32-bit sum is emptied once all its pairs are in. */
static void add_forces(void *self, const ForceView *view, Zone zone) {
    const CpuPairs *pairs = self;
    const PairList *list = &pairs->list;
    if (is_idle(&view->state))
        return;
    if (zone == ZONE_HOME) {
        add_part(list, view, (ListPart){ZONE_HOME, 0, list->held_from});
        return;
    }
    add_part(list, view, whole_zone(list, view, ZONE_HALO));
    PER_ISA(empty_partial_forces)(list, view, home_count(&view->state), atom_count(&view->state));
    PER_ISA(add_listed_forces)(&pairs->listed, view);
    if (view->state.measures && view->field.pairs.cutoff2 > 0)
        PER_ISA(measure_list)(list, view);
}

static void add_held_forces(void *self, const ForceView *view) {
    const PairList *list = &((const CpuPairs *)self)->list;
    if (is_idle(&view->state))
        return;
    add_part(list, view, (ListPart){ZONE_HOME, list->held_from, whole_zone(list, view, ZONE_HOME).end});
    PER_ISA(empty_partial_forces)(list, view, 0, home_count(&view->state));
}

static void add_tables(void *self, const TableView *tables, Zone zone) {
    const CpuPairs *pairs = self;
    PairList list = pairs->list;
    list.partial = pairs->table_partial;
    if (is_idle(&tables->state))
        return;
    PER_ISA(add_tabulated)(&list, tables, zone);
    if (measures_after(tables, zone))
        PER_ISA(measure_tabulated)(&pairs->list, tables);
}

const PairKernels PER_ISA(cpu_pairs) = {create,     destroy,         plan,      build,
                                        add_forces, add_held_forces, add_tables};
