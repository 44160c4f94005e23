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

#include "comm/message_kernels.h"
#include "comm/transport.h"

/* One direction. */
typedef struct {
    Mailboxes mailboxes;
    int peer_count;
    int32_t *peers;    /* on the host, as are the next three */
    int *capacity;     /* [rank] */
    size_t *offset;    /* [rank]: of the mailbox, in the outbox or the inbox */
    size_t bytes;      /* of all mailboxes */
    Buffer pinned;     /* their copy, if staged */
    uint32_t *numbers; /* on the device, for SignalArguments */
} Side;

typedef struct {
    Device *device;
    const Transport *transport;
    const char *name; /* in a trace */
    size_t item_bytes;
    Side out, in;
    Inbox inbox;
    Buffer outbox;   /* for the peers that MPI serves */
    int32_t *counts; /* pinned: the host's copy of the outgoing counts */
    Requests *requests;
    double started, seconds; /* of the last round, if the host led it */
} Exchange;

void exchange_init(Exchange *exchange, Device *device, const Transport *transport, const char *name,
                   size_t item_bytes);
void exchange_destroy(Exchange *exchange); /* collective */

/* Collective. Makes room to send so many items to each other rank. */
void exchange_plan(Exchange *exchange, const int *capacity);

static inline bool exchange_has_peers(const Exchange *exchange) {
    return exchange->out.peer_count || exchange->in.peer_count;
}

/* How many items the device last wanted to send to each rank; to be freed. */
int32_t *exchange_fetch_counts(Exchange *exchange);

/* `counts` is in the device's memory: `out.mail.counts`, or another exchange's. */
void exchange_start(Exchange *exchange, int32_t *counts);
void exchange_finish(Exchange *exchange);

#endif
