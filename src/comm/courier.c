#include "comm/courier.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/worker.h"
#include "comm/mpi_calls.h"

enum { TAG_COUNT = 1024 };

/* Seconds without work after which the thread naps between its looks, as it may while files are written. */
static const double IDLE_ON_OWN_CORE = 0.02, IDLE_ON_SHARED_CORE = 0.001;

typedef struct {
    Link link;
    int tag;
    bool is_outgoing;
    uint32_t number; /* of the last message sent */
} Route;

/* Both threads touch it only in their turn at MPI. */
struct Courier {
    const Backend *backend;
    MPI_Comm mpi; /* of its own, since its reductions are in no order with the main thread's */
    bool has_own_core;
    atomic_bool stops;
    Worker *thread;
    bool tag_is_taken[TAG_COUNT];

    Route *routes;
    MPI_Request *requests; /* of each */
    int *finished;         /* room for MPI_Testsome */
    MPI_Status *statuses;
    int route_count, sending;

    ReduceDesk *desk;
    uint32_t *numbers; /* on the device */
    uint32_t reductions;
    int reducing; /* values */
    int64_t values[MOST_REDUCED];
    MPI_Request reduction;
};

/* ---- The thread. Each of these tells if it has found work ---- */

/* A receive is always posted, so that a message can travel while this rank is still computing. The peer sends
 * no other until it knows that this one has been unpacked (comm/exchange.h). */
static void expect_message(Courier *courier, int n) {
    const Route *route = &courier->routes[n];
    mpi_start_receive(courier->mpi, route->link.message, route->link.room, route->link.rank, route->tag,
                      &courier->requests[n]);
}

static bool send_new_messages(Courier *courier) {
    for (int n = 0; n < courier->route_count; n++) {
        Route *route = &courier->routes[n];
        if (!route->is_outgoing || courier->requests[n] != MPI_REQUEST_NULL ||
            poll_word((const uint64_t *)route->link.message) >> 32 == route->number)
            continue;
        route->number++;
        courier->sending++;
        mpi_start_send(courier->mpi, route->link.message, *route->link.note, route->link.rank, route->tag,
                       &courier->requests[n]);
    }
    return courier->sending > 0;
}

static bool finish_messages(Courier *courier) {
    int count = 0;
    if (courier->route_count)
        CHECK(MPI_Testsome(courier->route_count, courier->requests, &count, courier->finished,
                           courier->statuses));
    for (int k = 0; count != MPI_UNDEFINED && k < count; k++) {
        const Route *route = &courier->routes[courier->finished[k]];
        if (route->is_outgoing) {
            courier->sending--;
            continue;
        }
        signal_word(route->link.note, *(const uint64_t *)route->link.message);
        expect_message(courier, courier->finished[k]);
    }
    return count != MPI_UNDEFINED && count > 0;
}

/* The device's words may become visible in any order. */
static bool begin_reduction(Courier *courier) {
    const ReduceDesk *desk = courier->desk;
    uint32_t number = courier->reductions + 1;
    uint64_t order = poll_word(&desk->order);
    if (order >> 32 != number)
        return false;
    int count = (int)((uint32_t)order / 2);
    for (int n = 0; n < count; n++) {
        uint64_t low = poll_word(&desk->asked[n][0]), high = poll_word(&desk->asked[n][1]);
        if (low >> 32 != number || high >> 32 != number)
            return true;
        courier->values[n] = (int64_t)((uint32_t)low | high << 32);
    }
    courier->reductions = number;
    courier->reducing = count;
    mpi_start_reduction(courier->mpi, courier->values, count, order % 2 ? MPI_SUM : MPI_MAX,
                        &courier->reduction);
    return true;
}

/* The answer lets the device pack again, so it waits until MPI has let go of every outgoing twin. */
static bool finish_reduction(Courier *courier) {
    int done = 0;
    CHECK(MPI_Test(&courier->reduction, &done, MPI_STATUS_IGNORE));
    if (!done || courier->sending)
        return false;
    fence_between_processes();
    for (int n = 0; n < courier->reducing; n++)
        store_value(courier->desk->answered[n], courier->reductions, courier->values[n]);
    courier->reducing = 0;
    return true;
}

static void serve(void *context) {
    Courier *courier = context;
    double worked = wall_clock();
    while (!courier->stops) {
        mpi_take_turn();
        bool works = send_new_messages(courier);
        works |= finish_messages(courier);
        works |= courier->reducing ? finish_reduction(courier) : begin_reduction(courier);
        mpi_end_turn();
        if (works)
            worked = wall_clock();
        if (wall_clock() - worked > (courier->has_own_core ? IDLE_ON_OWN_CORE : IDLE_ON_SHARED_CORE))
            nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL);
        else if (!courier->has_own_core)
            sched_yield();
    }
}

/* ---- For the main thread ---- */

Courier *courier_start(const Comm *comm, const Backend *backend) {
    Courier *courier = allocate(1, sizeof *courier);
    courier->backend = backend;
    courier->has_own_core = comm->has_spare_core;
    courier->desk = memset(backend->allocate_pinned(sizeof(ReduceDesk)), 0, sizeof(ReduceDesk));
    courier->numbers = backend->allocate(MOST_REDUCED * sizeof *courier->numbers);
    backend->fill(courier->numbers, 0, MOST_REDUCED * sizeof *courier->numbers);
    comm_barrier(comm); /* MPI would spin while it waits */
    CHECK(MPI_Comm_dup(comm->handle->mpi, &courier->mpi));
    courier->thread = worker_create();
    worker_start(courier->thread, serve, courier);
    return courier;
}

void courier_stop(Courier *courier) {
    if (!courier)
        return;
    courier->stops = true;
    worker_destroy(courier->thread);
    CHECK(MPI_Comm_free(&courier->mpi));
    courier->backend->release(courier->numbers);
    courier->backend->release_pinned(courier->desk);
    free(courier->routes);
    free(courier->requests);
    free(courier->finished);
    free(courier->statuses);
    free(courier);
}

int courier_take_tag(Courier *courier) {
    for (int tag = 0; tag < TAG_COUNT; tag++) {
        if (!courier->tag_is_taken[tag]) {
            courier->tag_is_taken[tag] = true;
            return tag;
        }
    }
    fail_machine("there are more than %d exchanges; this is a fault in slabmd", TAG_COUNT);
}

void courier_return_tag(Courier *courier, int tag) {
    courier_drop_links(courier, tag);
    courier->tag_is_taken[tag] = false;
}

void courier_add_link(Courier *courier, int tag, Link link, bool is_outgoing) {
    mpi_take_turn();
    int n = courier->route_count++;
    courier->routes = reallocate(courier->routes, n + 1, sizeof *courier->routes);
    courier->requests = reallocate(courier->requests, n + 1, sizeof(MPI_Request));
    courier->finished = reallocate(courier->finished, n + 1, sizeof *courier->finished);
    courier->statuses = reallocate(courier->statuses, n + 1, sizeof *courier->statuses);
    courier->routes[n] = (Route){link, tag, is_outgoing, 0};
    courier->requests[n] = MPI_REQUEST_NULL;
    if (!is_outgoing)
        expect_message(courier, n);
    mpi_end_turn();
}

/* All that was sent has arrived, so these waits are short. */
void courier_drop_links(Courier *courier, int tag) {
    mpi_take_turn();
    for (int n = courier->route_count - 1; n >= 0; n--) {
        if (courier->routes[n].tag != tag)
            continue;
        if (!courier->routes[n].is_outgoing)
            CHECK(MPI_Cancel(&courier->requests[n]));
        else if (courier->requests[n] != MPI_REQUEST_NULL)
            courier->sending--;
        CHECK(MPI_Wait(&courier->requests[n], MPI_STATUS_IGNORE));
        courier->route_count--;
        courier->routes[n] = courier->routes[courier->route_count];
        courier->requests[n] = courier->requests[courier->route_count];
    }
    mpi_end_turn();
}

void courier_offer_desk(const Courier *courier, ReduceArguments *arguments) {
    arguments->desk = courier->desk;
    arguments->numbers = courier->numbers;
}
