#include "comm/pattern.h"

#include <stdlib.h>

#include "comm/pattern_kernels.h"

static int ranks_of(const PatternExchange *pattern) {
    return pattern->exchange.transport->comm->size;
}

void pattern_init(PatternExchange *pattern, Device *device, const Transport *transport) {
    *pattern = (PatternExchange){.is_wrong = device_allocate(device, transport->comm->size, sizeof(int32_t))};
    exchange_init(&pattern->exchange, device, transport, "test messages", sizeof(Quad));
}

void pattern_destroy(PatternExchange *pattern) {
    exchange_destroy(&pattern->exchange);
    device_release(pattern->exchange.device, pattern->is_wrong);
}

void pattern_plan(PatternExchange *pattern, const int *items) {
    Exchange *exchange = &pattern->exchange;
    pattern->rounds = 0;
    exchange_plan(exchange, items);
    device_copy(exchange->device, exchange->out.mailboxes.counts, items, ranks_of(pattern) * sizeof *items);
}

static void run_on_side(PatternExchange *pattern, const Side *side, Kernel kernel) {
    Exchange *exchange = &pattern->exchange;
    for (const Link *link = side->links; link < side->links + side->peer_count; link++) {
        int count = side->capacity[link->rank];
        int sender = side == &exchange->out ? exchange->transport->comm->rank : link->rank;
        PatternArguments arguments = {.items = (Quad *)(link->mailbox + MESSAGE_HEADER_BYTES),
                                      .count = count,
                                      .threads = copying_threads(exchange->device, count),
                                      .seed = pattern->rounds << 20 ^ (uint32_t)sender,
                                      .is_wrong = &pattern->is_wrong[link->rank]};
        device_launch(exchange->device, kernel, &arguments, sizeof arguments, arguments.threads);
    }
}

void pattern_round(PatternExchange *pattern) {
    Exchange *exchange = &pattern->exchange;
    pattern->rounds++;
    run_on_side(pattern, &exchange->out, KERNEL(write_pattern));
    exchange_start(exchange, exchange->out.mailboxes.counts);
    exchange_finish(exchange);
    run_on_side(pattern, &exchange->in, KERNEL(check_pattern));
}

int32_t *pattern_fetch_faults(PatternExchange *pattern) {
    const Exchange *exchange = &pattern->exchange;
    int ranks = ranks_of(pattern);
    int32_t *is_wrong = device_fetch(exchange->device, pattern->is_wrong, ranks, sizeof *is_wrong);
    int32_t *counts = device_fetch(exchange->device, exchange->in.mailboxes.counts, ranks, sizeof *counts);
    for (int rank = 0; rank < ranks; rank++)
        is_wrong[rank] |= counts[rank] != exchange->in.capacity[rank];
    free(counts);
    return is_wrong;
}
