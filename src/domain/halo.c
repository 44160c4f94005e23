#include "domain/halo.h"

#include <stdlib.h>

#include "base/memory.h"

static const struct {
    const char *name;
    size_t bytes;
    bool returns; /* to the owner, who adds it up */
    Kernel pack, unpack;
} payloads[HALO_PAYLOADS] = {
    [HALO_POSITIONS] = {"halo coordinates", sizeof(Coordinates), false, KERNEL(pack_positions),
                        KERNEL(unpack_positions)},
    [HALO_FORCES] = {"halo forces", sizeof(FixedForce), true, KERNEL(pack_forces), KERNEL(unpack_forces)},
    [HALO_DENSITIES] = {"halo densities", sizeof(int64_t), true, KERNEL(pack_densities),
                        KERNEL(unpack_densities)},
    [HALO_SLOPES] = {"halo slopes", sizeof(int32_t), false, KERNEL(pack_slopes), KERNEL(unpack_slopes)},
};

void halo_init(Halo *halo, Atoms *atoms, Cells *cells, const Transport *transport) {
    Device *device = atoms->device;
    *halo = (Halo){
        .atoms = atoms, .cells = cells, .arguments.needed = device_allocate(device, 1, sizeof(int32_t))};
    exchange_init(&halo->selection, device, transport, "halo atoms", sizeof(HaloAtom));
    for (Payload n = 0; n < HALO_PAYLOADS; n++)
        exchange_init(&halo->payloads[n], device, transport, payloads[n].name, payloads[n].bytes);
    halo->payloads[HALO_FORCES].narrows = true;
}

void halo_destroy(Halo *halo) {
    exchange_destroy(&halo->selection);
    for (Payload n = 0; n < HALO_PAYLOADS; n++)
        exchange_destroy(&halo->payloads[n]);
}

int halo_atoms_needed(Halo *halo) {
    int32_t needed = 0;
    device_copy(halo->atoms->device, &needed, halo->arguments.needed, sizeof needed);
    return needed;
}

/* Finds the importers, and gives each the room that the last selection wanted. */
static void plan_messages(Halo *halo, const BlockGrid *grid) {
    Exchange *selection = &halo->selection;
    SelectArguments *select = &halo->arguments;
    const Comm *comm = selection->transport->comm;
    Importer *importers = allocate(comm->size, sizeof *importers);
    int32_t *capacity = exchange_fetch_counts(selection);
    select->importer_count = 0;
    for (int rank = 0; rank < comm->size; rank++) {
        bool imports_ours = block_imports_from(grid, &select->shape, rank, comm->rank);
        capacity[rank] = imports_ours ? device_fit(selection->device, selection->out.capacity[rank],
                                                   greater(capacity[rank], 1))
                                      : 0;
        if (imports_ours)
            importers[select->importer_count++] = (Importer){rank, block_of(grid, rank)};
    }
    select->importers = device_replace(selection->device, select->importers, importers,
                                       select->importer_count, sizeof *importers);
    exchange_plan(selection, capacity);
    for (Payload n = 0; n < (halo->embedding ? HALO_PAYLOADS : HALO_DENSITIES); n++)
        exchange_plan(&halo->payloads[n],
                      payloads[n].returns ? selection->in.capacity : selection->out.capacity);
    free(importers);
    free(capacity);
}

void halo_plan(Halo *halo, const BlockGrid *grid, HaloShape shape) {
    Device *device = halo->atoms->device;
    SelectArguments *select = &halo->arguments;
    select->atoms = halo->atoms->arrays;
    select->cells = halo->cells->grid;
    select->block = block_of(grid, halo->selection.transport->comm->rank);
    select->shape = shape;
    plan_messages(halo, grid);
    select->out = halo->selection.out.mailboxes;
    select->in = halo->selection.in.mailboxes;
    select->exported = device_reserve(device, &halo->exported, select->out.threads * sizeof(int32_t));
    select->imported = device_reserve(device, &halo->imported, select->in.threads * sizeof(int32_t));
    select->slots = device_reserve(device, &halo->slots, select->in.threads * sizeof(SortSlot));
}

void halo_select(Halo *halo) {
    Device *device = halo->atoms->device;
    SelectArguments *select = &halo->arguments;
    if (!exchange_has_peers(&halo->selection))
        return;
    enter_phase(device, PHASE_HALO_PLAN);
    device_fill_words(device, select->out.counts, 0, halo->selection.transport->comm->size);
    LAUNCH(device, select_exports, select, select->atoms.capacity);
    exchange_start(&halo->selection, select->out.counts);
    cells_clear(halo->cells, ZONE_HALO);
    exchange_finish(&halo->selection);
    LAUNCH(device, bin_imports, select, select->in.threads);
    cells_scan(halo->cells, ZONE_HALO);
    LAUNCH(device, place_imports, select, select->in.threads);
}

/* Runs a payload's kernel on this rank's exported atoms or on its imported ones. Returns their counts. */
static int32_t *run_kernel(Halo *halo, Kernel kernel, Mailboxes mailboxes, bool on_imports) {
    const SelectArguments *select = &halo->arguments;
    mailboxes.counts = on_imports ? select->in.counts : select->out.counts;
    PayloadArguments arguments = {.atoms = select->atoms,
                                  .mailboxes = mailboxes,
                                  .indices = on_imports ? select->imported : select->exported};
    if (halo->embedding)
        arguments.embedding = *halo->embedding;
    device_launch(halo->atoms->device, kernel, &arguments, sizeof arguments, mailboxes.threads);
    return mailboxes.counts;
}

/* At a rebuild the positions have come with the selection. */
static bool travels(const Halo *halo, Payload payload) {
    return exchange_has_peers(&halo->selection) &&
           (payload != HALO_POSITIONS || !halo->atoms->device->state.rebuilds);
}

void halo_start(Halo *halo, Payload payload) {
    Exchange *exchange = &halo->payloads[payload];
    device_use(exchange->device, HALO_QUEUE);
    if (!travels(halo, payload))
        return;
    enter_phase(exchange->device, PHASE_PACK);
    exchange_start(exchange, run_kernel(halo, payloads[payload].pack, exchange->out.mailboxes,
                                        payloads[payload].returns));
}

void halo_finish(Halo *halo, Payload payload) {
    Exchange *exchange = &halo->payloads[payload];
    device_use(exchange->device, HALO_QUEUE);
    if (!travels(halo, payload))
        return;
    enter_phase(exchange->device, PHASE_UNPACK);
    exchange_finish(exchange);
    exchange->device->timers.timings.halo_seconds += exchange->seconds;
    run_kernel(halo, payloads[payload].unpack, exchange->in.mailboxes, !payloads[payload].returns);
}
