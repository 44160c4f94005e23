/* How the files of this folder call MPI. No other folder does.
 *
 * Two threads may have calls to make: the main one, and the courier (comm/courier.h). They take turns, so MPI
 * need only offer MPI_THREAD_SERIALIZED. */
#ifndef SLABMD_COMM_MPI_CALLS_H
#define SLABMD_COMM_MPI_CALLS_H

#include <mpi.h>

#include "comm/comm.h"

struct CommHandle {
    MPI_Comm mpi;
    WaitWatcher watcher;
    void *watcher_context;
    double timeout;     /* seconds; 0 for no limit */
    unsigned alltoalls; /* so far */
};

/* Makes one call in this thread's turn, and ends the job if it fails. */
#define CHECK(call) (mpi_take_turn(), mpi_check((call), #call), mpi_end_turn())

/* A turn may hold further ones. */
void mpi_take_turn(void);
void mpi_end_turn(void);
void mpi_check(int result, const char *call);

/* Asks `is_done` until it says yes. Meanwhile the thread spins, then yields, and then sleeps: MPI's own waits
 * only spin, which makes a step a thousand times slower when there are more ranks than cores. */
void mpi_wait_until(const Comm *comm, bool (*is_done)(void *context), void *context);
void mpi_wait_for(const Comm *comm, MPI_Request *request);

/* comm.c: messages of any length. A receive names the most that may come. */
void mpi_start_send(MPI_Comm mpi, const void *data, size_t bytes, int to, int tag, MPI_Request *request);
void mpi_start_receive(MPI_Comm mpi, void *data, size_t bytes, int from, int tag, MPI_Request *request);
void mpi_start_reduction(MPI_Comm mpi, int64_t *values, int count, MPI_Op operation, MPI_Request *request);

#endif
