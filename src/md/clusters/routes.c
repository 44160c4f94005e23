#include "md/clusters/routes.h"

#include <stdlib.h>

#include "base/memory.h"
#include "domain/blocks.h"

enum { SPARE_PARCELS = 256 };

void routes_init(Routes *routes, const Pieces *pieces, Domain *domain) {
    Device *device = domain->atoms.device;
    const Transport *transport = domain->migration.reduction->transport;
    *routes = (Routes){.device = device,
                       .domain = domain,
                       .post = {.rank = domain->comm->rank,
                                .lowest_id = pieces->lowest_id,
                                .highest_id = pieces->highest_id}};
    routes->post.work.patterns = device_upload(device, pieces->patterns, pieces->pattern_bytes, 1);
    exchange_init(&routes->to_solvers, device, transport, "constrained atoms", sizeof(PieceAtom));
    exchange_init(&routes->to_owners, device, transport, "solved atoms", sizeof(PieceAtom));
}

void routes_destroy(Routes *routes) {
    exchange_destroy(&routes->to_solvers);
    exchange_destroy(&routes->to_owners);
}

static size_t id_range(const Pieces *pieces) {
    return (size_t)pieces->highest_id - pieces->lowest_id + 1;
}

/* By id, from the lowest. To be freed. */
static bool *find_home_atoms(const Routes *routes, const Pieces *pieces) {
    int home = device_read_control(routes->device)->atoms.home;
    Position *references =
        device_fetch(routes->device, routes->domain->atoms.arrays.reference, home, sizeof *references);
    bool *is_home = allocate(id_range(pieces), sizeof *is_home);
    for (const Position *at = references; at < references + home; at++)
        if (at->tag >= pieces->lowest_id && at->tag <= pieces->highest_id)
            is_home[at->tag - pieces->lowest_id] = true;
    free(references);
    return is_home;
}

static int bytes_of(const Pattern *pattern) {
    return pattern->bytes + (int)workspace_bytes(pattern);
}

/* The limits let a block of threads keep its pieces in its shared memory (cuda/pieces.cu). */
static PieceSize size_of(const Pattern *pattern) {
    int bytes = bytes_of(pattern);
    return bytes <= 3 << 10     ? PIECE_TINY
           : bytes <= 12 << 10  ? PIECE_SMALL
           : bytes <= 200 << 10 ? PIECE_LARGE
                                : PIECE_HUGE;
}

/* A rank numbers its slots in the order of the pieces, and its tasks by size. */
static void plan_tasks(Routes *routes, const Pieces *pieces, const int64_t *solver) {
    Device *device = routes->device;
    PieceArguments *work = &routes->post.work;
    Task *tasks = allocate(pieces->count, sizeof *tasks);
    int32_t *ids = allocate(pieces->slots, sizeof *ids);
    int count = 0;
    size_t workspace = 0;
    for (PieceSize size = 0; size < PIECE_SIZES; size++) {
        routes->slot_count = work->most_bytes[size] = 0;
        for (int n = 0; n < pieces->count; n++) {
            const Piece *piece = &pieces->list[n];
            const Pattern *pattern = pattern_of(pieces, piece);
            if (solver[n] != routes->post.rank)
                continue;
            int first_slot = routes->slot_count;
            routes->slot_count = device_limit((int64_t)first_slot + pattern->atoms);
            if (size_of(pattern) != size)
                continue;
            tasks[count++] = (Task){first_slot, (uint32_t)piece->pattern_at, workspace};
            memcpy(ids + first_slot, pieces->ids + piece->first_slot, pattern->atoms * sizeof *ids);
            workspace += workspace_bytes(pattern);
            work->most_bytes[size] = greater(work->most_bytes[size], bytes_of(pattern));
        }
        work->size_start[size + 1] = count;
    }
    work->tasks = device_replace(device, work->tasks, tasks, count, sizeof *tasks);
    work->ids = device_replace(device, work->ids, ids, routes->slot_count, sizeof *ids);
    work->slots = device_reserve(device, &routes->slots, routes->slot_count * sizeof(PieceAtom));
    work->workspace = device_reserve(device, &routes->workspace, workspace);
    free(tasks);
    free(ids);
}

/* Also counts what this rank has for each other one. */
static void upload_routes(Routes *routes, const Pieces *pieces, const int64_t *solver, const bool *is_home,
                          int *wanted) {
    RouteArguments *post = &routes->post;
    size_t range = id_range(pieces);
    int32_t *start = allocate(range + 2, sizeof *start);
    int32_t *next_slot = allocate(routes->domain->comm->size, sizeof *next_slot);
    Route *list = allocate(device_limit((int64_t)pieces->slots), sizeof *list);
    for (size_t slot = 0; slot < pieces->slots; slot++)
        start[pieces->ids[slot] - pieces->lowest_id + 2]++;
    for (size_t n = 0; n < range; n++)
        start[n + 2] += start[n + 1];
    for (int n = 0; n < pieces->count; n++) {
        const Pattern *pattern = pattern_of(pieces, &pieces->list[n]);
        int rank = (int)solver[n];
        for (int atom = 0; atom < pattern->atoms; atom++) {
            int place = pieces->ids[pieces->list[n].first_slot + atom] - pieces->lowest_id;
            list[start[place + 1]++] = (Route){rank, next_slot[rank]++, atom < pattern->core};
            wanted[rank] += is_home[place] && rank != post->rank;
        }
    }
    post->route_start = device_replace(routes->device, post->route_start, start, range + 1, sizeof *start);
    post->routes = device_replace(routes->device, post->routes, list, pieces->slots, sizeof *list);
    free(start);
    free(next_slot);
    free(list);
}

/* A neighbour that has once needed room keeps some, since its molecules will cross the face again. */
static void plan_messages(Routes *routes, int *wanted) {
    const Domain *domain = routes->domain;
    RouteArguments *post = &routes->post;
    for (int rank = 0; rank < domain->comm->size; rank++) {
        int64_t now = routes->to_solvers.out.capacity[rank],
                ample = 2 * (int64_t)wanted[rank] + SPARE_PARCELS;
        bool is_peer = wanted[rank] || (now && blocks_touch(&domain->grid, post->rank, rank));
        bool suits = 3 * now >= 2 * ample && now <= 4 * ample;
        wanted[rank] = !is_peer ? 0 : device_limit(suits ? now : ample);
    }
    exchange_plan(&routes->to_solvers, wanted);
    exchange_plan(&routes->to_owners, routes->to_solvers.in.capacity);
    post->out = routes->to_solvers.out.mailboxes;
    post->in = routes->to_solvers.in.mailboxes;
    post->back = routes->to_owners.out.mailboxes;
    post->solved = routes->to_owners.in.mailboxes;
    post->back.counts = post->in.counts;
    post->parcels = device_reserve(routes->device, &routes->parcels, post->out.threads * sizeof(Parcel));
    post->slot_of = device_reserve(routes->device, &routes->slot_of, post->in.threads * sizeof(int32_t));
}

void routes_plan(Routes *routes, const Pieces *pieces) {
    const Comm *comm = routes->domain->comm;
    if (comm->size == 1 && routes->post.work.tasks)
        return;
    int64_t *solver = allocate(pieces->count, sizeof *solver);
    if (comm->size > 1) {
        bool *is_home = find_home_atoms(routes, pieces);
        int *wanted = allocate(comm->size, sizeof *wanted);
        for (int n = 0; n < pieces->count; n++)
            solver[n] = is_home[pieces->ids[pieces->list[n].first_slot] - pieces->lowest_id] ? comm->rank : 0;
        comm_max(comm, solver, pieces->count);
        upload_routes(routes, pieces, solver, is_home, wanted);
        plan_messages(routes, wanted);
        free(is_home);
        free(wanted);
    }
    plan_tasks(routes, pieces, solver);
    free(solver);
}
