/* Reductions that a device makes without its host's main thread: with the other devices directly, if it
 * reaches them all, and otherwise through the courier. A value travels as two signals, one for each half. */
#ifndef SLABMD_COMM_REDUCTION_KERNELS_H
#define SLABMD_COMM_REDUCTION_KERNELS_H

#include "comm/signal_kernels.h"

enum { MOST_REDUCED = 32 };

typedef uint64_t SignalledValue[2];

INLINE void store_value(uint64_t *halves, uint32_t number, int64_t value) {
    store_word(&halves[0], signal_of(number, (uint32_t)value));
    store_word(&halves[1], signal_of(number, (uint32_t)((uint64_t)value >> 32)));
}

INLINE int64_t await_value(const State *state, const uint64_t *halves, uint32_t number, int rank,
                           Patience patience) {
    uint64_t low = await_signal(state, &halves[0], number, rank, patience);
    return (int64_t)(low | (uint64_t)await_signal(state, &halves[1], number, rank, patience) << 32);
}

/* A fast rank can be one reduction ahead of a slow one, so there are two sets of places, used in turn. */
typedef SignalledValue ReducePlaces[2][MOST_REDUCED];

/* Where a device and its courier meet, in pinned memory. */
typedef struct {
    uint64_t order; /* a signal: twice the number of values, and 1 more for a sum */
    SignalledValue asked[MOST_REDUCED];
    SignalledValue answered[MOST_REDUCED] ALIGNED(128);
} ReduceDesk;

typedef struct {
    State state;
    int64_t *values;
    int count;
    bool sum; /* or else the greatest */
    int rank, ranks;
    ReducePlaces *const *outgoing; /* [rank]: this rank's places in that one's memory */
    const ReducePlaces *incoming;  /* [rank] */
    ReduceDesk *desk;              /* in place of those two */
    uint32_t *numbers;             /* [MOST_REDUCED]: of the last reduction that each thread took part in */
    Patience patience;
} ReduceArguments;

/* A thread for each value gives it to every rank, and then collects theirs. A rank that has the result may
 * pack its next messages, so the fence puts this rank's unpacking before that. */
INLINE void reduce_values(const ReduceArguments *reduce, int n) {
    uint32_t number = ++reduce->numbers[n];
    int64_t own = reduce->values[n];
    fence_between_processes();
    for (int rank = 0; rank < reduce->ranks; rank++)
        if (rank != reduce->rank)
            store_value((*reduce->outgoing[rank])[number % 2][n], number, own);
    for (int rank = 0; rank < reduce->ranks; rank++) {
        if (rank == reduce->rank)
            continue;
        int64_t value = await_value(&reduce->state, reduce->incoming[rank][number % 2][n], number, rank,
                                    reduce->patience);
        if (reduce->sum)
            atomic_add(&reduce->values[n], value);
        else
            atomic_max(&reduce->values[n], value);
    }
}

/* This has MOST_REDUCED threads, so that all count alike. */
INLINE void ask_courier(const ReduceArguments *reduce, int n) {
    uint32_t number = ++reduce->numbers[n];
    fence_between_processes();
    if (n < reduce->count)
        store_value(reduce->desk->asked[n], number, reduce->values[n]);
    if (n == 0)
        store_word(&reduce->desk->order, signal_of(number, 2 * reduce->count + reduce->sum));
}

/* If no answer comes, the device cannot tell whose fault that is, and names its own rank. */
INLINE void await_courier(const ReduceArguments *reduce, int n) {
    int64_t result = await_value(&reduce->state, reduce->desk->answered[n], reduce->numbers[n], reduce->rank,
                                 reduce->patience);
    if (reduce->sum)
        reduce->values[n] = result;
    else
        atomic_max(&reduce->values[n], result);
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

#define REDUCTION_KERNELS(X)                              \
    X(gather_stripes, GatherArguments, is_idle)           \
    X(reduce_values, ReduceArguments, is_idle_everywhere) \
    X(ask_courier, ReduceArguments, is_idle_everywhere)   \
    X(await_courier, ReduceArguments, is_idle_everywhere)
REDUCTION_KERNELS(DECLARE_KERNEL)

#endif
