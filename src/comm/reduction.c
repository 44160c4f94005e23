#include "comm/reduction.h"

#include <stdlib.h>

#include "base/memory.h"

_Static_assert(sizeof(GlobalStatus) <= MOST_REDUCED * sizeof(int64_t), "one reduction carries the status");
_Static_assert(2 * FORCE_SUMS <= MOST_REDUCED && 2 * (SUM_COUNT - SUM_OWN) <= MOST_REDUCED,
               "and either kind of sums");

void reduction_init(Reduction *reduction, Device *device, const Transport *transport) {
    const Comm *comm = transport->comm;
    *reduction = (Reduction){.device = device,
                             .transport = transport,
                             .pinned = device->backend->allocate_pinned(MOST_REDUCED * sizeof(int64_t))};
    comm_watch_waits(comm, timers_note_wait, &device->timers);
    inbox_init(&reduction->inbox, device, transport);
    if (!transport->on_device)
        return;
    inbox_clear(&reduction->inbox, comm->size * sizeof(ReducePlaces));
    char **inboxes = allocate(comm->size, sizeof *inboxes);
    for (int rank = 0; rank < comm->size; rank++)
        inboxes[rank] = inbox_of(&reduction->inbox, rank);
    reduction->arguments =
        (ReduceArguments){.rank = comm->rank,
                          .ranks = comm->size,
                          .inboxes = device_upload(device, inboxes, comm->size, sizeof *inboxes),
                          .numbers = device_allocate(device, MOST_REDUCED, sizeof(uint32_t)),
                          .timeout = (int64_t)(1e9 * transport->timeout)};
    free(inboxes);
}

void reduction_destroy(Reduction *reduction) {
    comm_watch_waits(reduction->transport->comm, NULL, NULL);
    inbox_destroy(&reduction->inbox);
    reduction->device->backend->release_pinned(reduction->pinned);
}

static void reduce(Reduction *reduction, int64_t *values, int count, bool sum) {
    Device *device = reduction->device;
    const Comm *comm = reduction->transport->comm;
    if (comm->size == 1)
        return;
    Phase phase = device->timers.phase;
    enter_phase(device, PHASE_REDUCE);
    if (reduction->transport->on_device) {
        reduction->arguments.values = values;
        reduction->arguments.sum = sum;
        LAUNCH(device, reduce_values, &reduction->arguments, count);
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
