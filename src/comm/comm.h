/* The job's ranks, and the few operations among them that slabmd needs. comm/world.h starts them. A call that
 * waits for other ranks gives up its core when that takes long. */
#ifndef SLABMD_COMM_COMM_H
#define SLABMD_COMM_COMM_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* A set of ranks that work together. Everything that communicates is handed one. */
typedef struct {
    int rank, size;
    int node_rank, node_size; /* among those that share this node's memory, cores and cards */
    int *node_of;        /* for each rank, the lowest on its node, as SLABMD_RANKS_PER_NODE may have cut it */
    bool crowded;        /* the node has more ranks than cores */
    bool has_spare_core; /* for a second thread of this rank */
    struct CommHandle *handle;
} Comm;

Comm comm_alone(const Comm *world); /* this rank by itself; nothing to destroy */

/* A watcher is told when a call below begins to wait for other ranks, and when it has done, so that the time
 * is not taken for work. There is one at most; null removes it. */
typedef void (*WaitWatcher)(void *context, bool begins);
void comm_watch_waits(const Comm *comm, WaitWatcher watcher, void *context);

/* From now on, a call below that waits longer than this ends the job. */
void comm_limit_waits(const Comm *comm, double seconds);

bool comm_shares_node(const Comm *comm, int rank); /* by `node_of` */

/* All that this process has handed to MPI. A collective operation counts as one message, with what it brings
 * to this rank. */
typedef struct {
    int64_t messages, bytes;
} Traffic;

Traffic comm_traffic(void);

/* Collective. If any rank holds an error, all get that of the lowest such rank, and false. */
bool comm_agree(const Comm *comm, Error *error);

/* Collective, in place. */
void comm_sum(const Comm *comm, int64_t *values, int count);
void comm_max(const Comm *comm, int64_t *values, int count);
void comm_broadcast(const Comm *comm, void *data, size_t bytes, int root);
void comm_barrier(const Comm *comm);

/* Collective. `all` gets, in rank order, each rank's `bytes` bytes. */
void comm_allgather(const Comm *comm, const void *mine, size_t bytes, void *all);

/* Collective. Rank r's item s in `received` is rank s's item r in `sent`. Items that are all zeros
 * do not travel, so the cost follows the number of peers. */
void comm_alltoall(const Comm *comm, const void *sent, size_t item_bytes, void *received);

/* Messages that are under way. Between two ranks, they arrive in the order sent; they may be empty. */
typedef struct Requests Requests;

Requests *requests_create(const Comm *comm);
void requests_destroy(Requests *requests);
void comm_start_send(Requests *requests, const void *data, size_t bytes, int to);
void comm_start_receive(Requests *requests, void *data, size_t bytes, int from);
bool comm_advance(Requests *requests); /* lets MPI work on them, and tells if all have ended */
void comm_finish(Requests *requests);

/* One message of output, start to finish. */
void comm_send(const Comm *comm, const void *data, size_t bytes, int to);
void comm_receive(const Comm *comm, void *data, size_t bytes, int from);

#endif
