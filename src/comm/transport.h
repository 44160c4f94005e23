/* How bytes get from one rank's device to another's.
 *
 *   mpi     MPI reads and writes the buffers themselves. On a GPU, that takes a library that can.
 *   staged  They are copied through pinned host memory on both sides.
 *   ipc     Within a node, a kernel stores them straight into the other rank's memory, be that a
 *           card's or the host's. Other nodes are reached in one of the two ways above. */
#ifndef SLABMD_COMM_TRANSPORT_H
#define SLABMD_COMM_TRANSPORT_H

#include "comm/comm.h"
#include "device/device.h"

typedef struct {
    const Comm *comm;
    bool direct; /* MPI can be given the device's memory */
    bool ipc;
    /* Every rank reaches every other by IPC, and their devices can wait for each other. The host then takes
     * no part in a message, and a step can be recorded as a graph. One rank alone is such a case. */
    bool on_device;
    int devices;    /* ranks whose kernels run side by side on one card count as one */
    double timeout; /* seconds that a device waits for a message */
} Transport;

/* Device memory that the other ranks of a node can store into. */
typedef struct {
    Device *device;
    const Transport *transport;
    Buffer own;
    ShareHandle *handles; /* of every rank */
    char **opened;        /* likewise; null until needed */
} Inbox;

void inbox_init(Inbox *inbox, Device *device, const Transport *transport);
void inbox_destroy(Inbox *inbox); /* collective */

/* Collective. Afterwards every rank's inbox is zero, and as large as that rank asked. */
void inbox_clear(Inbox *inbox, size_t bytes);

/* A rank's inbox as this rank's kernels see it; null if it can be reached only by MPI. */
char *inbox_of(Inbox *inbox, int rank);

#endif
