#include "domain/slabs.h"

#include <stdlib.h>

#include "base/memory.h"

enum { BINS_PER_SLAB = 256 }; /* of the histogram that places the faces */

void slabs_init(Slabs *slabs, Device *device, Transport transport) {
    int ranks = comm_size();
    *slabs = (Slabs){.faces = allocate(ranks + 1, sizeof(int64_t)),
                     .sorter.device = device,
                     .channel = channel_create(device, transport, TAG_MIGRATION),
                     .sent = allocate(ranks, sizeof(int)),
                     .received = allocate(ranks, sizeof(int))};
    for (int rank = 0; rank <= ranks; rank++)
        slabs->faces[rank] = BOX_HEIGHT * rank / ranks;
}

void slabs_destroy(Slabs *slabs) {
    channel_destroy(slabs->channel);
    sorter_destroy(&slabs->sorter);
    free(slabs->faces);
    free(slabs->sent);
    free(slabs->received);
}

void slabs_balance(Slabs *slabs) {
    int ranks = comm_size(), bins = BINS_PER_SLAB * ranks;
    int64_t *edges = allocate(bins + 1, sizeof *edges), *below = allocate(bins + 1, sizeof *below);
    for (int bin = 0; bin <= bins; bin++)
        edges[bin] = BOX_HEIGHT * bin / bins;
    sorter_mark(&slabs->sorter, KEY_HOME_Z, edges, bins);
    for (int bin = 0; bin <= bins; bin++)
        below[bin] = slabs->sorter.start[bin];
    comm_sum(below, bins + 1);

    for (int rank = 1, bin = 0; rank < ranks; rank++) {
        int64_t wanted = below[bins] * rank / ranks;
        while (below[bin + 1] <= wanted)
            bin++;
        slabs->faces[rank] = edges[bin] + (edges[bin + 1] - edges[bin]) * (wanted - below[bin]) /
                                              (below[bin + 1] - below[bin]);
    }
    free(edges);
    free(below);
}

int slabs_migrate(Slabs *slabs, SortKey key, const int64_t *edges) {
    Sorter *sorter = &slabs->sorter;
    Device *device = sorter->device;
    int ranks = comm_size(), arriving = 0;
    sorter_mark(sorter, key, edges, ranks);
    Atom *leaving = device_reserve(device, &slabs->leaving, device->view.home, sizeof(Atom));
    sorter_pack(sorter, leaving, NULL, NULL);

    for (int rank = 0; rank < ranks; rank++)
        slabs->sent[rank] = sorter->start[rank + 1] - sorter->start[rank];
    comm_alltoall(slabs->sent, slabs->received);
    for (int rank = 0; rank < ranks; rank++)
        arriving += slabs->received[rank];
    Atom *next = device_reserve(device, &slabs->arrived, arriving, sizeof(Atom));
    for (int rank = 0; rank < ranks; rank++) {
        channel_send(slabs->channel, rank, leaving + sorter->start[rank], slabs->sent[rank] * sizeof(Atom));
        channel_receive(slabs->channel, rank, next, slabs->received[rank] * sizeof(Atom));
        next += slabs->received[rank];
    }
    channel_start(slabs->channel);
    channel_finish(slabs->channel, "migrating atoms", PHASE_MIGRATE, PHASE_MIGRATE);
    return arriving;
}

Range slab_layers(const Slabs *slabs, int rank, int64_t below, int64_t above, int count) {
    int64_t first = (slabs->faces[rank] - below) * count >> 32;
    int64_t last = (slabs->faces[rank + 1] + above) * count >> 32;
    if (last - first + 1 >= count)
        return (Range){0, count};
    return (Range){(int32_t)((first % count + count) % count), (int32_t)(last - first + 1)};
}
