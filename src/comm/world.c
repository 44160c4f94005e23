#include "comm/world.h"

#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "comm/launcher.h"
#include "comm/library.h"
#include "comm/mpi_calls.h"

/* For a failure, which ends the whole job. */
static struct { int rank, size; } job = {0, 1};

/* Ranks often fail together, and can no longer confer. So higher ones wait, for a lower one to end the job.
 */
static void wait_turn_to_fail(void) {
    for (int rank = job.rank; rank > 0; rank /= 2)
        nanosleep(&(struct timespec){.tv_nsec = 900000000}, NULL);
}

static void abort_job(void) {
    if (job.size == 1)
        return;
    /* The launcher drops what it has not yet forwarded, and that would be the message. */
    nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL);
    close(STDERR_FILENO); /* MPICH would add a line of its own */
    mpi_take_turn();
    MPI_Abort(MPI_COMM_WORLD, STATUS_MACHINE);
}

/* A batch system or a container may have limited the cores that a rank can use. */
static void count_cores(Comm *comm, MPI_Comm node) {
    cpu_set_t own, all;
    if (sched_getaffinity(0, sizeof own, &own) != 0)
        memset(&own, 0xFF, sizeof own); /* the machine has more than the set holds */
    CHECK(MPI_Allreduce(&own, &all, sizeof own, MPI_BYTE, MPI_BOR, node));
    comm->crowded = comm->node_size > CPU_COUNT(&all);
    comm->has_spare_core = CPU_COUNT(&own) > 1 && 2 * comm->node_size <= CPU_COUNT(&all);
}

static int ranks_per_node(Error *error) {
    const char *text = getenv("SLABMD_RANKS_PER_NODE");
    if (!text || !*text)
        return INT_MAX;
    char *end = NULL;
    long ranks = strtol(text, &end, 10);
    if (!*end && ranks >= 1 && ranks <= INT_MAX)
        return (int)ranks;
    error_set(error, STATUS_INPUT, "SLABMD_RANKS_PER_NODE must be a whole number from 1 to %d, not '%.200s'",
              INT_MAX, text);
    return INT_MAX;
}

static void find_nodes(Comm *comm, int most_ranks) {
    MPI_Comm node, part;
    int lowest = comm->rank;
    CHECK(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
    CHECK(MPI_Comm_rank(node, &comm->node_rank));
    CHECK(MPI_Comm_size(node, &comm->node_size));
    count_cores(comm, node);
    CHECK(MPI_Comm_split(node, comm->rank / most_ranks, 0, &part));
    CHECK(MPI_Bcast(&lowest, 1, MPI_INT, 0, part));
    CHECK(MPI_Comm_free(&part));
    CHECK(MPI_Comm_free(&node));
    comm->node_of = allocate(comm->size, sizeof *comm->node_of);
    comm_allgather(comm, &lowest, sizeof lowest, comm->node_of);
}

bool comm_init(int *argc, char ***argv, Comm *world, Error *error, bool *speaks) {
    int threads = MPI_THREAD_SINGLE;
    CHECK(MPI_Init_thread(argc, argv, MPI_THREAD_SERIALIZED, &threads));
    CHECK(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
    CHECK(MPI_Comm_rank(MPI_COMM_WORLD, &job.rank));
    CHECK(MPI_Comm_size(MPI_COMM_WORLD, &job.size));
    error_before_machine_failure(wait_turn_to_fail);
    error_on_machine_failure(abort_job);
    *world = (Comm){.rank = job.rank, .size = job.size, .handle = allocate(1, sizeof *world->handle)};
    world->handle->mpi = MPI_COMM_WORLD;
    find_nodes(world, ranks_per_node(error));
    *speaks = job.rank == 0;
    if (job.size == 1)
        launcher_check(error, speaks);
    if (threads < MPI_THREAD_SERIALIZED)
        error_set(error, STATUS_MACHINE,
                  "this build of %s allows no threads; slabmd needs MPI_THREAD_SERIALIZED", comm_library());
    return comm_agree(world, error);
}

void comm_destroy(Comm *world) {
    if (!world->handle)
        return;
    comm_barrier(world); /* ranks that are done wait here without spinning */
    free(world->node_of);
    free(world->handle);
    *world = (Comm){0};
    CHECK(MPI_Finalize());
}
