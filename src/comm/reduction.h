/* Sums and maxima, over all ranks, of integers in the device's memory. Integers add up alike in any order,
 * so the result does not depend on the number of ranks. Where the transport allows, a kernel does it all. */
#ifndef SLABMD_COMM_REDUCTION_H
#define SLABMD_COMM_REDUCTION_H

#include "comm/inbox.h"

typedef struct {
    Device *device;
    const Transport *transport;
    Inbox inbox;
    ReduceArguments arguments;
    int64_t *pinned;
} Reduction;

/* All collective. */
void reduction_init(Reduction *reduction, Device *device, const Transport *transport);
void reduction_destroy(Reduction *reduction);

/* In place, in the main queue, for up to MOST_REDUCED values. */
void reduce_sum(Reduction *reduction, int64_t *values, int count);
void reduce_max(Reduction *reduction, int64_t *values, int count);

/* Adds up what the kernels of all ranks have accumulated in these sums (device/state.h). The results are in
 * Control.totals, and the sums are zero again. */
void add_up_sums(Reduction *reduction, int first, int count);

/* Makes the GlobalStatus of device/state.h the same on all ranks. */
void agree_on_status(Reduction *reduction);

#endif
