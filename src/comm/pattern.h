/* Test messages, which take the very way that a run's do, and are checked where they arrive. All calls are
 * collective. */
#ifndef SLABMD_COMM_PATTERN_H
#define SLABMD_COMM_PATTERN_H

#include "comm/exchange.h"

typedef struct {
    Exchange exchange;
    uint32_t rounds;   /* since the plan */
    int32_t *is_wrong; /* [rank], on the device */
} PatternExchange;

void pattern_init(PatternExchange *pattern, Device *device, const Transport *transport);
void pattern_destroy(PatternExchange *pattern);

/* From now on, each round sends so many items of 16 bytes to each rank. */
void pattern_plan(PatternExchange *pattern, const int *items);

/* Queues a round. As with any exchange, the peers must be known to have finished the last one. */
void pattern_round(PatternExchange *pattern);

/* Local. Waits, and tells for each rank if any of its messages has been wrong or missing; to be freed. */
int32_t *pattern_fetch_faults(PatternExchange *pattern);

#endif
