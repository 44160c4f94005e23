#include "comm/reduction.h"

#include <stdlib.h>

#include "base/memory.h"

_Static_assert(sizeof(GlobalStatus) <= MOST_REDUCED * sizeof(int64_t), "one reduction carries the status");
_Static_assert(2 * FORCE_SUMS <= MOST_REDUCED && 2 * (SUM_COUNT - SUM_OWN) <= MOST_REDUCED,
               "and either kind of sums");

static void share_places(Reduction *reduction) {
    Device *device = reduction->device;
    int ranks = reduction->transport->comm->size;
    size_t *offsets = allocate(ranks, sizeof *offsets);
    for (int rank = 0; rank < ranks; rank++)
        offsets[rank] = rank * sizeof(ReducePlaces);
    char **places = inbox_arrange(&reduction->inbox, ranks * sizeof(ReducePlaces), offsets);
    reduction->arguments.outgoing = device_upload(device, places, ranks, sizeof *places);
    reduction->arguments.incoming = reduction->inbox.own.data;
    reduction->arguments.numbers = device_allocate(device, MOST_REDUCED, sizeof(uint32_t));
    free(places);
    free(offsets);
}

void reduction_init(Reduction *reduction, Device *device, const Transport *transport) {
    const Comm *comm = transport->comm;
    *reduction = (Reduction){
        .device = device,
        .transport = transport,
        .inbox = {.device = device, .transport = transport},
        .arguments = {.rank = comm->rank, .ranks = comm->size, .patience = patience_of(transport)},
        .pinned = device->backend->allocate_pinned(MOST_REDUCED * sizeof(int64_t))};
    comm_watch_waits(comm, timers_note_wait, &device->timers);
    if (transport->courier)
        courier_offer_desk(transport->courier, &reduction->arguments);
    else if (transport->on_device && comm->size > 1)
        share_places(reduction);
}

void reduction_destroy(Reduction *reduction) {
    comm_watch_waits(reduction->transport->comm, NULL, NULL);
    inbox_destroy(&reduction->inbox);
    reduction->device->backend->release_pinned(reduction->pinned);
}

static void reduce_on_device(Reduction *reduction, int64_t *values, int count, bool sum) {
    ReduceArguments *arguments = &reduction->arguments;
    arguments->values = values;
    arguments->count = count;
    arguments->sum = sum;
    if (arguments->desk)
        LAUNCH(reduction->device, ask_courier, arguments, MOST_REDUCED);
    device_launch_wait(reduction->device, arguments->desk ? KERNEL(await_courier) : KERNEL(reduce_values),
                       arguments, sizeof *arguments, count);
}

static void reduce(Reduction *reduction, int64_t *values, int count, bool sum) {
    Device *device = reduction->device;
    const Comm *comm = reduction->transport->comm;
    if (comm->size == 1 || count == 0)
        return;
    Phase phase = device->timers.phase;
    enter_phase(device, PHASE_REDUCE);
    if (reduction->transport->on_device) {
        reduce_on_device(reduction, values, count, sum);
    } else {
        device_copy(device, reduction->pinned, values, count * sizeof *values);
        (sum ? comm_sum : comm_max)(comm, reduction->pinned, count);
        device->backend->copy(values, reduction->pinned, count * sizeof *values);
    }
    enter_phase(device, phase);
}

void reduce_sum(Reduction *reduction, int64_t *values, int count) {
    reduce(reduction, values, count, true);
}

void reduce_max(Reduction *reduction, int64_t *values, int count) {
    reduce(reduction, values, count, false);
}

void add_up_sums(Reduction *reduction, int first, int count) {
    GatherArguments gather = {.first = first};
    LAUNCH(reduction->device, gather_stripes, &gather, count);
    reduce_sum(reduction, (int64_t *)&reduction->device->state.control->totals[first], 2 * count);
}

void agree_on_status(Reduction *reduction) {
    reduce_max(reduction, (int64_t *)&reduction->device->state.control->status,
               sizeof(GlobalStatus) / sizeof(int64_t));
}
