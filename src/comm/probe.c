#include "comm/probe.h"

#include <stdlib.h>

#include "base/memory.h"
#include "comm/pattern.h"

/* A probe sends real data, since a store or a copy between cards can go wrong without an error. The second
 * round shows if a device keeps reading what it has seen in the first. */
enum { IPC_ITEMS = 256, RING_ITEMS = 4096, ROUNDS = 2 };

/* Returns, for each rank, if its messages were wrong; to be freed. */
static int32_t *try_rounds(const Transport *transport, const Backend *backend, const int *items) {
    Device *device = allocate(1, sizeof *device);
    PatternExchange pattern;
    device_init(device, backend, false);
    pattern_init(&pattern, device, transport);
    pattern_plan(&pattern, items);
    for (int round = 0; round < ROUNDS; round++) {
        backend->wait();
        comm_barrier(transport->comm);
        pattern_round(&pattern);
    }
    int32_t *is_wrong = pattern_fetch_faults(&pattern);
    pattern_destroy(&pattern);
    device_destroy(device);
    free(device);
    return is_wrong;
}

bool ring_works(const Transport *transport, const Backend *backend) {
    const Comm *comm = transport->comm;
    if (comm->size == 1)
        return true;
    int *items = allocate(comm->size, sizeof *items);
    items[(comm->rank + 1) % comm->size] = RING_ITEMS;
    int32_t *is_wrong = try_rounds(transport, backend, items);
    int64_t failed = is_wrong[(comm->rank + comm->size - 1) % comm->size];
    comm_max(comm, &failed, 1);
    free(is_wrong);
    free(items);
    return !failed;
}

/* Makes partners of the pairs in which both ranks find the other `reachable`. */
static void settle_partners(Transport *transport, const bool *reachable) {
    const Comm *comm = transport->comm;
    bool *partners = allocate(comm->size, sizeof *partners);
    comm_alltoall(comm, reachable, sizeof *reachable, partners);
    int64_t has_any = false;
    for (int rank = 0; rank < comm->size; rank++)
        has_any |= partners[rank] = partners[rank] && reachable[rank];
    free(transport->partners);
    transport->partners = has_any ? partners : NULL;
    if (!has_any)
        free(partners);
    comm_max(comm, &has_any, 1);
    transport->ipc = has_any;
}

/* All are open at once, as they may be in a run: without NVSwitch a card can have only eight peers. */
static void try_opening(Transport *transport, const Sharing *sharing, bool *reachable) {
    const Comm *comm = transport->comm;
    struct {
        ShareHandle handle;
        bool is_made;
    } own = {0}, *sent = allocate(comm->size, sizeof own), *received = allocate(comm->size, sizeof own);
    void *memory = sharing->create(MESSAGE_HEADER_BYTES, &own.handle);
    own.is_made = memory;
    for (int rank = 0; rank < comm->size; rank++)
        if (rank != comm->rank && comm_shares_node(comm, rank))
            sent[rank] = own;
    comm_alltoall(comm, sent, sizeof own, received);
    void **opened = allocate(comm->size, sizeof *opened);
    for (int rank = 0; rank < comm->size; rank++)
        if (memory && received[rank].is_made)
            reachable[rank] = (opened[rank] = sharing->open(&received[rank].handle));
    for (int rank = 0; rank < comm->size; rank++)
        if (opened[rank])
            sharing->close(opened[rank], &received[rank].handle);
    settle_partners(transport, reachable);
    if (memory)
        sharing->destroy(memory, &own.handle);
    free(opened);
    free(sent);
    free(received);
}

/* Between two cards, CUDA promises that a signal is atomic only on some links. So the signals are tried too.
 */
static void try_storing(Transport *transport, const Backend *backend, bool *reachable) {
    int ranks = transport->comm->size, *items = allocate(ranks, sizeof *items);
    for (int rank = 0; rank < ranks; rank++)
        items[rank] = reaches_by_ipc(transport, rank) ? IPC_ITEMS : 0;
    int32_t *is_wrong = try_rounds(transport, backend, items);
    for (int rank = 0; rank < ranks; rank++)
        reachable[rank] = items[rank] && !is_wrong[rank];
    settle_partners(transport, reachable);
    free(is_wrong);
    free(items);
}

int find_ipc_partners(Transport *transport, const Backend *backend) {
    const Comm *comm = transport->comm;
    bool *reachable = allocate(comm->size, sizeof *reachable);
    try_opening(transport, backend->sharing, reachable);
    if (transport->ipc)
        try_storing(transport, backend, reachable);
    free(reachable);
    int missed = 0;
    for (int rank = 0; rank < comm->size; rank++)
        missed += rank != comm->rank && comm_shares_node(comm, rank) && !reaches_by_ipc(transport, rank);
    return missed;
}
