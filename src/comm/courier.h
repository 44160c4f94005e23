/* A thread that carries a GPU's messages by MPI while the GPU's graphs run. It never calls CUDA, so any MPI
 * will do. It watches words in pinned memory, where a device otherwise has its peer's:
 *
 *     device    pack, copy to the twin, signal                     wait, copy from the twin, unpack
 *     courier                             MPI_Isend ... MPI_Irecv, signal
 *
 * A reduction likewise becomes an MPI_Iallreduce. The calls below are for the main thread. */
#ifndef SLABMD_COMM_COURIER_H
#define SLABMD_COMM_COURIER_H

#include "comm/comm.h"
#include "comm/reduction_kernels.h"

/* One direction of an exchange, with one peer. */
typedef struct {
    int rank;
    char *mailbox; /* as the kernels that pack and unpack see it */
    char *message; /* what MPI is given: that, or its twin. Null for an IPC partner */
    size_t room;   /* bytes, there */
    /* In pinned memory. Outgoing: the message's length. Incoming: its signal, which the courier repeats here
     * once all of the message has come. */
    uint64_t *note;
} Link;

typedef struct Courier Courier;

/* Both are collective. Null may be stopped. */
Courier *courier_start(const Comm *comm, const Backend *backend);
void courier_stop(Courier *courier);

/* Each exchange has a tag. It is the same on all ranks, since they take and return them in one order. */
int courier_take_tag(Courier *courier);
void courier_return_tag(Courier *courier, int tag);

/* The link's header and note must be zero. */
void courier_add_link(Courier *courier, int tag, Link link, bool is_outgoing);

/* Only when the devices of all ranks have finished their rounds on these links. */
void courier_drop_links(Courier *courier, int tag);

/* Fills in the members through which a reduction reaches the courier. */
void courier_offer_desk(const Courier *courier, ReduceArguments *arguments);

#endif
