/* A mailbox that MPI cannot be given has a twin in the host's pinned memory. These kernels copy the items
 * between the two, 16 bytes a thread, and so only those that there are.
 *
 * Forces are integers of 64 bits, of which nearly all need half. So an exchange may narrow its words on the
 * way. The few that do not fit follow the others whole, and leave their number in their place:
 *
 *     | header | 17 | -4 | FIRST_WIDE | 90 | FIRST_WIDE + 1 | ... | wide word 0 | wide word 1 | */
#ifndef SLABMD_COMM_TWIN_KERNELS_H
#define SLABMD_COMM_TWIN_KERNELS_H

#include "comm/message_kernels.h"

#define FIRST_WIDE INT32_MIN
#define LEAST_NARROW (-0x40000000)

typedef struct ALIGNED(16) {
    int32_t words[4];
} Quad;

typedef struct ALIGNED(16) {
    int64_t words[4];
} WideQuad;

typedef struct {
    char *on_device, *on_host; /* the items */
    int32_t *wide_words;       /* counts those of an outgoing message */
    int32_t rank, capacity;
} Twin;

typedef struct {
    State state;
    const Twin *twins;
    const int32_t *counts; /* [rank] */
    int threads_each;
    int item_bytes; /* in the twin, without wide words */
    bool narrows;
} TwinArguments;

INLINE size_t quads_in_twin(const TwinArguments *copy, const Twin *twin) {
    return in_whole_chunks(lesser(copy->counts[twin->rank], twin->capacity)) * copy->item_bytes /
           sizeof(Quad);
}

INLINE Quad narrowed(WideQuad whole, int64_t *wide, int32_t *wide_count) {
    Quad quad;
    UNROLL
    for (int k = 0; k < 4; k++) {
        quad.words[k] = (int32_t)whole.words[k];
        if (whole.words[k] < LEAST_NARROW || whole.words[k] > INT32_MAX) {
            int number = fetch_increment(wide_count);
            wide[number] = whole.words[k];
            quad.words[k] = FIRST_WIDE + number;
        }
    }
    return quad;
}

INLINE WideQuad widened(Quad quad, const int64_t *wide) {
    WideQuad whole;
    UNROLL
    for (int k = 0; k < 4; k++)
        whole.words[k] = quad.words[k] < LEAST_NARROW ? wide[quad.words[k] - FIRST_WIDE] : quad.words[k];
    return whole;
}

INLINE void copy_to_twins(const TwinArguments *copy, int thread) {
    Twin twin = copy->twins[thread / copy->threads_each];
    Quad *to = (Quad *)twin.on_host;
    size_t quads = quads_in_twin(copy, &twin);
    for (size_t n = thread % copy->threads_each; n < quads; n += copy->threads_each) {
        if (copy->narrows)
            to[n] = narrowed(((const WideQuad *)twin.on_device)[n], (int64_t *)(to + quads), twin.wide_words);
        else
            to[n] = ((const Quad *)twin.on_device)[n];
    }
}

INLINE void copy_from_twins(const TwinArguments *copy, int thread) {
    Twin twin = copy->twins[thread / copy->threads_each];
    const Quad *from = (const Quad *)twin.on_host;
    size_t quads = quads_in_twin(copy, &twin);
    for (size_t n = thread % copy->threads_each; n < quads; n += copy->threads_each) {
        Quad quad = from[n];
        if (copy->narrows)
            ((WideQuad *)twin.on_device)[n] = widened(quad, (const int64_t *)(from + quads));
        else
            ((Quad *)twin.on_device)[n] = quad;
    }
}

#define TWIN_KERNELS(X)                                 \
    X(copy_to_twins, TwinArguments, is_idle_everywhere) \
    X(copy_from_twins, TwinArguments, is_idle_everywhere)
TWIN_KERNELS(DECLARE_KERNEL)

#endif
