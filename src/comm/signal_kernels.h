/* How a device tells a peer that a message is ready, and waits for the peer's. The kernels have a thread for
 * each peer. */
#ifndef SLABMD_COMM_SIGNAL_KERNELS_H
#define SLABMD_COMM_SIGNAL_KERNELS_H

#include "comm/message_kernels.h"
#include "comm/pulse.h"

/* A signal is one word: the message's number, and 32 bits of content. */
INLINE uint64_t signal_of(uint32_t number, uint32_t content) {
    return (uint64_t)number << 32 | content;
}

typedef struct {
    const uint64_t *pulse; /* the clock to go by (comm/pulse.h); null for the device's own */
    int64_t timeout;       /* nanoseconds */
} Patience;

/* Every wait is bounded. One that fails ends the cycle, and all later waits, so that the host hears of it. */
INLINE uint32_t await_signal(const State *state, const uint64_t *word, uint32_t number, int rank,
                             Patience patience) {
    GlobalStatus *status = &state->control->status;
    uint64_t seen = poll_word(word);
    for (int64_t looked = 0, began = -1; seen >> 32 != number; seen = poll_word(word)) {
        int64_t now = pause_polling();
        looked = looked ? looked : now;
        if (now - looked < PULSE_NANOSECONDS && !status->silent_rank)
            continue;
        looked = now;
        now = patience.pulse ? (int64_t)poll_word(patience.pulse) : now;
        began = began < 0 ? now : began;
        if (status->silent_rank || now - began > patience.timeout) {
            status->silent_rank = status->silent_rank ? status->silent_rank : rank + 1;
            void_cycle(state);
            return 0;
        }
    }
    return (uint32_t)seen;
}

typedef struct {
    int32_t rank;
    int32_t capacity;         /* of the outgoing mailbox */
    uint32_t posted, awaited; /* numbers of the last messages */
    uint64_t *outgoing;       /* the words that hold the signals; null if no message goes that way */
    const uint64_t *incoming;

    /* If MPI carries the outgoing message, the host must learn its length. */
    uint64_t *length;   /* in pinned memory, or null */
    int32_t item_bytes; /* as they travel */
    int32_t wide_words; /* that follow the items (comm/twin_kernels.h) */
} Peer;

typedef struct {
    State state;
    Peer *peers;               /* in the order of their ranks */
    const int32_t *out_counts; /* these three as in Mailboxes */
    int32_t *in_counts, *overflowed;
    Patience patience;
} SignalArguments;

/* After the packing. */
INLINE void post_messages(const SignalArguments *post, int n) {
    if (n == 0 && *post->overflowed) {
        *post->overflowed = 0;
        void_cycle(&post->state);
    }
    Peer *peer = &post->peers[n];
    if (!peer->outgoing)
        return;
    int count = lesser(post->out_counts[peer->rank], peer->capacity);
    if (peer->length) {
        *peer->length = MESSAGE_HEADER_BYTES + in_whole_chunks(count) * peer->item_bytes +
                        peer->wide_words * sizeof(int64_t);
        peer->wide_words = 0;
    }
    signal_word(peer->outgoing, signal_of(++peer->posted, count));
}

/* Before the unpacking. */
INLINE void await_messages(const SignalArguments *await, int n) {
    Peer *peer = &await->peers[n];
    if (peer->incoming)
        await->in_counts[peer->rank] = (int32_t)await_signal(&await->state, peer->incoming, ++peer->awaited,
                                                             peer->rank, await->patience);
}

/* Both at once, which spares a GPU a launch. */
INLINE void swap_signals(const SignalArguments *swap, int n) {
    post_messages(swap, n);
    await_messages(swap, n);
}

#define SIGNAL_KERNELS(X)                                  \
    X(post_messages, SignalArguments, is_idle_everywhere)  \
    X(await_messages, SignalArguments, is_idle_everywhere) \
    X(swap_signals, SignalArguments, is_idle_everywhere)
SIGNAL_KERNELS(DECLARE_KERNEL)

#endif
