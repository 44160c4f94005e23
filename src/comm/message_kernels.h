/* Messages as kernels see them. Each peer has a mailbox of fixed room:
 *
 *     | header: number of the message, count | item 0 | item 1 | ...  spare  |
 *
 * A kernel that packs or unpacks has a thread for each place of each mailbox. It does not know whether an
 * outgoing mailbox is a buffer that MPI will send or the peer's own memory. */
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
} Mailboxes;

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

/* Reserves the next place for a rank. There may be none, which post_messages() will notice. */
INLINE MessageSlot append_to_message(const Mailboxes *mailboxes, int rank) {
    MessageSlot place = {NULL, fetch_add(&mailboxes->counts[rank], 1)};
    if (place.n < mailboxes->boxes[rank].capacity)
        place.items = message_items(mailboxes, rank);
    return place;
}

/* A signal is one word: the message's number, and 32 bits of content. */
INLINE uint64_t signal_of(uint32_t number, uint32_t content) {
    return (uint64_t)number << 32 | content;
}

/* Every wait is bounded. One that fails ends the cycle, and all later waits, so that the host hears of it. */
INLINE uint32_t await_signal(const State *state, const uint64_t *word, uint32_t number, int rank,
                             int64_t timeout) {
    GlobalStatus *status = &state->control->status;
    uint64_t seen = poll_word(word);
    for (int64_t began = 0; seen >> 32 != number; seen = poll_word(word)) {
        int64_t now = pause_polling();
        began = began ? began : now;
        if (status->silent_rank || now - began > timeout) {
            status->silent_rank = status->silent_rank ? status->silent_rank : rank + 1;
            void_cycle(state);
            return 0;
        }
    }
    return (uint32_t)seen;
}

typedef struct {
    State state;
    const Mailbox *boxes; /* and the counts, as in Mailboxes */
    int32_t *counts;
    uint32_t *numbers; /* [rank]: of the last message */
    int64_t timeout;   /* nanoseconds */
} SignalArguments;

/* After the packing. */
INLINE void post_messages(const SignalArguments *post, int rank) {
    Mailbox box = post->boxes[rank];
    int count = post->counts[rank];
    if (count > box.capacity)
        void_cycle(&post->state);
    if (box.capacity)
        signal_word((uint64_t *)box.data, signal_of(++post->numbers[rank], lesser(count, box.capacity)));
}

/* Before the unpacking. */
INLINE void await_messages(const SignalArguments *await, int rank) {
    Mailbox box = await->boxes[rank];
    uint32_t count = 0; /* for a rank that is no peer, or no longer one */
    if (box.capacity)
        count = await_signal(&await->state, (const uint64_t *)box.data, ++await->numbers[rank], rank,
                             await->timeout);
    await->counts[rank] = (int32_t)count;
}

typedef struct {
    State state;
    SignalArguments post, await;
} SwapArguments;

/* Both at once, which spares a GPU a launch. */
INLINE void swap_signals(const SwapArguments *swap, int rank) {
    post_messages(&swap->post, rank);
    await_messages(&swap->await, rank);
}

enum { MOST_REDUCED = 32 };

/* A value travels as two signals, one for each half. A fast rank can be one reduction ahead of a slow one,
 * so there are two sets of places, used in turn. */
typedef uint64_t ReducePlaces[2][MOST_REDUCED][2];

typedef struct {
    State state;
    int64_t *values;
    bool sum; /* or else the greatest */
    int rank, ranks;
    ReducePlaces *const *inboxes; /* [receiver][sender] */
    uint32_t *numbers;            /* [value] */
    int64_t timeout;
} ReduceArguments;

/* A thread for each value gives it to every rank, and then collects theirs. */
INLINE void reduce_values(const ReduceArguments *reduce, int n) {
    uint32_t number = ++reduce->numbers[n];
    uint64_t own = (uint64_t)reduce->values[n];
    for (int rank = 0; rank < reduce->ranks; rank++) {
        uint64_t *words = reduce->inboxes[rank][reduce->rank][number % 2][n];
        for (int half = 0; half < 2 && rank != reduce->rank; half++)
            store_word(&words[half], signal_of(number, (uint32_t)(own >> 32 * half)));
    }
    for (int rank = 0; rank < reduce->ranks; rank++) {
        if (rank == reduce->rank)
            continue;
        const uint64_t *words = reduce->inboxes[reduce->rank][rank][number % 2][n];
        uint64_t value = await_signal(&reduce->state, &words[0], number, rank, reduce->timeout);
        value |= (uint64_t)await_signal(&reduce->state, &words[1], number, rank, reduce->timeout) << 32;
        if (reduce->sum)
            atomic_add(&reduce->values[n], (int64_t)value);
        else
            atomic_max(&reduce->values[n], (int64_t)value);
    }
}

typedef struct {
    State state;
    int first;
} GatherArguments;

/* A thread for each sum: moves this rank's stripes into the totals. */
INLINE void gather_stripes(const GatherArguments *gather, int n) {
    Sum *stripes = gather->state.sums + (size_t)(gather->first + n) * SUM_STRIPES, total = {0, 0},
        none = {0, 0};
    UNROLL
    for (int k = 0; k < SUM_STRIPES; k++) {
        total.whole += stripes[k].whole;
        total.fraction += stripes[k].fraction;
    }
    for (int k = 0; k < SUM_STRIPES; k++)
        stripes[k] = none;
    gather->state.control->totals[gather->first + n] = sum_carry(total);
}

#define MESSAGE_KERNELS(X)                                 \
    X(gather_stripes, GatherArguments, is_idle)            \
    X(post_messages, SignalArguments, is_idle_everywhere)  \
    X(await_messages, SignalArguments, is_idle_everywhere) \
    X(swap_signals, SwapArguments, is_idle_everywhere)     \
    X(reduce_values, ReduceArguments, is_idle_everywhere)
MESSAGE_KERNELS(DECLARE_KERNEL)

#endif
