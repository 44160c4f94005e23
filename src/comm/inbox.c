#include "comm/inbox.h"

#include <stdlib.h>

#include "base/memory.h"

typedef struct {
    ShareHandle handle;
    size_t offset, is_invited;
} Invitation;

static void make_memory(Inbox *inbox, size_t bytes) {
    Device *device = inbox->device;
    inbox->own.bytes = bytes + bytes / 4 + 4096;
    if (!inbox->transport->partners) {
        inbox->own.data = device_allocate(device, inbox->own.bytes, 1);
        return;
    }
    inbox->own.data = device->backend->sharing->create(inbox->own.bytes, &inbox->handle);
    if (!inbox->own.data)
        fail_machine("cannot share %.1f MB with other ranks; try --transport staged",
                     1e-6 * (double)inbox->own.bytes);
    device_count_bytes(device, (int64_t)inbox->own.bytes);
}

/* Only once no other rank has it open. */
static void release_memory(const Inbox *inbox) {
    if (!inbox->own.data || !inbox->transport->partners) {
        device_release(inbox->device, inbox->own.data);
        return;
    }
    inbox->device->backend->sharing->destroy(inbox->own.data, &inbox->handle);
    device_count_bytes(inbox->device, -(int64_t)inbox->own.bytes);
}

/* Keeps open those for which there is an invitation with the same handle, since opening is slow on a card. */
static void close_stale(Inbox *inbox, const Invitation *invitations) {
    for (int n = inbox->opened_count - 1; n >= 0; n--) {
        OpenedInbox *opened = &inbox->opened[n];
        const Invitation *invitation = invitations ? &invitations[opened->rank] : NULL;
        if (invitation && invitation->is_invited &&
            memcmp(&invitation->handle, &opened->handle, sizeof opened->handle) == 0)
            continue;
        inbox->device->backend->sharing->close(opened->data, &opened->handle);
        *opened = inbox->opened[--inbox->opened_count];
    }
}

static char *open_inbox(Inbox *inbox, int rank, const ShareHandle *handle) {
    for (int n = 0; n < inbox->opened_count; n++)
        if (inbox->opened[n].rank == rank)
            return inbox->opened[n].data;
    char *data = inbox->device->backend->sharing->open(handle);
    if (!data)
        fail_machine("cannot open the memory of rank %d; try --transport staged", rank);
    inbox->opened = reallocate(inbox->opened, inbox->opened_count + 1, sizeof *inbox->opened);
    inbox->opened[inbox->opened_count++] = (OpenedInbox){rank, *handle, data};
    return data;
}

static void invite_partners(Inbox *inbox, const size_t *offsets, char **places) {
    const Comm *comm = inbox->transport->comm;
    Invitation *sent = allocate(comm->size, sizeof *sent), *received = allocate(comm->size, sizeof *received);
    for (int rank = 0; rank < comm->size; rank++)
        if (offsets[rank] != NO_PLACE && reaches_by_ipc(inbox->transport, rank))
            sent[rank] = (Invitation){inbox->handle, offsets[rank], true};
    comm_alltoall(comm, sent, sizeof *sent, received);
    close_stale(inbox, received);
    for (int rank = 0; rank < comm->size; rank++)
        if (received[rank].is_invited)
            places[rank] = open_inbox(inbox, rank, &received[rank].handle) + received[rank].offset;
    free(sent);
    free(received);
}

char **inbox_arrange(Inbox *inbox, size_t bytes, const size_t *offsets) {
    const Transport *transport = inbox->transport;
    const Inbox old = *inbox;
    bool grows = !old.own.data || bytes > old.own.bytes;
    if (grows)
        make_memory(inbox, bytes);
    inbox->device->backend->fill(inbox->own.data, 0, bytes);
    inbox->device->backend->wait();
    char **places = allocate(transport->comm->size, sizeof *places);
    if (transport->ipc) {
        invite_partners(inbox, offsets, places);
        comm_barrier(transport->comm);
    }
    if (grows)
        release_memory(&old);
    return places;
}

void inbox_destroy(Inbox *inbox) {
    inbox->device->backend->wait();
    close_stale(inbox, NULL);
    free(inbox->opened);
    if (inbox->own.data && inbox->transport->ipc)
        comm_barrier(inbox->transport->comm);
    release_memory(inbox);
}
