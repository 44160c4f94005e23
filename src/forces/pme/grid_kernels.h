/* Parts of a grid into messages and out of them. The host lists the parts as runs of words. */
#ifndef SLABMD_FORCES_PME_GRID_KERNELS_H
#define SLABMD_FORCES_PME_GRID_KERNELS_H

#include "comm/message_kernels.h"

/* Words that stay on their rank need no message, and their `in_message` is their place in the other grid. */
typedef struct ALIGNED(16) {
    int32_t rank, length;
    uint32_t in_message, in_grid;
} GridRun;

typedef struct {
    State state;
    Mailboxes mailboxes;
    const GridRun *runs;
    int lanes; /* threads that share a run */
    int own_rank;
    int32_t *from, *to; /* the grids */
    bool sums;          /* `from` is left zero, and `to` is added to */
} RunArguments;

/* One thread's part of a run. */
INLINE void move_words(int32_t *from, int32_t *to, int length, int lane, int lanes, bool clears, bool adds) {
    for (int first = lane; first < length; first += LOADS_AT_ONCE * lanes) {
        int32_t words[LOADS_AT_ONCE];
        UNROLL
        for (int k = 0; k < LOADS_AT_ONCE; k++)
            words[k] = first + k * lanes < length ? from[first + k * lanes] : 0;
        UNROLL
        for (int k = 0; k < LOADS_AT_ONCE; k++) {
            int n = first + k * lanes;
            if (n < length && adds)
                atomic_add_word(&to[n], words[k]);
            else if (n < length)
                to[n] = words[k];
            if (n < length && clears)
                from[n] = 0;
        }
    }
}

INLINE void pack_runs(const RunArguments *pack, int thread) {
    GridRun run = pack->runs[thread / pack->lanes];
    bool stays = run.rank == pack->own_rank;
    int32_t *to = stays ? pack->to : (int32_t *)message_items(&pack->mailboxes, run.rank);
    move_words(pack->from + run.in_grid, to + run.in_message, run.length, thread % pack->lanes, pack->lanes,
               pack->sums, pack->sums && stays);
}

INLINE void unpack_runs(const RunArguments *unpack, int thread) {
    GridRun run = unpack->runs[thread / unpack->lanes];
    move_words((int32_t *)message_items(&unpack->mailboxes, run.rank) + run.in_message,
               unpack->to + run.in_grid, run.length, thread % unpack->lanes, unpack->lanes, false,
               unpack->sums);
}

#define GRID_KERNELS(X)                 \
    X(pack_runs, RunArguments, is_idle) \
    X(unpack_runs, RunArguments, is_idle)
GRID_KERNELS(DECLARE_KERNEL)

#endif
