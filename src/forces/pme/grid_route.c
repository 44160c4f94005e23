#include "forces/pme/grid_route.h"

#include <stdlib.h>

#include "base/memory.h"

enum { LONGEST_RUN = 256 }; /* so that a GPU's work is spread evenly */

void route_init(GridRoute *route, Device *device, const Transport *transport, const char *there,
                const char *back) {
    for (int n = 0; n < 2; n++) {
        route->ends[n] = (RouteEnd){.words = allocate(transport->comm->size, sizeof(int))};
        exchange_init(&route->ends[n].leaving, device, transport, n ? back : there, sizeof(int32_t));
    }
}

void route_destroy(GridRoute *route) {
    for (RouteEnd *end = route->ends; end < route->ends + 2; end++) {
        device_release(end->leaving.device, end->uploaded);
        exchange_destroy(&end->leaving);
        free(end->sent.runs);
        free(end->kept.runs);
        free(end->words);
    }
}

void route_clear(GridRoute *route) {
    for (RouteEnd *end = route->ends; end < route->ends + 2; end++) {
        end->sent.count = end->kept.count = 0;
        memset(end->words, 0, end->leaving.transport->comm->size * sizeof *end->words);
    }
}

static int own_rank(const RouteEnd *end) {
    return end->leaving.transport->comm->rank;
}

static void append(RunList *list, GridRun run) {
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 64;
        list->runs = reallocate(list->runs, list->capacity, sizeof *list->runs);
    }
    list->runs[list->count++] = run;
}

static bool continues_last_run(const RunList *list, int rank, size_t first) {
    if (!list->count)
        return false;
    GridRun last = list->runs[list->count - 1];
    return last.rank == rank && last.in_grid + last.length == first && last.length < LONGEST_RUN;
}

void route_add(RouteEnd *end, int rank, size_t first, size_t length) {
    RunList *list = rank == own_rank(end) ? &end->kept : &end->sent;
    while (length) {
        if (!continues_last_run(list, rank, first))
            append(list, (GridRun){rank, 0, end->words[rank], (uint32_t)first});
        GridRun *run = &list->runs[list->count - 1];
        int taken = length < (size_t)(LONGEST_RUN - run->length) ? (int)length : LONGEST_RUN - run->length;
        run->length += taken;
        end->words[rank] += taken;
        first += taken;
        length -= taken;
    }
}

/* Both ends keep the same words in the same order, but in runs that are cut at different places. */
static void append_kept(RunList *list, const RunList *from, const RunList *to) {
    const GridRun *target = to->runs;
    for (const GridRun *source = from->runs; source < from->runs + from->count; source++) {
        for (int done = 0, length; done < source->length; done += length) {
            int skipped = (int)(source->in_message + done - target->in_message);
            length = lesser(source->length - done, target->length - skipped);
            append(list, (GridRun){source->rank, length, target->in_grid + skipped, source->in_grid + done});
            target += skipped + length == target->length;
        }
    }
}

void route_settle(GridRoute *route) {
    for (int n = 0; n < 2; n++) {
        RouteEnd *end = &route->ends[n];
        Exchange *leaving = &end->leaving;
        RunList packed = {0};
        for (int k = 0; k < end->sent.count; k++)
            append(&packed, end->sent.runs[k]);
        append_kept(&packed, &end->kept, &route->ends[!n].kept);
        end->uploaded =
            device_replace(leaving->device, end->uploaded, packed.runs, packed.count, sizeof(GridRun));
        end->packed_runs = packed.count;
        free(packed.runs);

        end->words[own_rank(end)] = 0;
        exchange_plan(leaving, end->words);
        device_copy(leaving->device, leaving->out.mailboxes.counts, end->words,
                    leaving->transport->comm->size * sizeof *end->words);
    }
}

void route_carry(GridRoute *route, int from_end, void *from, void *to, bool sums) {
    const RouteEnd *source = &route->ends[from_end], *target = &route->ends[!from_end];
    Exchange *exchange = &route->ends[from_end].leaving;
    Device *device = exchange->device;
    int lanes = device->backend->tuning.lanes, rank = own_rank(source);
    RunArguments pack = {device->state, exchange->out.mailboxes, source->uploaded, lanes, rank, from, to,
                         sums};
    RunArguments unpack = {device->state, exchange->in.mailboxes, target->uploaded, lanes, rank, from, to,
                           sums};
    LAUNCH(device, pack_runs, &pack, source->packed_runs * lanes);
    exchange_start(exchange, exchange->out.mailboxes.counts);
    exchange_finish(exchange);
    LAUNCH(device, unpack_runs, &unpack, target->sent.count * lanes);
}
