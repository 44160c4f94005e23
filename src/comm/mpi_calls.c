#include "comm/mpi_calls.h"

#include <math.h>
#include <sched.h>
#include <stdatomic.h>
#include <time.h>

#include "base/clock.h"

enum {
    SPINS = 200,         /* tests before a waiting rank starts to yield its core */
    YIELDS = 2000,       /* and before it starts to sleep */
    CROWDED_YIELDS = 50, /* with more ranks than cores, it never spins and sleeps after so many */
};

/* A ticket lock. The courier asks again as soon as its turn ends, and would keep a mutex for ever. */
static atomic_uint next_ticket, ticket_served;
static _Thread_local int turns_held;

void mpi_take_turn(void) {
    if (turns_held++)
        return;
    for (unsigned ticket = next_ticket++; ticket_served != ticket;)
        sched_yield();
}

void mpi_end_turn(void) {
    if (--turns_held == 0)
        ticket_served++;
}

void mpi_check(int result, const char *call) {
    if (result == MPI_SUCCESS)
        return;
    char text[MPI_MAX_ERROR_STRING] = "unknown error";
    int length = 0, rank = 0;
    MPI_Error_string(result, text, &length);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    fail_machine("MPI failed on rank %d in %s: %s", rank, call, text);
}

/* Naps are counted one by one, and none for long, because a batch system may suspend the whole job. */
static void nap(const Comm *comm, double *waited) {
    double began = wall_clock(), timeout = comm->handle->timeout;
    nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL);
    *waited += fmin(wall_clock() - began, 0.1);
    if (timeout > 0 && *waited > timeout)
        fail_machine("rank %d has waited %g s for the other ranks; one of them has stalled", comm->rank,
                     timeout);
}

void mpi_wait_until(const Comm *comm, bool (*is_done)(void *context), void *context) {
    const struct CommHandle *handle = comm->handle;
    int spins = comm->crowded ? 0 : SPINS, yields = comm->crowded ? CROWDED_YIELDS : YIELDS;
    double waited = 0;
    if (handle->watcher)
        handle->watcher(handle->watcher_context, true);
    for (int tries = 0; !is_done(context); tries += tries <= yields) {
        if (tries > yields)
            nap(comm, &waited);
        else if (tries >= spins)
            sched_yield();
    }
    if (handle->watcher)
        handle->watcher(handle->watcher_context, false);
}

static bool has_ended(void *request) {
    int done = 0;
    CHECK(MPI_Test(request, &done, MPI_STATUS_IGNORE));
    return done;
}

void mpi_wait_for(const Comm *comm, MPI_Request *request) {
    mpi_wait_until(comm, has_ended, request);
}
