/* How bytes get from one rank's device to another's. This is settled for each pair of ranks:
 *
 *   ipc     A kernel stores them straight into the other rank's memory, be that a card's or the host's.
 *   mpi     MPI reads and writes the buffers themselves. On a GPU, that takes a library that can.
 *   staged  They are copied through pinned host memory on both sides, and MPI carries the copies.
 *
 * And for the whole job, who says that they have come. Either the hosts lead: each waits for its device, and
 * then calls MPI. Or the devices wait for each other, so that steps can be recorded as graphs. Staged
 * messages are then carried by a courier. comm/connect.h chooses among all these. */
#ifndef SLABMD_COMM_TRANSPORT_H
#define SLABMD_COMM_TRANSPORT_H

#include "comm/courier.h"
#include "device/device.h"

typedef struct {
    const Comm *comm;
    bool ipc;         /* some ranks of the job use it */
    bool *partners;   /* [rank]: those that this one reaches by it; null if there are none */
    bool direct;      /* for the others, MPI can be given the device's memory */
    bool on_device;   /* the devices wait for each other. One rank alone is such a case */
    Courier *courier; /* if they do, and not all pairs use IPC */
    Pulse *pulse;     /* if they do, and there are several */
    int devices;      /* ranks whose kernels run side by side on one card count as one */
    double timeout;   /* seconds that a device waits for a message */
} Transport;

static inline bool reaches_by_ipc(const Transport *transport, int rank) {
    return transport->partners && transport->partners[rank];
}

static inline Patience patience_of(const Transport *transport) {
    return (Patience){transport->pulse ? pulse_word(transport->pulse) : NULL,
                      (int64_t)(1e9 * transport->timeout)};
}

#endif
