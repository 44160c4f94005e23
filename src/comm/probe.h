/* Trying out a transport before a run trusts it. Both calls are collective. */
#ifndef SLABMD_COMM_PROBE_H
#define SLABMD_COMM_PROBE_H

#include "comm/transport.h"

/* Sets `ipc` and `partners`, for the pairs of ranks that share a node and get each other's messages intact,
 * signalled as `on_device` says. Returns how many of this rank's node it does not reach. */
int find_ipc_partners(Transport *transport, const Backend *backend);

/* Whether a ring of ranks gets its messages intact. An MPI that is wrongly given a card's memory may crash.
 */
bool ring_works(const Transport *transport, const Backend *backend);

#endif
