#include "comm/exchange.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"

static void side_init(Side *side, Device *device, int ranks) {
    *side = (Side){.mailboxes.counts = device_allocate(device, ranks, sizeof(int32_t)),
                   .peers = allocate(ranks, sizeof *side->peers),
                   .capacity = allocate(ranks, sizeof *side->capacity),
                   .offset = allocate(ranks, sizeof *side->offset)};
}

static void side_destroy(Side *side, Device *device) {
    const void *arrays[] = {side->mailboxes.boxes, side->mailboxes.rank_of, side->mailboxes.counts,
                            side->numbers};
    for (size_t n = 0; n < sizeof arrays / sizeof *arrays; n++)
        device_release(device, arrays[n]);
    if (side->pinned.data)
        device->backend->release_pinned(side->pinned.data);
    free(side->peers);
    free(side->capacity);
    free(side->offset);
}

void exchange_init(Exchange *exchange, Device *device, const Transport *transport, const char *name,
                   size_t item_bytes) {
    int ranks = transport->comm->size;
    *exchange = (Exchange){.device = device,
                           .transport = transport,
                           .name = name,
                           .item_bytes = item_bytes,
                           .counts = device->backend->allocate_pinned(ranks * sizeof(int32_t)),
                           .requests = requests_create(transport->comm)};
    side_init(&exchange->out, device, ranks);
    side_init(&exchange->in, device, ranks);
    inbox_init(&exchange->inbox, device, transport);
}

void exchange_destroy(Exchange *exchange) {
    inbox_destroy(&exchange->inbox);
    side_destroy(&exchange->out, exchange->device);
    side_destroy(&exchange->in, exchange->device);
    device_release(exchange->device, exchange->outbox.data);
    exchange->device->backend->release_pinned(exchange->counts);
    requests_destroy(exchange->requests);
}

/* ---- The plan ---- */

/* Whether MPI carries the messages between this rank and another, and not only the news of them. */
static bool goes_by_mpi(const Exchange *exchange, int rank) {
    return !(exchange->transport->ipc && comm_shares_node(exchange->transport->comm, rank));
}

static bool is_staged(const Exchange *exchange, int rank) {
    return goes_by_mpi(exchange, rank) && !exchange->transport->direct;
}

static size_t message_bytes(const Exchange *exchange, int items) {
    return MESSAGE_HEADER_BYTES + items * exchange->item_bytes;
}

/* Lists the peers, and lays their mailboxes end to end. A sender needs none for a peer that it stores into.
 */
static void lay_out(const Exchange *exchange, Side *side) {
    const Backend *backend = exchange->device->backend;
    bool staged = false;
    side->peer_count = 0;
    side->bytes = 0;
    for (int rank = 0; rank < exchange->transport->comm->size; rank++) {
        side->offset[rank] = side->bytes;
        if (!side->capacity[rank])
            continue;
        side->peers[side->peer_count++] = rank;
        staged = staged || is_staged(exchange, rank);
        if (side == &exchange->in || goes_by_mpi(exchange, rank))
            side->bytes += (message_bytes(exchange, side->capacity[rank]) + 255) / 256 * 256;
    }
    if (staged && side->bytes > side->pinned.bytes) {
        if (side->pinned.data)
            backend->release_pinned(side->pinned.data);
        side->pinned = (Buffer){backend->allocate_pinned(side->bytes), side->bytes};
    }
}

/* Gives every place a thread, and tells the device. `boxes` come with their addresses. */
static void upload_side(const Exchange *exchange, Side *side, Mailbox *boxes) {
    Device *device = exchange->device;
    Mailboxes *mailboxes = &side->mailboxes;
    int ranks = exchange->transport->comm->size;
    int32_t *rank_of = NULL;
    int64_t chunks = 0;
    for (int n = 0; n < side->peer_count; n++) {
        int rank = side->peers[n];
        int64_t end = chunks + (side->capacity[rank] + (int64_t)MESSAGE_CHUNK - 1) / MESSAGE_CHUNK;
        if (end > INT32_MAX / MESSAGE_CHUNK)
            fail_machine("the %s of one rank are too many to send; use more ranks", exchange->name);
        boxes[rank].first = (int32_t)chunks * MESSAGE_CHUNK;
        boxes[rank].capacity = side->capacity[rank];
        rank_of = reallocate(rank_of, end, sizeof *rank_of);
        while (chunks < end)
            rank_of[chunks++] = rank;
    }
    mailboxes->threads = (int)chunks * MESSAGE_CHUNK;
    mailboxes->boxes = device_replace(device, mailboxes->boxes, boxes, ranks, sizeof *boxes);
    mailboxes->rank_of = device_replace(device, mailboxes->rank_of, rank_of, chunks, sizeof *rank_of);
    side->numbers = device_renew(device, side->numbers, ranks, sizeof *side->numbers);
    free(rank_of);
}

void exchange_plan(Exchange *exchange, const int *capacity) {
    const Comm *comm = exchange->transport->comm;
    Device *device = exchange->device;
    Side *out = &exchange->out, *in = &exchange->in;
    int64_t changed =
        !out->mailboxes.boxes || memcmp(out->capacity, capacity, comm->size * sizeof *capacity) != 0;
    comm_max(comm, &changed, 1);
    if (!changed)
        return;

    memcpy(out->capacity, capacity, comm->size * sizeof *capacity);
    comm_alltoall(comm, out->capacity, sizeof *capacity, in->capacity);
    lay_out(exchange, out);
    lay_out(exchange, in);
    char *outbox = device_reserve(device, &exchange->outbox, out->bytes);
    device->backend->fill(outbox, 0, out->bytes);
    inbox_clear(&exchange->inbox, in->bytes);
    size_t *offset_at_peer = allocate(comm->size, sizeof *offset_at_peer);
    comm_alltoall(comm, in->offset, sizeof *in->offset, offset_at_peer);

    Mailbox *outgoing = allocate(comm->size, sizeof *outgoing),
            *incoming = allocate(comm->size, sizeof *incoming);
    for (int rank = 0; rank < comm->size; rank++) {
        incoming[rank].data = inbox_of(&exchange->inbox, comm->rank) + in->offset[rank];
        if (out->capacity[rank])
            outgoing[rank].data = goes_by_mpi(exchange, rank)
                                      ? outbox + out->offset[rank]
                                      : inbox_of(&exchange->inbox, rank) + offset_at_peer[rank];
    }
    upload_side(exchange, out, outgoing);
    upload_side(exchange, in, incoming);
    free(outgoing);
    free(incoming);
    free(offset_at_peer);
}

int32_t *exchange_fetch_counts(Exchange *exchange) {
    return device_fetch(exchange->device, exchange->out.mailboxes.counts, exchange->transport->comm->size,
                        sizeof(int32_t));
}

/* ---- The host's part, where devices cannot wait for each other ---- */

/* A peer whose memory already holds the message gets an empty one, to say so. */
static void send_by_host(Exchange *exchange, const int32_t *counts) {
    const Backend *backend = exchange->device->backend;
    const Comm *comm = exchange->transport->comm;
    const Side *out = &exchange->out, *in = &exchange->in;
    backend->copy(exchange->counts, counts, comm->size * sizeof *counts);
    if (!exchange->transport->direct && out->bytes)
        backend->copy(out->pinned.data, exchange->outbox.data, out->bytes);
    backend->wait();
    exchange->started = wall_clock();
    for (const int32_t *rank = in->peers; rank < in->peers + in->peer_count; rank++) {
        char *inbox = is_staged(exchange, *rank) ? in->pinned.data : exchange->inbox.own.data;
        size_t bytes = goes_by_mpi(exchange, *rank) ? message_bytes(exchange, in->capacity[*rank]) : 0;
        comm_start_receive(exchange->requests, inbox + in->offset[*rank], bytes, *rank);
    }
    for (const int32_t *rank = out->peers; rank < out->peers + out->peer_count; rank++) {
        const char *outbox = is_staged(exchange, *rank) ? out->pinned.data : exchange->outbox.data;
        int items = lesser(exchange->counts[*rank], out->capacity[*rank]);
        size_t bytes = goes_by_mpi(exchange, *rank) ? message_bytes(exchange, items) : 0;
        comm_start_send(exchange->requests, outbox + out->offset[*rank], bytes, *rank);
    }
}

static void receive_by_host(Exchange *exchange) {
    const Side *in = &exchange->in;
    comm_finish(exchange->requests);
    exchange->seconds = wall_clock() - exchange->started;
    timers_note_message(&exchange->device->timers, exchange->name, exchange->started,
                        exchange->started + exchange->seconds);
    for (const int32_t *rank = in->peers; rank < in->peers + in->peer_count; rank++) {
        if (!is_staged(exchange, *rank))
            continue;
        const char *message = (const char *)in->pinned.data + in->offset[*rank];
        int items = lesser((int)(uint32_t) * (const uint64_t *)message, in->capacity[*rank]);
        exchange->device->backend->copy((char *)exchange->inbox.own.data + in->offset[*rank], message,
                                        message_bytes(exchange, items));
    }
}

/* ---- A round ---- */

static SignalArguments signals_of(const Exchange *exchange, const Side *side, int32_t *counts) {
    return (SignalArguments){.state = exchange->device->state,
                             .boxes = side->mailboxes.boxes,
                             .counts = counts,
                             .numbers = side->numbers,
                             .timeout = (int64_t)(1e9 * exchange->transport->timeout)};
}

/* Where the devices wait for each other, the other work is in other queues. So the wait can follow at once.
 */
void exchange_start(Exchange *exchange, int32_t *counts) {
    if (!exchange_has_peers(exchange))
        return;
    Device *device = exchange->device;
    SignalArguments post = signals_of(exchange, &exchange->out, counts);
    if (exchange->transport->on_device) {
        SwapArguments swap = {.post = post,
                              .await = signals_of(exchange, &exchange->in, exchange->in.mailboxes.counts)};
        Phase phase = device->timers.phase;
        enter_phase(device, PHASE_EXCHANGE);
        LAUNCH(device, swap_signals, &swap, exchange->transport->comm->size);
        enter_phase(device, phase);
    } else {
        LAUNCH(device, post_messages, &post, exchange->transport->comm->size);
        send_by_host(exchange, counts);
    }
}

void exchange_finish(Exchange *exchange) {
    if (!exchange_has_peers(exchange) || exchange->transport->on_device)
        return;
    Device *device = exchange->device;
    Phase phase = device->timers.phase;
    enter_phase(device, PHASE_EXCHANGE);
    receive_by_host(exchange);
    SignalArguments await = signals_of(exchange, &exchange->in, exchange->in.mailboxes.counts);
    LAUNCH(device, await_messages, &await, exchange->transport->comm->size);
    enter_phase(device, phase);
}
