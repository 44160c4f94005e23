#include "app/bench/links.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "comm/pattern.h"
#include "domain/blocks.h"

enum { LONG_ON_CPU = 1 << 20, LONG_ON_GPU = 4 << 20 }; /* bytes */

/* The fastest of the samples counts, since whatever else runs can only add time. Where the devices wait for
 * each other, a sample is a graph of several round trips. */
enum { SHORT_SAMPLES = 30, LONG_SAMPLES = 6, SHORT_TRIPS_IN_GRAPH = 16, LONG_TRIPS_IN_GRAPH = 2 };

/* What the ranks add up about a link: nanoseconds for a round trip with no long message, and with one from
 * the lower rank or from the higher. */
enum { SHORT_TRIP, LONG_UP, LONG_DOWN, IS_WRONG, FINDINGS };

typedef struct {
    const Comm *comm;
    const Transport *transport;
    Device device;
    PatternExchange short_ones[2], long_ones[2]; /* from the lower rank of a link, and from the higher */
    int long_items;
} Tester;

/* The answer tells the lower rank that it may send again. */
static void queue_round_trips(PatternExchange *up, PatternExchange *down, int trips) {
    for (int trip = 0; trip < trips; trip++) {
        pattern_round(up);
        pattern_round(down);
    }
}

static int64_t time_round_trip(Tester *tester, PatternExchange *up, PatternExchange *down, int samples,
                               int trips_in_graph) {
    const Backend *backend = tester->device.backend;
    int trips = tester->transport->on_device ? trips_in_graph : 1;
    void *graph = NULL;
    queue_round_trips(up, down, 1); /* this connects the two, and loads the kernels */
    if (tester->transport->on_device) {
        backend->queues->begin_graph();
        queue_round_trips(up, down, trips);
        graph = backend->queues->end_graph();
    }
    backend->wait();
    double least = INFINITY;
    for (int sample = 0; sample < samples; sample++) {
        double began = wall_clock();
        if (graph)
            backend->queues->launch_graph(graph);
        else
            queue_round_trips(up, down, trips);
        backend->wait();
        least = fmin(least, wall_clock() - began);
    }
    if (graph)
        backend->queues->release_graph(graph);
    return (int64_t)ceil(1e9 * least / trips);
}

static bool came_wrong(PatternExchange *pattern, int peer) {
    int32_t *faults = pattern_fetch_faults(pattern);
    bool is_wrong = faults[peer];
    free(faults);
    return is_wrong;
}

/* Collective. Each rank times its link to `peer`, unless that is negative. */
static void time_link(Tester *tester, int peer, int64_t findings[FINDINGS]) {
    PatternExchange *shorts = tester->short_ones, *longs = tester->long_ones;
    int side = peer < tester->comm->rank, *items = allocate(tester->comm->size, sizeof *items);
    for (int n = 0; n < 4; n++) {
        if (peer >= 0)
            items[peer] = n % 2 != side ? 0 : n < 2 ? 1 : tester->long_items;
        pattern_plan(n < 2 ? &shorts[n] : &longs[n - 2], items);
    }
    free(items);
    comm_barrier(tester->comm);
    if (peer < 0)
        return;
    int64_t times[IS_WRONG];
    times[SHORT_TRIP] = time_round_trip(tester, &shorts[0], &shorts[1], SHORT_SAMPLES, SHORT_TRIPS_IN_GRAPH);
    times[LONG_UP] = time_round_trip(tester, &longs[0], &shorts[1], LONG_SAMPLES, LONG_TRIPS_IN_GRAPH);
    times[LONG_DOWN] = time_round_trip(tester, &shorts[0], &longs[1], LONG_SAMPLES, LONG_TRIPS_IN_GRAPH);
    if (device_read_control(&tester->device)->status.silent_rank)
        fail_machine("rank %d has sent nothing to rank %d for %g s; their link has failed", peer,
                     tester->comm->rank, tester->transport->timeout);
    if (side == 0)
        memcpy(findings, times, sizeof times);
    findings[IS_WRONG] = came_wrong(&shorts[!side], peer) || came_wrong(&longs[!side], peer);
}

/* Takes out of `waiting` as many links as can be timed at once: no two of them share a rank, or a node's way
 * to the network. Returns how many, and sets `own` to this rank's, or to -1. */
static int take_turn(const Comm *comm, const Links *links, bool *waiting, int *own) {
    bool *rank_is_busy = allocate(comm->size, sizeof(bool)),
         *node_is_busy = allocate(comm->size, sizeof(bool));
    int taken = 0;
    *own = -1;
    for (int n = 0; n < links->count; n++) {
        int low = links->links[n].ranks[0], high = links->links[n].ranks[1];
        bool *nodes[] = {&node_is_busy[comm->node_of[low]], &node_is_busy[comm->node_of[high]]};
        bool crosses = nodes[0] != nodes[1];
        if (!waiting[n] || rank_is_busy[low] || rank_is_busy[high] || (crosses && (*nodes[0] || *nodes[1])))
            continue;
        waiting[n] = false;
        rank_is_busy[low] = rank_is_busy[high] = true;
        *nodes[0] |= crosses;
        *nodes[1] |= crosses;
        *own = low == comm->rank || high == comm->rank ? n : *own;
        taken++;
    }
    free(rank_is_busy);
    free(node_is_busy);
    return taken;
}

/* A link that has been timed before keeps its better times. */
static void note_findings(TimedLink *link, const int64_t findings[FINDINGS]) {
    double latency = 0.5e-9 * (double)findings[SHORT_TRIP];
    link->latency = fmin(link->latency, latency);
    for (int from = 0; from < 2; from++) {
        double trip = 1e-9 * (double)findings[LONG_UP + from];
        link->long_time[from] = fmin(link->long_time[from], fmax(trip - latency, trip / 2));
    }
    link->is_wrong |= findings[IS_WRONG] > 0;
}

static void time_links(Tester *tester, Links *links, bool only_slow) {
    const Comm *comm = tester->comm;
    bool *waiting = allocate(links->count, sizeof *waiting);
    int64_t(*findings)[FINDINGS] = allocate(links->count, sizeof *findings);
    for (int n = 0; n < links->count; n++)
        waiting[n] = !only_slow || links->links[n].is_slow;
    for (int own = -1; take_turn(comm, links, waiting, &own);) {
        const int *pair = own < 0 ? NULL : links->links[own].ranks;
        time_link(tester, pair ? pair[0] + pair[1] - comm->rank : -1, pair ? findings[own] : NULL);
    }
    comm_sum(comm, *findings, links->count * FINDINGS);
    for (int n = 0; n < links->count; n++)
        if (findings[n][SHORT_TRIP])
            note_findings(&links->links[n], findings[n]);
    free(findings);
    free(waiting);
}

static void list_links(Links *links, const Transport *transport) {
    const Comm *comm = transport->comm;
    BlockGrid grid;
    blocks_init(&grid, links->grid);
    links->links = allocate(13 * (size_t)comm->size, sizeof *links->links); /* half of 26 neighbours each */
    int64_t *by_ipc = allocate(13 * (size_t)comm->size, sizeof *by_ipc);
    for (int low = 0; low < comm->size; low++) {
        for (int high = low + 1; high < comm->size; high++) {
            if (!blocks_touch(&grid, low, high))
                continue;
            by_ipc[links->count] = low == comm->rank && reaches_by_ipc(transport, high);
            links->links[links->count++] = (TimedLink){
                .ranks = {low, high},
                .kind = comm->node_of[low] == comm->node_of[high] ? LINK_WITHIN_NODE : LINK_BETWEEN_NODES,
                .latency = INFINITY,
                .long_time = {INFINITY, INFINITY}};
        }
    }
    comm_max(comm, by_ipc, links->count);
    for (int n = 0; n < links->count; n++)
        if (by_ipc[n])
            links->links[n].kind = LINK_IPC;
    free(by_ipc);
    blocks_destroy(&grid);
}

void links_measure(Links *links, const Machine *machine, const int grid[3]) {
    const Comm *comm = machine->comm;
    const Backend *backend = machine->operations;
    *links = (Links){.grid = {grid[0], grid[1], grid[2]},
                     .long_bytes = backend->queues ? LONG_ON_GPU : LONG_ON_CPU,
                     .is_shared = machine->oversubscribed || machine->courier_lacks_core ||
                                  machine->ranks_per_device > 1,
                     .seats = allocate(comm->size, sizeof(Seat))};
    if (!grid[0])
        blocks_nearest_cube(comm->size, 3, links->grid);
    comm_allgather(comm, &machine->seat, sizeof(Seat), links->seats);
    list_links(links, &machine->messages);

    Tester *tester = allocate(1, sizeof *tester);
    *tester = (Tester){
        .comm = comm, .transport = &machine->messages, .long_items = (int)(links->long_bytes / sizeof(Quad))};
    device_init(&tester->device, backend, false);
    timers_overlap(&tester->device.timers, backend->queues); /* so that no phase is stamped */
    for (int side = 0; side < 2; side++) {
        pattern_init(&tester->short_ones[side], &tester->device, tester->transport);
        pattern_init(&tester->long_ones[side], &tester->device, tester->transport);
    }
    time_links(tester, links, false);
    if (links_find_slow(links)) { /* perhaps by chance */
        time_links(tester, links, true);
        links_find_slow(links);
    }
    for (int side = 0; side < 2; side++) {
        pattern_destroy(&tester->short_ones[side]);
        pattern_destroy(&tester->long_ones[side]);
    }
    device_destroy(&tester->device);
    free(tester);
}

void links_destroy(Links *links) {
    free(links->seats);
    free(links->links);
}
