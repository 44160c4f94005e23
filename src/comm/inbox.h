/* Device memory for incoming messages, into which a rank's IPC partners store directly. */
#ifndef SLABMD_COMM_INBOX_H
#define SLABMD_COMM_INBOX_H

#include "comm/transport.h"

typedef struct {
    int rank;
    ShareHandle handle;
    char *data;
} OpenedInbox;

typedef struct {
    Device *device;
    const Transport *transport;
    Buffer own;
    ShareHandle handle;
    OpenedInbox *opened; /* those of the partners that this rank stores into */
    int opened_count;
} Inbox;

#define NO_PLACE SIZE_MAX

/* Collective, while no message is under way. Afterwards the inbox is zero and has so many bytes, and each
 * partner with a place in `offsets` [rank] has been invited to store there. Returns, for each rank, where
 * this one has been invited to store, or null; to be freed. */
char **inbox_arrange(Inbox *inbox, size_t bytes, const size_t *offsets);

void inbox_destroy(Inbox *inbox); /* collective */

#endif
