#include "domain/collect.h"

#include <stdlib.h>

#include "base/memory.h"
#include "domain/collect_kernels.h"

/* Packs the home atoms batch after batch, and returns where each batch starts and the last one ends. */
static int32_t *pack_batches(Collector *collector, int batches) {
    Device *device = collector->atoms->device;
    int home = device_read_control(device)->atoms.home;
    size_t bytes = batches * sizeof(int32_t);
    CollectArguments collect = {
        .atoms = collector->atoms->arrays,
        .next = device_reserve(device, &collector->next, bytes),
        .packed = device_reserve(device, &collector->packed, (size_t)home * sizeof(CollectedAtom))};
    device->backend->fill(collect.next, 0, bytes);
    LAUNCH(device, count_by_id, &collect, home);
    int32_t *start = allocate(batches + 1, sizeof *start);
    device_copy(device, start + 1, collect.next, bytes);
    for (int batch = 0; batch < batches; batch++)
        start[batch + 1] += start[batch];
    device_copy(device, collect.next, start, bytes);
    LAUNCH(device, pack_by_id, &collect, home);
    return start;
}

/* On rank 0, whose own part is in `part` already. */
static void assemble_batch(const Collector *collector, const int *counts, CollectedAtom *part, Atom *atoms,
                           double (*forces)[3]) {
    for (int rank = 0; rank < collector->comm->size; rank++) {
        if (rank > 0)
            comm_receive(collector->comm, part, counts[rank] * sizeof *part, rank);
        for (const CollectedAtom *next = part; next < part + counts[rank]; next++) {
            int row = next->atom.id % IDS_PER_BATCH;
            atoms[row] = next->atom;
            forces[row][0] = (double)next->force.x / collector->fixed_per_force;
            forces[row][1] = (double)next->force.y / collector->fixed_per_force;
            forces[row][2] = (double)next->force.z / collector->fixed_per_force;
        }
    }
}

void collect_atoms(Collector *collector, AtomSink sink, void *context) {
    const Comm *comm = collector->comm;
    int batches = (int)((collector->total + IDS_PER_BATCH - 1) / IDS_PER_BATCH);
    int capacity = batches > 1 ? IDS_PER_BATCH : (int)collector->total;
    int32_t *start = pack_batches(collector, batches);
    const CollectedAtom *packed = collector->packed.data;

    CollectedAtom *part = allocate(capacity, sizeof *part);
    Atom *atoms = allocate(capacity, sizeof *atoms);
    double(*forces)[3] = allocate(capacity, sizeof *forces);
    int *counts = allocate(comm->size, sizeof *counts);
    for (int batch = 0; batch < batches; batch++) {
        int count = start[batch + 1] - start[batch];
        comm_allgather(comm, &count, sizeof count, counts);
        device_copy(collector->atoms->device, part, packed + start[batch], count * sizeof *part);
        if (comm->rank > 0) {
            comm_send(comm, part, count * sizeof *part, 0);
            continue;
        }
        assemble_batch(collector, counts, part, atoms, forces);
        int64_t left = collector->total - (int64_t)batch * IDS_PER_BATCH;
        sink(context, atoms, (const double(*)[3])forces, left < capacity ? (int)left : capacity);
    }
    void *temporary[] = {start, part, atoms, forces, counts};
    for (size_t n = 0; n < sizeof temporary / sizeof *temporary; n++)
        free(temporary[n]);
}
