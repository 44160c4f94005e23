#include "comm/comm.h"

#include <limits.h>
#include <math.h>
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#if defined(OPEN_MPI) && __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

#include "base/clock.h"
#include "base/memory.h"

#define CHECK(call) check((call), #call)

enum {
    SPINS = 200,               /* tests before a waiting rank starts to yield its core */
    YIELDS = 2000,             /* and before it starts to sleep */
    CROWDED_YIELDS = 50,       /* with more ranks than cores, it never spins and sleeps after so many */
    LARGEST_MESSAGE = 1 << 30, /* MPI counts are int; longer messages go in pieces */
};

struct CommHandle {
    MPI_Comm mpi;
    WaitWatcher watcher;
    void *watcher_context;
    double timeout; /* seconds; 0 for no limit */
};

struct Requests {
    const Comm *comm;
    MPI_Request *pending;
    int count, capacity;
};

/* For a failure, which ends the whole job. */
static struct { int rank, size; } job = {0, 1};

static void check(int result, const char *call) {
    if (result == MPI_SUCCESS)
        return;
    char text[MPI_MAX_ERROR_STRING] = "unknown error";
    int length = 0;
    MPI_Error_string(result, text, &length);
    fail_machine("MPI failed on rank %d in %s: %s", job.rank, call, text);
}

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
    MPI_Abort(MPI_COMM_WORLD, STATUS_MACHINE);
}

/* Naps are counted one by one, and none for long, because a batch system may suspend the whole job. */
static void nap(const Comm *comm, double *waited) {
    double began = wall_clock(), timeout = comm->handle->timeout;
    nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL);
    *waited += fmin(wall_clock() - began, 0.1);
    if (timeout > 0 && *waited > timeout)
        fail_machine("rank %d has waited %g s for the other ranks; one of them has stalled", job.rank,
                     timeout);
}

static void poll_until_done(const Comm *comm, MPI_Request *request) {
    int spins = comm->crowded ? 0 : SPINS, yields = comm->crowded ? CROWDED_YIELDS : YIELDS;
    double waited = 0;
    for (int tries = 0, done = 0;; tries += tries <= yields) {
        CHECK(MPI_Test(request, &done, MPI_STATUS_IGNORE));
        if (done)
            return;
        if (tries > yields)
            nap(comm, &waited);
        else if (tries >= spins)
            sched_yield();
    }
}

static void wait_for(const Comm *comm, MPI_Request *request) {
    const struct CommHandle *handle = comm->handle;
    if (handle->watcher)
        handle->watcher(handle->watcher_context, true);
    poll_until_done(comm, request);
    if (handle->watcher)
        handle->watcher(handle->watcher_context, false);
}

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

static long environment_number(const char *name) {
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : 0;
}

/* Under the wrong launcher every process believes itself alone, and only the environment says otherwise. An
 * mpirun may itself use srun, so it is asked first. The shell of `srun --pty` is one task of many. */
static bool check_launcher(Error *error, bool *speaks) {
    static const struct {
        const char *size, *rank, *name;
    } launchers[] = {{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "Open MPI's"},
                     {"PMI_SIZE", "PMI_RANK", "MPICH's"}};
    if (job.size > 1)
        return true;
    long tasks = getenv("SLURM_PTY_PORT") ? 0 : environment_number("SLURM_STEP_NUM_TASKS");
    for (size_t n = 0; n < sizeof launchers / sizeof *launchers; n++) {
        long copies = environment_number(launchers[n].size);
        if (copies == 1)
            return true;
        if (copies > 1 && copies != tasks) {
            *speaks = environment_number(launchers[n].rank) == 0;
            return error_set(
                error, STATUS_INPUT,
                "%s launcher started %ld separate copies, because slabmd was built with another MPI "
                "(%s); use that MPI's mpirun, or rebuild",
                launchers[n].name, copies, comm_library());
        }
    }
    if (tasks <= 1)
        return true;
    *speaks = environment_number("SLURM_PROCID") == 0;
    return error_set(error, STATUS_INPUT,
                     "srun started %ld separate copies, because its MPI plugin does not suit %s; give srun "
                     "--mpi=pmi2 or --mpi=pmix (see srun --mpi=list), or use mpirun",
                     tasks, comm_library());
}

/* That the node's ranks may run on, which a batch system or a container may have limited. */
static int usable_cores(MPI_Comm node) {
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0)
        memset(&cores, 0xFF, sizeof cores); /* the machine has more than the set holds */
    CHECK(MPI_Allreduce(MPI_IN_PLACE, &cores, sizeof cores, MPI_BYTE, MPI_BOR, node));
    return CPU_COUNT(&cores);
}

static void find_nodes(Comm *comm) {
    MPI_Comm node;
    int lowest = comm->rank;
    CHECK(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
    CHECK(MPI_Comm_rank(node, &comm->node_rank));
    CHECK(MPI_Comm_size(node, &comm->node_size));
    comm->crowded = comm->node_size > usable_cores(node);
    CHECK(MPI_Bcast(&lowest, 1, MPI_INT, 0, node));
    CHECK(MPI_Comm_free(&node));
    comm->node_of = allocate(comm->size, sizeof *comm->node_of);
    comm_allgather(comm, &lowest, sizeof lowest, comm->node_of);
}

bool comm_init(int *argc, char ***argv, Comm *world, Error *error, bool *speaks) {
    CHECK(MPI_Init_thread(argc, argv, MPI_THREAD_FUNNELED, &(int){0}));
    CHECK(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
    CHECK(MPI_Comm_rank(MPI_COMM_WORLD, &job.rank));
    CHECK(MPI_Comm_size(MPI_COMM_WORLD, &job.size));
    error_before_machine_failure(wait_turn_to_fail);
    error_on_machine_failure(abort_job);
    *world = (Comm){.rank = job.rank, .size = job.size, .handle = allocate(1, sizeof *world->handle)};
    world->handle->mpi = MPI_COMM_WORLD;
    find_nodes(world);
    *speaks = job.rank == 0;
    return check_launcher(error, speaks);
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

/* With one rank, no call below reaches MPI. */
Comm comm_alone(const Comm *world) {
    static int node_of_only_rank;
    return (Comm){.size = 1, .node_size = 1, .node_of = &node_of_only_rank, .crowded = world->crowded};
}

int comm_promised_node_rank(void) {
    static const char *const names[] = {"OMPI_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK",
                                        "MPI_LOCALRANKID", "PALS_LOCAL_RANKID", "SLURM_LOCALID"};
    for (size_t n = 0; n < sizeof names / sizeof *names; n++)
        if (getenv(names[n]))
            return (int)environment_number(names[n]);
    return -1;
}

bool comm_shares_node(const Comm *comm, int rank) {
    return comm->node_of[rank] == comm->node_of[comm->rank];
}

const char *comm_library(void) {
    static char name[64];
#if defined(OPEN_MPI)
    snprintf(name, sizeof name, "Open MPI %d.%d.%d", OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION,
             OMPI_RELEASE_VERSION);
#elif defined(MPICH_VERSION)
    snprintf(name, sizeof name, "MPICH %s", MPICH_VERSION);
#else
    snprintf(name, sizeof name, "MPI %d.%d", MPI_VERSION, MPI_SUBVERSION);
#endif
    return name;
}

static bool library_is(const char *name) {
    static char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length = 0;
    CHECK(MPI_Get_library_version(version, &length));
    return strstr(version, name) != NULL;
}

GpuSupport comm_gpu_support(void) {
    /* These are switched on by the user, in libraries that cannot be asked. Modules often leave them set. */
    if (environment_number("SLABMD_GPU_AWARE_MPI") ||
        (environment_number("MPICH_GPU_SUPPORT_ENABLED") && library_is("CRAY")) ||
        (environment_number("MV2_USE_CUDA") && library_is("MVAPICH")))
        return GPU_SUPPORT_ON;
#if defined(MPIX_GPU_SUPPORT_CUDA)
    int supported = 0;
    bool answered = MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &supported) == MPI_SUCCESS;
    return answered && supported ? GPU_SUPPORT_ON : GPU_SUPPORT_NONE;
#elif defined(OPEN_MPI) && defined(MPIX_CUDA_AWARE_SUPPORT) && MPIX_CUDA_AWARE_SUPPORT
    /* Before version 5, the answer tells only how the library was built. */
    return !MPIX_Query_cuda_support() ? GPU_SUPPORT_NONE
           : OMPI_MAJOR_VERSION < 5   ? GPU_SUPPORT_BUILT
                                      : GPU_SUPPORT_ON;
#else
    return GPU_SUPPORT_NONE;
#endif
}

bool comm_agree(const Comm *comm, Error *error) {
    int64_t lowest = error->status == STATUS_OK ? -comm->size : -comm->rank;
    comm_max(comm, &lowest, 1);
    if (-lowest == comm->size)
        return true;
    comm_broadcast(comm, error, sizeof *error, (int)-lowest);
    return false;
}

static void reduce(const Comm *comm, int64_t *values, int count, MPI_Op operation) {
    if (comm->size == 1)
        return;
    MPI_Request request;
    CHECK(MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_INT64_T, operation, comm->handle->mpi, &request));
    wait_for(comm, &request);
}

void comm_sum(const Comm *comm, int64_t *values, int count) {
    reduce(comm, values, count, MPI_SUM);
}

void comm_max(const Comm *comm, int64_t *values, int count) {
    reduce(comm, values, count, MPI_MAX);
}

static int piece(size_t bytes, size_t done) {
    return bytes - done < LARGEST_MESSAGE ? (int)(bytes - done) : LARGEST_MESSAGE;
}

void comm_broadcast(const Comm *comm, void *data, size_t bytes, int root) {
    for (size_t done = 0; comm->size > 1 && done < bytes; done += LARGEST_MESSAGE) {
        MPI_Request request;
        CHECK(
            MPI_Ibcast((char *)data + done, piece(bytes, done), MPI_BYTE, root, comm->handle->mpi, &request));
        wait_for(comm, &request);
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
    wait_for(comm, &request);
}

void comm_alltoall(const Comm *comm, const void *sent, size_t item_bytes, void *received) {
    if (comm->size == 1) {
        memcpy(received, sent, item_bytes);
        return;
    }
    MPI_Request request;
    CHECK(MPI_Ialltoall(sent, (int)item_bytes, MPI_BYTE, received, (int)item_bytes, MPI_BYTE,
                        comm->handle->mpi, &request));
    wait_for(comm, &request);
}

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
    for (size_t done = 0; done == 0 || done < bytes; done += LARGEST_MESSAGE)
        CHECK(MPI_Isend((const char *)data + done, piece(bytes, done), MPI_BYTE, to, 0,
                        requests->comm->handle->mpi, next_request(requests)));
}

void comm_start_receive(Requests *requests, void *data, size_t bytes, int from) {
    for (size_t done = 0; done == 0 || done < bytes; done += LARGEST_MESSAGE)
        CHECK(MPI_Irecv((char *)data + done, piece(bytes, done), MPI_BYTE, from, 0,
                        requests->comm->handle->mpi, next_request(requests)));
}

void comm_finish(Requests *requests) {
    for (int n = 0; n < requests->count; n++)
        wait_for(requests->comm, &requests->pending[n]);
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
