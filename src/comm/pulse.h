/* A clock that stands still while the process does. A batch system may suspend a whole job, but a card goes
 * on with what it has been given. By its own clock it would then take a peer for stalled. */
#ifndef SLABMD_COMM_PULSE_H
#define SLABMD_COMM_PULSE_H

#include "device/backend.h"

enum { PULSE_NANOSECONDS = 10000000 }; /* between its ticks */

typedef struct Pulse Pulse;

Pulse *pulse_start(const Backend *backend);
void pulse_stop(Pulse *pulse); /* null is allowed */

const uint64_t *pulse_word(const Pulse *pulse); /* nanoseconds, in pinned memory */

#endif
