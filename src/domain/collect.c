#include "domain/collect.h"

#include <stdlib.h>

#include "base/memory.h"
#include "domain/collect_kernels.h"

enum { SMALLEST_PORTION = 1 << 18, LARGEST_PORTION = 1 << 25, SHARES_PER_PORTION = 8, ATOMS_PER_CALL = 8192 };

static int portion_size(const Collector *collector) {
    int64_t shares = SHARES_PER_PORTION * (collector->total / collector->comm->size + 1);
    return (int)fmin(fmax((double)shares, SMALLEST_PORTION), LARGEST_PORTION);
}

static void release_held(const Collector *collector, Column *column) {
    if (column->held.data)
        collector->atoms->device->backend->release_pinned(column->held.data);
}

void collector_destroy(Collector *collector) {
    release_held(collector, &collector->states);
    release_held(collector, &collector->forces);
}

/* `counts` has the number of items that each rank has packed. Rank 0 ends up holding them all. */
static void gather_column(const Collector *collector, Column *column, size_t item_bytes,
                          const int32_t *counts, int total) {
    const Comm *comm = collector->comm;
    Device *device = collector->atoms->device;
    size_t own = counts[comm->rank] * item_bytes, room = comm->rank == 0 ? total * item_bytes : own;
    if (room > column->held.bytes) {
        release_held(collector, column);
        room += comm->rank == 0 ? 0 : room / 8; /* a share varies */
        column->held = (Buffer){device->backend->allocate_pinned(room), room};
    }
    if (own)
        device_copy(device, column->held.data, column->packed.data, own);
    if (comm->rank > 0) {
        if (own)
            comm_send(comm, column->held.data, own, 0);
        return;
    }
    char *next = (char *)column->held.data + own;
    for (int rank = 1; rank < comm->size; next += counts[rank++] * item_bytes)
        if (counts[rank])
            comm_receive(comm, next, counts[rank] * item_bytes, rank);
}

static void gather_portion(Collector *collector, int first, int count, bool with_forces) {
    Device *device = collector->atoms->device;
    int home = collector->atoms->arrays.capacity, most = lesser(home, count);
    CollectArguments collect = {
        .atoms = collector->atoms->arrays,
        .extra_forces = collector->extra_forces,
        .first_id = first,
        .end_id = first + count,
        .fixed_per_force = collector->fixed_per_force,
        .count = device_reserve(device, &collector->counter, sizeof(int32_t)),
        .packed = device_reserve(device, &collector->states.packed, most * sizeof(Atom)),
        .forces = with_forces ? device_reserve(device, &collector->forces.packed, most * sizeof(Vec)) : NULL};
    device->backend->fill(collect.count, 0, sizeof(int32_t));
    LAUNCH(device, pack_for_output, &collect, home);

    int32_t own = count, *counts = allocate(collector->comm->size, sizeof *counts);
    if (collector->comm->size > 1) /* a rank that is alone has them all, and need not wait for its count */
        device_copy(device, &own, collect.count, sizeof own);
    comm_allgather(collector->comm, &own, sizeof own, counts);
    gather_column(collector, &collector->states, sizeof(Atom), counts, count);
    if (with_forces)
        gather_column(collector, &collector->forces, sizeof(Vec), counts, count);
    free(counts);
}

/* On rank 0. */
static void hand_over_in_order(const Collector *collector, int first, int count, bool with_forces,
                               AtomSink sink, void *context) {
    const Atom *held = collector->states.held.data;
    const Vec *held_forces = collector->forces.held.data;
    int32_t *place_of_id = allocate(count, sizeof *place_of_id);
    for (int place = 0; place < count; place++)
        place_of_id[held[place].id - first] = place;

    Atom *atoms = allocate(lesser(count, ATOMS_PER_CALL), sizeof *atoms);
    Vec *forces = with_forces ? allocate(lesser(count, ATOMS_PER_CALL), sizeof *forces) : NULL;
    for (int done = 0; done < count; done += ATOMS_PER_CALL) {
        int block = lesser(count - done, ATOMS_PER_CALL);
        for (int n = 0; n < block; n++) {
            atoms[n] = held[place_of_id[done + n]];
            if (forces)
                forces[n] = held_forces[place_of_id[done + n]];
        }
        sink(context, atoms, forces, block);
    }
    free(forces);
    free(atoms);
    free(place_of_id);
}

bool take_snapshot(Collector *collector, bool with_forces) {
    collector->has_snapshot = collector->total <= portion_size(collector);
    if (collector->has_snapshot)
        gather_portion(collector, 0, (int)collector->total, with_forces);
    return collector->has_snapshot;
}

void drop_snapshot(Collector *collector) {
    collector->has_snapshot = false;
}

void collect_atoms(Collector *collector, bool with_forces, AtomSink sink, void *context) {
    const int portion = portion_size(collector);
    for (int64_t first = 0; first < collector->total; first += portion) {
        int count = collector->total - first < portion ? (int)(collector->total - first) : portion;
        if (!collector->has_snapshot)
            gather_portion(collector, (int)first, count, with_forces);
        if (collector->comm->rank == 0)
            hand_over_in_order(collector, (int)first, count, with_forces, sink, context);
    }
}

static void append_atoms(void *context, const Atom *atoms, const Vec *forces, int count) {
    (void)forces;
    Atom **next = context;
    memcpy(*next, atoms, count * sizeof *atoms);
    *next += count;
}

void collect_range(Collector *collector, int first, int count, int receiver, Atom *atoms) {
    const Comm *comm = collector->comm;
    const int portion = portion_size(collector);
    bool forwards = comm->rank == 0 && receiver != 0;
    Atom *ordered = forwards ? allocate(count, sizeof *ordered) : atoms, *next = ordered;
    for (int64_t done = 0; done < count; done += portion) {
        int part = lesser(count - (int)done, portion);
        gather_portion(collector, first + (int)done, part, false);
        if (comm->rank == 0)
            hand_over_in_order(collector, first + (int)done, part, false, append_atoms, &next);
    }
    if (forwards) {
        comm_send(comm, ordered, count * sizeof *ordered, receiver);
        free(ordered);
    } else if (comm->rank == receiver && receiver != 0) {
        comm_receive(comm, atoms, count * sizeof *atoms, 0);
    }
}
