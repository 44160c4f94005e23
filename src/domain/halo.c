#include "domain/halo.h"

#include <stdlib.h>

#include "base/memory.h"
#include "physics/quanta.h"

void halo_init(Halo *halo, Slabs *slabs, Transport transport) {
    Device *device = slabs->sorter.device;
    *halo = (Halo){.device = device,
                   .slabs = slabs,
                   .down.pulses = allocate(comm_size(), sizeof(Pulse)),
                   .up.pulses = allocate(comm_size(), sizeof(Pulse)),
                   .coordinates = channel_create(device, transport, TAG_HALO),
                   .forces = channel_create(device, transport, TAG_FORCES),
                   .counts = requests_create()};
}

void halo_destroy(Halo *halo) {
    channel_destroy(halo->coordinates);
    channel_destroy(halo->forces);
    requests_destroy(halo->counts);
    free(halo->down.pulses);
    free(halo->up.pulses);
}

/* How far the halo of rank `lower` reaches into the slab of rank `upper`; 0 or less if not at all. */
static int64_t reach_into(const Halo *halo, int lower, int upper) {
    const int64_t *faces = halo->slabs->faces;
    return halo->width - (faces[upper] - faces[lower + 1] + (upper < lower ? BOX_HEIGHT : 0));
}

static void find_peers(Halo *halo) {
    int ranks = comm_size(), me = comm_rank();
    halo->down.count = halo->up.count = 0;
    for (int distance = 1; distance < ranks; distance++) {
        int below = (me - distance + ranks) % ranks, above = (me + distance) % ranks;
        if (reach_into(halo, below, me) > 0)
            halo->down.pulses[halo->down.count++].peer = below;
        if (reach_into(halo, me, above) > 0)
            halo->up.pulses[halo->up.count++].peer = above;
    }
}

/* Marks the atoms to send. The farthest peer takes bin 0, the next nearer one bins 0 and 1, and so on. */
static void choose_atoms(Halo *halo) {
    Pulses *down = &halo->down;
    int64_t *edges = allocate(down->count + 1, sizeof *edges);
    edges[0] = halo->slabs->faces[comm_rank()];
    for (int n = 0; n < down->count; n++)
        edges[down->count - n] = edges[0] + reach_into(halo, down->pulses[n].peer, comm_rank());
    sorter_mark(&halo->slabs->sorter, KEY_HOME_Z, edges, down->count);
    for (int n = 0; n < down->count; n++)
        down->pulses[n].count = halo->slabs->sorter.start[down->count - n];
    free(edges);
}

static void add_up(Pulses *side) {
    side->atoms = 0;
    for (int n = 0; n < side->count; n++)
        side->atoms += side->pulses[n].count;
}

static void exchange_counts(Halo *halo) {
    for (Pulse *pulse = halo->up.pulses; pulse < halo->up.pulses + halo->up.count; pulse++)
        comm_start_receive(halo->counts, &pulse->count, sizeof pulse->count, pulse->peer, TAG_HALO);
    for (Pulse *pulse = halo->down.pulses; pulse < halo->down.pulses + halo->down.count; pulse++)
        comm_start_send(halo->counts, &pulse->count, sizeof pulse->count, pulse->peer, TAG_HALO);
    comm_finish(halo->counts);
    add_up(&halo->down);
    add_up(&halo->up);
}

/* Starts `size` bytes an atom on their way down, from `lower` here to `upper` there. */
static void start_downward(Halo *halo, size_t size) {
    char *next = halo->upper.data;
    for (const Pulse *pulse = halo->up.pulses; pulse < halo->up.pulses + halo->up.count; pulse++) {
        channel_receive(halo->coordinates, pulse->peer, next, pulse->count * size);
        next += pulse->count * size;
    }
    for (const Pulse *pulse = halo->down.pulses; pulse < halo->down.pulses + halo->down.count; pulse++)
        channel_send(halo->coordinates, pulse->peer, halo->lower.data, pulse->count * size);
    channel_start(halo->coordinates);
}

bool halo_import(Halo *halo) {
    Device *device = halo->device;
    find_peers(halo);
    choose_atoms(halo);
    exchange_counts(halo);

    Atom *sent = device_reserve(device, &halo->lower, halo->down.atoms, sizeof(Atom));
    Atom *received = device_reserve(device, &halo->upper, halo->up.atoms, sizeof(Atom));
    int32_t *exported = device_reserve(device, &halo->exported, halo->down.pulses[0].count, sizeof(int32_t));
    int32_t *imported = device_reserve(device, &halo->imported, halo->up.atoms, sizeof(int32_t));
    sorter_pack(&halo->slabs->sorter, sent, exported, NULL);
    start_downward(halo, sizeof(Atom));
    channel_finish(halo->coordinates, "halo atoms", PHASE_HALO_PLAN, PHASE_HALO_PLAN);

    if (halo->up.atoms > device->view.capacity - device->view.home)
        return false;
    place_in_cells(device, ZONE_HALO, received, halo->up.atoms, imported);
    return true;
}

void halo_start_export(Halo *halo) {
    enter_phase(halo->device, PHASE_PACK);
    LAUNCH(halo->device, pack_positions, halo->down.pulses[0].count, halo->exported.data, halo->lower.data);
    start_downward(halo, COORDINATE_BYTES);
    halo->device->clock.timings.halo_bytes += (int64_t)halo->down.atoms * COORDINATE_BYTES;
}

void halo_finish_export(Halo *halo) {
    double seconds = channel_finish(halo->coordinates, "halo coordinates", PHASE_EXCHANGE, PHASE_UNPACK);
    halo->device->clock.timings.halo_seconds += seconds;
    LAUNCH(halo->device, unpack_positions, halo->up.atoms, halo->imported.data, halo->upper.data);
}

void halo_start_return(Halo *halo) {
    enter_phase(halo->device, PHASE_PACK);
    LAUNCH(halo->device, pack_forces, halo->up.atoms, halo->imported.data, halo->upper.data);
    Quanta *next = halo->lower.data;
    for (const Pulse *pulse = halo->down.pulses; pulse < halo->down.pulses + halo->down.count; pulse++) {
        channel_receive(halo->forces, pulse->peer, next, pulse->count * sizeof *next);
        next += pulse->count;
    }
    next = halo->upper.data;
    for (const Pulse *pulse = halo->up.pulses; pulse < halo->up.pulses + halo->up.count; pulse++) {
        channel_send(halo->forces, pulse->peer, next, pulse->count * sizeof *next);
        next += pulse->count;
    }
    channel_start(halo->forces);
    halo->device->clock.timings.halo_bytes += (int64_t)(halo->up.atoms * sizeof *next);
}

void halo_finish_return(Halo *halo) {
    double seconds = channel_finish(halo->forces, "halo forces", PHASE_EXCHANGE, PHASE_UNPACK);
    halo->device->clock.timings.halo_seconds += seconds;
    Quanta *next = halo->lower.data;
    for (const Pulse *pulse = halo->down.pulses; pulse < halo->down.pulses + halo->down.count; pulse++) {
        LAUNCH(halo->device, unpack_forces, pulse->count, halo->exported.data, next);
        next += pulse->count;
    }
}
