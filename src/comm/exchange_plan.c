/* Laying out the mailboxes of an exchange, and telling the device, the peers and the courier where they are.
 */
#include <stdlib.h>

#include "base/memory.h"
#include "comm/exchange.h"

enum {
    ALIGNMENT = 256,            /* of mailboxes, twins and notes, so that no two share a line of the cache */
    MOST_COPYING_THREADS = 8192 /* for one peer; they keep PCIe busy */
};

static void side_init(Side *side, Device *device, int ranks) {
    *side = (Side){.mailboxes = {.counts = device_allocate(device, ranks, sizeof(int32_t)),
                                 .overflowed = device_allocate(device, 1, sizeof(int32_t))},
                   .capacity = allocate(ranks, sizeof *side->capacity)};
}

static void side_destroy(Side *side, Device *device) {
    const Mailboxes *mailboxes = &side->mailboxes;
    const void *arrays[] = {mailboxes->boxes, mailboxes->rank_of, mailboxes->counts, mailboxes->overflowed,
                            side->twins.twins};
    for (size_t n = 0; n < sizeof arrays / sizeof *arrays; n++)
        device_release(device, arrays[n]);
    if (side->pinned.data)
        device->backend->release_pinned(side->pinned.data);
    free(side->capacity);
    free(side->links);
}

void exchange_init(Exchange *exchange, Device *device, const Transport *transport, const char *name,
                   size_t item_bytes) {
    *exchange = (Exchange){.device = device,
                           .transport = transport,
                           .name = name,
                           .item_bytes = item_bytes,
                           .inbox = {.device = device, .transport = transport},
                           .tag = transport->courier ? courier_take_tag(transport->courier) : 0,
                           .requests = requests_create(transport->comm)};
    side_init(&exchange->out, device, transport->comm->size);
    side_init(&exchange->in, device, transport->comm->size);
    exchange->signals = (SignalArguments){.in_counts = exchange->in.mailboxes.counts,
                                          .overflowed = exchange->out.mailboxes.overflowed,
                                          .patience = patience_of(transport)};
}

void exchange_destroy(Exchange *exchange) {
    Device *device = exchange->device;
    const Transport *transport = exchange->transport;
    if (transport->courier) {
        device->backend->wait();
        comm_barrier(transport->comm);
        courier_return_tag(transport->courier, exchange->tag);
    }
    inbox_destroy(&exchange->inbox);
    side_destroy(&exchange->out, device);
    side_destroy(&exchange->in, device);
    device_release(device, exchange->outbox.data);
    device_release(device, exchange->signals.peers);
    requests_destroy(exchange->requests);
}

int32_t *exchange_fetch_counts(Exchange *exchange) {
    return device_fetch(exchange->device, exchange->out.mailboxes.counts, exchange->transport->comm->size,
                        sizeof(int32_t));
}

/* ---- Mailboxes ---- */

static size_t aligned(size_t bytes) {
    return (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static size_t mailbox_bytes(size_t item_bytes, int capacity) {
    return aligned(MESSAGE_HEADER_BYTES + in_whole_chunks(capacity) * item_bytes);
}

/* Lays the mailboxes end to end, and returns their bytes. A sender needs none for a partner that it stores
 * into.
 */
static size_t lay_out(const Exchange *exchange, const Side *side, size_t *offsets) {
    size_t bytes = 0;
    for (int rank = 0; rank < exchange->transport->comm->size; rank++) {
        bool is_here = side == &exchange->in || !reaches_by_ipc(exchange->transport, rank);
        offsets[rank] = side->capacity[rank] && is_here ? bytes : NO_PLACE;
        if (offsets[rank] != NO_PLACE)
            bytes += mailbox_bytes(exchange->item_bytes, side->capacity[rank]);
    }
    return bytes;
}

/* A mailbox is at its offset in `memory`, or else at its place in a partner's inbox. */
static void list_links(const Exchange *exchange, Side *side, char *memory, const size_t *offsets,
                       char *const *places) {
    side->peer_count = 0;
    for (int rank = 0; rank < exchange->transport->comm->size; rank++) {
        if (!side->capacity[rank])
            continue;
        side->links = reallocate(side->links, side->peer_count + 1, sizeof *side->links);
        side->links[side->peer_count++] = (Link){
            .rank = rank, .mailbox = offsets[rank] == NO_PLACE ? places[rank] : memory + offsets[rank]};
    }
}

static void place_mailboxes(Exchange *exchange) {
    size_t *offsets = allocate(exchange->transport->comm->size, sizeof *offsets);
    char **places = inbox_arrange(&exchange->inbox, lay_out(exchange, &exchange->in, offsets), offsets);
    list_links(exchange, &exchange->in, exchange->inbox.own.data, offsets, places);
    size_t bytes = lay_out(exchange, &exchange->out, offsets);
    char *outbox = device_reserve(exchange->device, &exchange->outbox, bytes);
    exchange->device->backend->fill(outbox, 0, bytes);
    list_links(exchange, &exchange->out, outbox, offsets, places);
    free(places);
    free(offsets);
}

/* Gives every place a thread, and tells the device. */
static void upload_mailboxes(const Exchange *exchange, Side *side) {
    Device *device = exchange->device;
    Mailboxes *mailboxes = &side->mailboxes;
    int ranks = exchange->transport->comm->size;
    Mailbox *boxes = allocate(ranks, sizeof *boxes);
    int32_t *rank_of = NULL;
    size_t chunks = 0;
    for (const Link *link = side->links; link < side->links + side->peer_count; link++) {
        int capacity = side->capacity[link->rank];
        size_t end = chunks + in_whole_chunks(capacity) / MESSAGE_CHUNK;
        if (end > INT32_MAX / MESSAGE_CHUNK)
            fail_machine("the %s of one rank are too many to send; use more ranks", exchange->name);
        boxes[link->rank] = (Mailbox){link->mailbox, (int32_t)chunks * MESSAGE_CHUNK, capacity};
        rank_of = reallocate(rank_of, end, sizeof *rank_of);
        while (chunks < end)
            rank_of[chunks++] = link->rank;
    }
    mailboxes->threads = (int)chunks * MESSAGE_CHUNK;
    mailboxes->boxes = device_replace(device, mailboxes->boxes, boxes, ranks, sizeof *boxes);
    mailboxes->rank_of = device_replace(device, mailboxes->rank_of, rank_of, chunks, sizeof *rank_of);
    free(rank_of);
    free(boxes);
}

/* ---- What MPI is given ---- */

static bool has_twin(const Exchange *exchange, int rank) {
    return !reaches_by_ipc(exchange->transport, rank) && !exchange->transport->direct;
}

static size_t travelling_item_bytes(const Exchange *exchange, int rank) {
    return exchange->narrows && has_twin(exchange, rank) ? exchange->item_bytes / 2 : exchange->item_bytes;
}

/* If no word can be narrowed, each travels twice. */
static size_t message_room(const Exchange *exchange, int rank, int capacity) {
    if (reaches_by_ipc(exchange->transport, rank))
        return 0;
    size_t bytes = travelling_item_bytes(exchange, rank);
    return mailbox_bytes(bytes < exchange->item_bytes ? 3 * bytes : bytes, capacity);
}

static size_t pinned_bytes(const Exchange *exchange, const Link *link) {
    return link->room ? ALIGNMENT + (has_twin(exchange, link->rank) ? link->room : 0) : 0;
}

/* Pinning memory is slow, so it is taken with some to spare. */
static void place_messages(const Exchange *exchange, Side *side) {
    const Backend *backend = exchange->device->backend;
    size_t bytes = 0;
    for (Link *link = side->links; link < side->links + side->peer_count; link++) {
        link->room = message_room(exchange, link->rank, side->capacity[link->rank]);
        bytes += pinned_bytes(exchange, link);
    }
    if (bytes > side->pinned.bytes) {
        if (side->pinned.data)
            backend->release_pinned(side->pinned.data);
        side->pinned = (Buffer){backend->allocate_pinned(bytes + bytes / 4), bytes + bytes / 4};
    }
    char *next = side->pinned.data;
    for (Link *link = side->links; link < side->links + side->peer_count; link++) {
        if (!link->room)
            continue;
        link->note = memset(next, 0, sizeof *link->note);
        link->message = has_twin(exchange, link->rank) ? memset(next + ALIGNMENT, 0, MESSAGE_HEADER_BYTES)
                                                       : link->mailbox;
        next += pinned_bytes(exchange, link);
        if (exchange->transport->courier)
            courier_add_link(exchange->transport->courier, exchange->tag, *link, side == &exchange->out);
    }
}

/* ---- Signals and twins ---- */

/* The word at the head of the message, wherever that is first stored or last arrives. */
static uint64_t *signal_place(const Link *link) {
    return (uint64_t *)(link->message ? link->message : link->mailbox);
}

/* Both directions' links are in the order of their ranks. `peer_of` gets each peer's number. */
static void upload_peers(Exchange *exchange, int *peer_of) {
    const Link *out = exchange->out.links, *in = exchange->in.links;
    Peer *peers = allocate(exchange->out.peer_count + exchange->in.peer_count, sizeof *peers);
    exchange->peer_count = 0;
    for (int rank = 0; rank < exchange->transport->comm->size; rank++) {
        Peer peer = {.rank = rank,
                     .capacity = exchange->out.capacity[rank],
                     .item_bytes = (int32_t)travelling_item_bytes(exchange, rank)};
        if (peer.capacity) {
            peer.outgoing = signal_place(out);
            peer.length = out++->note;
        }
        if (exchange->in.capacity[rank]) {
            peer.incoming = exchange->transport->courier && in->note ? in->note : signal_place(in);
            in++;
        }
        peer_of[rank] = exchange->peer_count;
        if (peer.outgoing || peer.incoming)
            peers[exchange->peer_count++] = peer;
    }
    exchange->signals.peers =
        device_replace(exchange->device, exchange->signals.peers, peers, exchange->peer_count, sizeof *peers);
    free(peers);
}

int copying_threads(const Device *device, size_t quads) {
    if (device->backend->tuning.lanes == 1)
        return 1;
    return (int)in_whole_chunks(quads < MOST_COPYING_THREADS ? (int)quads : MOST_COPYING_THREADS);
}

static void upload_twins(const Exchange *exchange, Side *side, const int *peer_of) {
    Twin *twins = allocate(side->peer_count, sizeof *twins);
    TwinArguments *copy = &side->twins;
    size_t most_quads = 0;
    side->twin_count = 0;
    for (const Link *link = side->links; link < side->links + side->peer_count; link++) {
        if (!has_twin(exchange, link->rank))
            continue;
        int capacity = side->capacity[link->rank];
        twins[side->twin_count++] =
            (Twin){link->mailbox + MESSAGE_HEADER_BYTES, link->message + MESSAGE_HEADER_BYTES,
                   &exchange->signals.peers[peer_of[link->rank]].wide_words, link->rank, capacity};
        copy->item_bytes = (int)travelling_item_bytes(exchange, link->rank);
        size_t quads = in_whole_chunks(capacity) * copy->item_bytes / sizeof(Quad);
        most_quads = quads > most_quads ? quads : most_quads;
    }
    copy->threads_each = copying_threads(exchange->device, most_quads);
    copy->narrows = exchange->narrows;
    copy->twins = device_replace(exchange->device, copy->twins, twins, side->twin_count, sizeof *twins);
    free(twins);
}

/* The first reduction also tells that no rank has a message under way. A peer may send as soon as it has
 * returned, but its message then waits in MPI, or lies in an inbox that was cleared before it was shared. */
void exchange_plan(Exchange *exchange, const int *capacity) {
    const Transport *transport = exchange->transport;
    const Comm *comm = transport->comm;
    Side *out = &exchange->out, *in = &exchange->in;
    size_t bytes = comm->size * sizeof *capacity;
    int64_t changed = !out->mailboxes.boxes || memcmp(out->capacity, capacity, bytes) != 0;
    exchange->device->backend->wait();
    comm_max(comm, &changed, 1);
    if (!changed)
        return;

    if (transport->courier)
        courier_drop_links(transport->courier, exchange->tag);
    memcpy(out->capacity, capacity, bytes);
    comm_alltoall(comm, out->capacity, sizeof *capacity, in->capacity);
    exchange->device->backend->fill(in->mailboxes.counts, 0, bytes);
    place_mailboxes(exchange);
    place_messages(exchange, out);
    place_messages(exchange, in);

    int *peer_of = allocate(comm->size, sizeof *peer_of);
    upload_peers(exchange, peer_of);
    upload_mailboxes(exchange, out);
    upload_mailboxes(exchange, in);
    upload_twins(exchange, out, peer_of);
    upload_twins(exchange, in, peer_of);
    free(peer_of);
}
