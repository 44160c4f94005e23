#include "comm/comm.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "comm/mpi_calls.h"

enum { LARGEST_MESSAGE = 1 << 30 }; /* that is counted in bytes, since MPI's counts are int */

enum { PLAIN_TAG, ALLTOALL_TAG /* and the next */ };

struct Requests {
    const Comm *comm;
    MPI_Request *pending;
    int count, capacity;
};

void comm_watch_waits(const Comm *comm, WaitWatcher watcher, void *context) {
    if (comm->size == 1)
        return;
    comm->handle->watcher = watcher;
    comm->handle->watcher_context = context;
}

void comm_limit_waits(const Comm *comm, double seconds) {
    if (comm->size > 1)
        comm->handle->timeout = seconds;
}

/* With one rank, no call below reaches MPI. */
Comm comm_alone(const Comm *world) {
    static int node_of_only_rank;
    return (Comm){.size = 1, .node_size = 1, .node_of = &node_of_only_rank, .crowded = world->crowded};
}

bool comm_shares_node(const Comm *comm, int rank) {
    return comm->node_of[rank] == comm->node_of[comm->rank];
}

bool comm_agree(const Comm *comm, Error *error) {
    int64_t lowest = error->status == STATUS_OK ? -comm->size : -comm->rank;
    comm_max(comm, &lowest, 1);
    if (-lowest == comm->size)
        return true;
    comm_broadcast(comm, error, sizeof *error, (int)-lowest);
    return false;
}

/* ---- Starting a message ---- */

static Traffic traffic;

static void count_message(size_t bytes) {
    mpi_take_turn();
    traffic.messages++;
    traffic.bytes += (int64_t)bytes;
    mpi_end_turn();
}

Traffic comm_traffic(void) {
    mpi_take_turn();
    Traffic so_far = traffic;
    mpi_end_turn();
    return so_far;
}

typedef struct {
    int count;
    MPI_Datatype type;
} Length;

/* A long message is one item, of a type that is made of as many bytes. It is not cut into several messages,
 * because a receiver knows only the most that may come, and so could not tell how many to expect. */
static Length length_of(size_t bytes) {
    if (bytes <= LARGEST_MESSAGE)
        return (Length){(int)bytes, MPI_BYTE};
    Length length = {.count = 1};
    MPI_Datatype types[] = {MPI_DATATYPE_NULL, MPI_BYTE};
    int counts[] = {(int)(bytes / LARGEST_MESSAGE), (int)(bytes % LARGEST_MESSAGE)};
    MPI_Aint starts[] = {0, (MPI_Aint)(bytes - counts[1])};
    CHECK(MPI_Type_contiguous(LARGEST_MESSAGE, MPI_BYTE, &types[0]));
    CHECK(MPI_Type_create_struct(2, counts, starts, types, &length.type));
    CHECK(MPI_Type_commit(&length.type));
    CHECK(MPI_Type_free(&types[0]));
    return length;
}

/* MPI keeps the type until the message has ended. */
static void forget_length(Length length) {
    if (length.type != MPI_BYTE)
        CHECK(MPI_Type_free(&length.type));
}

void mpi_start_send(MPI_Comm mpi, const void *data, size_t bytes, int to, int tag, MPI_Request *request) {
    Length length = length_of(bytes);
    CHECK(MPI_Isend(data, length.count, length.type, to, tag, mpi, request));
    forget_length(length);
    count_message(bytes);
}

void mpi_start_receive(MPI_Comm mpi, void *data, size_t bytes, int from, int tag, MPI_Request *request) {
    Length length = length_of(bytes);
    CHECK(MPI_Irecv(data, length.count, length.type, from, tag, mpi, request));
    forget_length(length);
}

void mpi_start_reduction(MPI_Comm mpi, int64_t *values, int count, MPI_Op operation, MPI_Request *request) {
    CHECK(MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_INT64_T, operation, mpi, request));
    count_message(count * sizeof *values);
}

/* ---- Collective operations ---- */

static void reduce(const Comm *comm, int64_t *values, int count, MPI_Op operation) {
    if (comm->size == 1)
        return;
    MPI_Request request;
    mpi_start_reduction(comm->handle->mpi, values, count, operation, &request);
    mpi_wait_for(comm, &request);
}

void comm_sum(const Comm *comm, int64_t *values, int count) {
    reduce(comm, values, count, MPI_SUM);
}

void comm_max(const Comm *comm, int64_t *values, int count) {
    reduce(comm, values, count, MPI_MAX);
}

void comm_broadcast(const Comm *comm, void *data, size_t bytes, int root) {
    for (size_t done = 0; comm->size > 1 && done < bytes; done += LARGEST_MESSAGE) {
        int piece = bytes - done < LARGEST_MESSAGE ? (int)(bytes - done) : LARGEST_MESSAGE;
        MPI_Request request;
        CHECK(MPI_Ibcast((char *)data + done, piece, MPI_BYTE, root, comm->handle->mpi, &request));
        count_message(piece);
        mpi_wait_for(comm, &request);
    }
}

void comm_barrier(const Comm *comm) {
    int64_t nothing = 0;
    comm_max(comm, &nothing, 1);
}

void comm_allgather(const Comm *comm, const void *mine, size_t bytes, void *all) {
    if (comm->size == 1) {
        memcpy(all, mine, bytes);
        return;
    }
    MPI_Request request;
    CHECK(MPI_Iallgather(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, comm->handle->mpi, &request));
    count_message(bytes * comm->size);
    mpi_wait_for(comm, &request);
}

/* ---- Messages between two ranks ---- */

Requests *requests_create(const Comm *comm) {
    Requests *requests = allocate(1, sizeof *requests);
    requests->comm = comm;
    return requests;
}

void requests_destroy(Requests *requests) {
    if (requests)
        free(requests->pending);
    free(requests);
}

static MPI_Request *next_request(Requests *requests) {
    if (requests->count == requests->capacity) {
        requests->capacity = 2 * requests->capacity + 8;
        requests->pending = reallocate(requests->pending, requests->capacity, sizeof(MPI_Request));
    }
    return &requests->pending[requests->count++];
}

void comm_start_send(Requests *requests, const void *data, size_t bytes, int to) {
    mpi_start_send(requests->comm->handle->mpi, data, bytes, to, PLAIN_TAG, next_request(requests));
}

void comm_start_receive(Requests *requests, void *data, size_t bytes, int from) {
    mpi_start_receive(requests->comm->handle->mpi, data, bytes, from, PLAIN_TAG, next_request(requests));
}

bool comm_advance(Requests *requests) {
    int done = 0;
    MPI_Status *volatile no_statuses =
        MPI_STATUSES_IGNORE; /* GCC takes MPICH's constant for an empty array */
    CHECK(MPI_Testall(requests->count, requests->pending, &done, no_statuses));
    return done;
}

void comm_finish(Requests *requests) {
    for (int n = 0; n < requests->count; n++)
        mpi_wait_for(requests->comm, &requests->pending[n]);
    requests->count = 0;
}

void comm_send(const Comm *comm, const void *data, size_t bytes, int to) {
    Requests requests = {.comm = comm};
    comm_start_send(&requests, data, bytes, to);
    comm_finish(&requests);
    free(requests.pending);
}

void comm_receive(const Comm *comm, void *data, size_t bytes, int from) {
    Requests requests = {.comm = comm};
    comm_start_receive(&requests, data, bytes, from);
    comm_finish(&requests);
    free(requests.pending);
}

/* ---- All to all ---- */

/* No rank knows who will send to it. But a synchronous send ends only when it has been received, so once all
 * ranks have seen theirs end, nothing more is on its way (the nonblocking consensus of Hoefler and others).
 */
typedef struct {
    Requests sends;
    MPI_Request barrier;
    bool has_sent;
    int tag, item_bytes;
    char *received;
} Consensus;

static bool all_has_come(void *context) {
    Consensus *consensus = context;
    MPI_Comm mpi = consensus->sends.comm->handle->mpi;
    for (int found = 1; found;) {
        MPI_Status status;
        CHECK(MPI_Iprobe(MPI_ANY_SOURCE, consensus->tag, mpi, &found, &status));
        if (found)
            CHECK(MPI_Recv(consensus->received + (size_t)status.MPI_SOURCE * consensus->item_bytes,
                           consensus->item_bytes, MPI_BYTE, status.MPI_SOURCE, consensus->tag, mpi,
                           MPI_STATUS_IGNORE));
    }
    int done = 0;
    if (consensus->has_sent)
        CHECK(MPI_Test(&consensus->barrier, &done, MPI_STATUS_IGNORE));
    else if ((consensus->has_sent = comm_advance(&consensus->sends)))
        CHECK(MPI_Ibarrier(mpi, &consensus->barrier));
    return done;
}

/* A rank can be one call ahead of another, so two tags take turns. */
void comm_alltoall(const Comm *comm, const void *sent, size_t item_bytes, void *received) {
    if (comm->size == 1) {
        memcpy(received, sent, item_bytes);
        return;
    }
    Consensus consensus = {.sends.comm = comm,
                           .tag = ALLTOALL_TAG + (int)(comm->handle->alltoalls++ % 2),
                           .item_bytes = (int)item_bytes,
                           .received = memset(received, 0, comm->size * item_bytes)};
    for (int rank = 0; rank < comm->size; rank++) {
        const char *item = (const char *)sent + rank * item_bytes;
        if (memcmp(item, received, item_bytes) == 0) /* which is still zero */
            continue;
        CHECK(MPI_Issend(item, (int)item_bytes, MPI_BYTE, rank, consensus.tag, comm->handle->mpi,
                         next_request(&consensus.sends)));
        count_message(item_bytes);
    }
    count_message(0);
    mpi_wait_until(comm, all_has_come, &consensus);
    free(consensus.sends.pending);
}
