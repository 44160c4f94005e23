#include "domain/migrate.h"

#include <stdlib.h>

#include "base/memory.h"

void migration_init(Migration *migration, Atoms *atoms, Cells *cells, Reduction *reduction) {
    Device *device = atoms->device;
    *migration = (Migration){.atoms = atoms,
                             .cells = cells,
                             .reduction = reduction,
                             .arguments = {.rank = reduction->transport->comm->rank,
                                           .needs = device_allocate(device, 1, sizeof(MigrateNeeds))}};
    exchange_init(&migration->exchange, device, reduction->transport, "migrating atoms", sizeof(Atom));
}

void migration_destroy(Migration *migration) {
    exchange_destroy(&migration->exchange);
}

void migration_take_in(Migration *migration, const Atom *records, int count) {
    Device *device = migration->atoms->device;
    atoms_fit(migration->atoms, count);
    size_t capacity = migration->atoms->arrays.capacity;
    Atom *staged = device_reserve(device, &migration->staged, capacity * sizeof *staged);
    device_copy(device, staged, records, count * sizeof *staged);
    device_copy(device, &device->state.control->atoms, &(AtomCounts){count, 0}, sizeof(AtomCounts));
    IndexArguments index = {.atoms = migration->atoms->arrays, .records = staged};
    LAUNCH(device, index_atoms, &index, count);
}

MigrateNeeds migration_needs(Migration *migration) {
    MigrateNeeds needs;
    device_copy(migration->atoms->device, &needs, migration->arguments.needs, sizeof needs);
    return needs;
}

/* The traffic through a face varies far more than its halo does, so it gets room to spare twice over. */
static void plan_messages(Migration *migration, const BlockGrid *grid) {
    Exchange *exchange = &migration->exchange;
    const Comm *comm = exchange->transport->comm;
    int32_t *capacity = exchange_fetch_counts(exchange);
    for (int rank = 0; rank < comm->size; rank++) {
        int64_t wanted = greater(capacity[rank], blocks_touch(grid, comm->rank, rank));
        int now = exchange->out.capacity[rank];
        bool suits = wanted <= now && now <= 16 * wanted + 1024 * (wanted > 0);
        capacity[rank] =
            suits ? now : device_fit(exchange->device, 0, device_fit(exchange->device, 0, wanted));
    }
    exchange_plan(exchange, capacity);
    free(capacity);
}

void migration_plan(Migration *migration, const BlockGrid *grid, double group_radius) {
    Device *device = migration->atoms->device;
    MigrateArguments *arguments = &migration->arguments;
    plan_messages(migration, grid);
    arguments->atoms = migration->atoms->arrays;
    arguments->cells = migration->cells->grid;
    arguments->group_radius2 = (float)(group_radius * group_radius);
    arguments->out = migration->exchange.out.mailboxes;
    arguments->in = migration->exchange.in.mailboxes;
    for (int axis = 0; axis < 3; axis++) {
        arguments->grid.count[axis] = grid->count[axis];
        arguments->grid.faces[axis] = device_replace(device, arguments->grid.faces[axis], grid->faces[axis],
                                                     face_count(grid, axis), sizeof(int64_t));
    }
    size_t capacity = arguments->atoms.capacity;
    arguments->staged = device_reserve(device, &migration->staged, capacity * sizeof(Atom));
    arguments->slots =
        device_reserve(device, &migration->slots, (capacity + arguments->in.threads) * sizeof(SortSlot));
}

void migrate(Migration *migration) {
    Device *device = migration->atoms->device;
    Exchange *exchange = &migration->exchange;
    MigrateArguments *arguments = &migration->arguments;
    const AtomArrays *atoms = &arguments->atoms;
    bool has_peers = exchange_has_peers(exchange);
    enter_phase(device, PHASE_MIGRATE);

    cells_clear(migration->cells, ZONE_HOME);
    device_fill_words(device, arguments->out.counts, 0, has_peers ? exchange->transport->comm->size : 0);
    LAUNCH(device, stage_atoms, arguments, atoms->capacity);
    exchange_start(exchange, arguments->out.counts);
    exchange_finish(exchange);
    LAUNCH(device, bin_arrivals, arguments, arguments->in.threads);
    cells_scan(migration->cells, ZONE_HOME);

    LAUNCH(device, check_arrivals, arguments, has_peers);
    agree_on_status(migration->reduction);

    device_fill_words(device, atoms->index_table, -1,
                      has_peers && atoms->index_table ? atoms->index_mask + 1 : 0);
    LAUNCH(device, place_atoms, arguments, atoms->capacity + arguments->in.threads);
}
