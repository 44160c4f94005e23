/* What kernels have in common: updates that many threads make at once, and questions about atoms. A CPU rank
 * has one thread, so there the updates are plain. */
#ifndef SLABMD_KERNELS_SHARED_H
#define SLABMD_KERNELS_SHARED_H

#include "kernels/view.h"
#include "physics/quanta.h"

#ifndef __CUDACC__ /* cuda/atomics.cuh has the device's */
INLINE void shared_add(int64_t *total, int64_t term) {
    *total = (int64_t)((uint64_t)*total + (uint64_t)term);
}

INLINE void shared_max(int32_t *largest, int32_t value) {
    *largest = greater(*largest, value);
}

INLINE void shared_max_wide(uint64_t *largest, uint64_t value) {
    *largest = value > *largest ? value : *largest;
}

/* Reserves `count` places and returns the first. */
INLINE int claim(int32_t *counter, int count) {
    *counter += count;
    return *counter - count;
}

/* Reserves one place, at a counter that few threads share. */
INLINE int claim_quiet(int32_t *counter) {
    return (*counter)++;
}

INLINE bool fill_if_empty(int32_t *entry, int32_t value) {
    bool empty = *entry < 0;
    *entry = empty ? value : *entry;
    return empty;
}
#endif

/* Whether this launch belongs to a slot that a replayed cycle has given up. */
INLINE bool is_idle(const View *view) {
    return view->slot != NOT_REPLAYING && view->slot >= view->control->limit;
}

/* Makes this slot the last of its cycle. */
INLINE void end_cycle(const View *view) {
    if (view->slot != NOT_REPLAYING)
        view->control->limit = view->slot + 1;
}

/* A list is full: no step may use it before the host has made room. */
INLINE void report_overflow(const View *view) {
    view->control->counts.overflowed = 1;
    view->control->limit = 0;
}

/* The greatest key is that of the lowest ids, whichever thread or rank finds it. */
INLINE uint64_t fault_key(int32_t id_a, int32_t id_b) {
    return (uint64_t)(INT32_MAX - lesser(id_a, id_b)) << 32 | (uint32_t)(INT32_MAX - greater(id_a, id_b));
}

INLINE void report_fault(const View *view, Fault fault, int a, int b) {
    shared_max_wide(&view->control->fault[fault], fault_key(view->anchor[a].tag, view->anchor[b].tag));
    end_cycle(view);
}

INLINE bool has_fault(const Control *control) {
    uint64_t any = 0;
    for (int fault = 0; fault < FAULT_COUNT; fault++)
        any |= control->fault[fault];
    return any != 0;
}

INLINE void tally(const View *view, SumIndex which, int thread, Sum sum) {
    Sum *stripe = &view->sums[which * SUM_STRIPES + thread % SUM_STRIPES];
    if (!sum.whole && !sum.fraction)
        return;
    sum = sum_carry(sum);
    shared_add(&stripe->whole, sum.whole);
    shared_add(&stripe->fraction, sum.fraction);
}

INLINE void tally_term(const View *view, SumIndex which, int thread, double term) {
    Sum sum = {0, 0};
    sum_add(&sum, term);
    tally(view, which, thread, sum);
}

INLINE int64_t *force_entry(const View *view, int axis, int i) {
    return &view->force[(size_t)axis * view->capacity + i];
}

INLINE Quanta force_on(const View *view, int i) {
    Quanta force = {*force_entry(view, 0, i), *force_entry(view, 1, i), *force_entry(view, 2, i)};
    return force;
}

INLINE void set_force(const View *view, int i, Quanta force) {
    *force_entry(view, 0, i) = force.x;
    *force_entry(view, 1, i) = force.y;
    *force_entry(view, 2, i) = force.z;
}

INLINE void clear_force(const View *view, int i) {
    Quanta none = {0, 0, 0};
    set_force(view, i, none);
}

INLINE void add_force(const View *view, int i, Quanta force) {
    shared_add(force_entry(view, 0, i), force.x);
    shared_add(force_entry(view, 1, i), force.y);
    shared_add(force_entry(view, 2, i), force.z);
}

/* The index table is a hash table in which an id first tries its own number. Alone, that is always free. */
INLINE uint32_t next_entry(const View *view, uint32_t entry, int32_t id) {
    return (entry + ((uint32_t)id * 0x9E3779B1U >> 7 | 1U)) & view->index_mask;
}

/* -1 if the atom is not on this rank. */
INLINE int index_of(const View *view, int32_t id) {
    if (view->alone)
        return view->index_table[id];
    for (uint32_t entry = id & view->index_mask;; entry = next_entry(view, entry, id)) {
        int i = view->index_table[entry];
        if (i < 0 || view->anchor[i].tag == id)
            return i;
    }
}

/* A pair belongs to the rank of its lower atom. Two atoms of equal height have the same owner. */
INLINE bool owns_pair(const View *view, int i, int j) {
    if ((i < view->home) == (j < view->home))
        return i < view->home;
    return is_below(view->home_z[lesser(i, j)], view->home_z[greater(i, j)]);
}

/* Whether an atom of this kind excludes the atom whose id is `offset` more than its own. */
INLINE bool is_excluded(const View *view, int kind, const KindDigest *digest, int32_t offset) {
    if (offset > digest->farthest_exclusion || offset < -digest->farthest_exclusion)
        return false;
    if (offset >= -32 && offset < 32)
        return digest->near_exclusions >> (offset + 32) & 1;
    const KindTerm *exclusion = view->kind_terms + view->kinds[kind].first;
    int low = 0, high = view->kinds[kind].exclusions - 1;
    while (low < high) {
        int middle = (low + high) / 2;
        if (exclusion[middle].offset[0] < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return exclusion[low].offset[0] == offset;
}

/* Where a layer of the whole grid lies in this rank's window; `layers` or more if it is outside. */
INLINE int window_layer(const CellGrid *cells, int layer) {
    return wrap_index(layer - cells->first_layer, cells->count[2]);
}

/* The number of a column's first cell. */
INLINE int column_cell(const CellGrid *cells, int y, int layer_in_window) {
    return (layer_in_window * cells->count[1] + y) * cells->count[0];
}

#endif
