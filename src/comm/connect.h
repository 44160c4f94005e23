/* Choosing the transport (comm/transport.h) for a job. */
#ifndef SLABMD_COMM_CONNECT_H
#define SLABMD_COMM_CONNECT_H

#include "comm/transport.h"

typedef enum { TRANSPORT_AUTO, TRANSPORT_STAGED, TRANSPORT_MPI, TRANSPORT_IPC } TransportChoice;

Transport transport_unconnected(const Comm *comm); /* which is all that one rank needs */

/* Both are collective. Devices `can_wait` for each other if they are GPUs whose kernels are never set aside
 * for another rank's. Disconnect even after a failure. */
bool transport_connect(Transport *transport, const Backend *backend, TransportChoice choice, bool can_wait,
                       Error *error);
void transport_disconnect(Transport *transport);

const char *transport_name(const Transport *transport);   /* "ipc", "mpi" or "staged" */
const char *transport_leader(const Transport *transport); /* "host", "device" or "courier" */

#endif
