/* Messages as the kernels that pack and unpack them see them. Each peer has a mailbox of fixed room:
 *
 *     | header: number of the message, count | item 0 | item 1 | ...  spare  |
 *
 * Such a kernel has a thread for each place of each mailbox. It does not know whether an outgoing mailbox is
 * a buffer that MPI will send or the peer's own memory. Items travel in whole chunks. */
#ifndef SLABMD_COMM_MESSAGE_KERNELS_H
#define SLABMD_COMM_MESSAGE_KERNELS_H

#include "device/kernels.h"

enum { MESSAGE_HEADER_BYTES = 128, MESSAGE_CHUNK = 32 };

typedef struct {
    char *data;
    int32_t first;    /* the thread that takes item 0; a multiple of MESSAGE_CHUNK */
    int32_t capacity; /* in items; 0 for a rank that is no peer */
} Mailbox;

/* One direction of an exchange. */
typedef struct {
    int threads;
    const Mailbox *boxes;   /* [rank] */
    const int32_t *rank_of; /* [thread / MESSAGE_CHUNK] */
    int32_t *counts; /* [rank]. Outgoing: what was wanted, even if it did not fit. Incoming: what is there */
    int32_t *overflowed; /* some item has found no place */
} Mailboxes;

ANYWHERE size_t in_whole_chunks(int items) {
    return ((size_t)items + MESSAGE_CHUNK - 1) / MESSAGE_CHUNK * MESSAGE_CHUNK;
}

INLINE void *message_items(const Mailboxes *mailboxes, int rank) {
    return mailboxes->boxes[rank].data + MESSAGE_HEADER_BYTES;
}

typedef struct {
    void *items; /* null if the place is empty */
    int n;
} MessageSlot;

INLINE MessageSlot message_slot(const Mailboxes *mailboxes, int thread) {
    int rank = mailboxes->rank_of[thread / MESSAGE_CHUNK];
    MessageSlot place = {message_items(mailboxes, rank), thread - mailboxes->boxes[rank].first};
    if (place.n >= mailboxes->counts[rank])
        place.items = NULL;
    return place;
}

/* Reserves the next place for a rank. There may be none, and then post_messages() will void the cycle. */
INLINE MessageSlot append_to_message(const Mailboxes *mailboxes, int rank) {
    MessageSlot place = {NULL, fetch_add(&mailboxes->counts[rank], 1)};
    if (place.n < mailboxes->boxes[rank].capacity)
        place.items = message_items(mailboxes, rank);
    else
        *mailboxes->overflowed = 1;
    return place;
}

/* Where a vector's component lies among the words of a message. A chunk holds its items' x, then their y, and
 * then their z. So a warp stores whole lines, which cross PCIe about twice as fast as scattered words. */
INLINE size_t component_index(MessageSlot place, int axis) {
    unsigned n = (unsigned)place.n;
    return ((size_t)(n / MESSAGE_CHUNK) * 3 + axis) * MESSAGE_CHUNK + n % MESSAGE_CHUNK;
}

#endif
