/* One round of messages between the devices of ranks. Migration, the halo, its forces and PME's grid all
 * travel this way:
 *
 *     a kernel packs `out`;  exchange_start();  other work;  exchange_finish();  a kernel unpacks `in`
 *
 * The host plans who may send how much to whom. What is really sent is counted on the device, and the count
 * travels with the message (comm/message_kernels.h).
 *
 * A rank may not pack while its peer still unpacks the last message. Nothing here sees to that: an exchange
 * is used once in a step, and every step ends with all ranks agreeing on the status. */
#ifndef SLABMD_COMM_EXCHANGE_H
#define SLABMD_COMM_EXCHANGE_H

#include "comm/inbox.h"
#include "comm/twin_kernels.h"

/* One direction. */
typedef struct {
    Mailboxes mailboxes;
    int *capacity; /* [rank], on the host */
    int peer_count;
    Link *links;   /* of each peer, on the host */
    Buffer pinned; /* for the links' notes and twins */
    int twin_count;
    TwinArguments twins;
} Side;

typedef struct {
    Device *device;
    const Transport *transport;
    const char *name; /* in a trace */
    size_t item_bytes;
    bool narrows; /* may be set before the first plan, if items are int64_t of which nearly all are below 2^30
                   */
    Side out, in;
    Inbox inbox;
    Buffer outbox;  /* for the peers that MPI serves */
    int peer_count; /* in either direction */
    SignalArguments signals;
    int tag; /* for the courier */
    Requests *requests;
    double started, seconds; /* of the last round, if the host led it */
} Exchange;

/* exchange_plan.c */

void exchange_init(Exchange *exchange, Device *device, const Transport *transport, const char *name,
                   size_t item_bytes);
void exchange_destroy(Exchange *exchange); /* collective */

/* Collective. Makes room to send so many items to each other rank. */
void exchange_plan(Exchange *exchange, const int *capacity);

static inline bool exchange_has_peers(const Exchange *exchange) {
    return exchange->peer_count > 0;
}

/* How many items the device last wanted to send to each rank; to be freed. */
int32_t *exchange_fetch_counts(Exchange *exchange);

/* That should share the copying of so many Quads. */
int copying_threads(const Device *device, size_t quads);

/* exchange.c. `counts` is in the device's memory: `out.mailboxes.counts`, or another exchange's. */
void exchange_start(Exchange *exchange, const int32_t *counts);
void exchange_finish(Exchange *exchange);

#endif
