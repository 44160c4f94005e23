/* The catalogues meet in a binary tree, so a rank handles about log2(ranks) messages. */
#include "app/run/merge_catalogues.h"

#include <stdlib.h>

#include "base/memory.h"

/* Only `count`, `start` and `bytes` of `more` are read. */
static void add_all(Catalogue *catalogue, const Catalogue *more) {
    for (int n = 0; n < more->count; n++)
        catalogue_add(catalogue, more->bytes + more->start[n], more->start[n + 1] - more->start[n]);
}

static void send_entries(const Comm *comm, const Catalogue *catalogue, int to) {
    comm_send(comm, &catalogue->count, sizeof catalogue->count, to);
    if (catalogue->count == 0)
        return;
    comm_send(comm, catalogue->start, ((size_t)catalogue->count + 1) * sizeof *catalogue->start, to);
    comm_send(comm, catalogue->bytes, catalogue->start[catalogue->count], to);
}

static void receive_entries(const Comm *comm, Catalogue *catalogue, int from) {
    Catalogue more = {0};
    comm_receive(comm, &more.count, sizeof more.count, from);
    if (more.count == 0)
        return;
    more.start = allocate((size_t)more.count + 1, sizeof *more.start);
    comm_receive(comm, more.start, ((size_t)more.count + 1) * sizeof *more.start, from);
    more.bytes = allocate(more.start[more.count], 1);
    comm_receive(comm, more.bytes, more.start[more.count], from);
    add_all(catalogue, &more);
    catalogue_destroy(&more);
}

/* A rank answers for `span` ranks, from itself on. Its parent answers for those before, so the order is kept.
 */
Catalogue merge_catalogues(const Comm *comm, const Catalogue *own) {
    Catalogue all = {0};
    add_all(&all, own);
    int span = 1;
    for (; comm->rank % (2 * span) == 0 && span < comm->size; span *= 2)
        if (comm->rank + span < comm->size)
            receive_entries(comm, &all, comm->rank + span);
    if (comm->rank > 0) {
        send_entries(comm, &all, comm->rank - span);
        catalogue_destroy(&all);
        receive_entries(comm, &all, comm->rank - span);
    }
    for (span /= 2; span > 0; span /= 2)
        if (comm->rank + span < comm->size)
            send_entries(comm, &all, comm->rank + span);
    return all;
}
