/* A rebuild: migrate, sort, choose the halo, and list pairs, terms and groups. If a list does not fit, or the
 * halo misses an atom of some term, all ranks make room and do it all again; that is simple, and soon stops
 * happening. */
#include <stdlib.h>

#include "base/memory.h"
#include "engine/engine.h"

static const double TOLERATED_IMBALANCE = 1.03;

int64_t coarse_height(const Simulation *sim, double length) {
    return (int64_t)fmin(ceil(length / sim->model->box.edges[2] * 0x1p32) + 2, 0x1p32);
}

int64_t stray_margin(const Simulation *sim) {
    return sim->lists.group_height + coarse_height(sim, 0.501 * sim->lists.skin);
}

static void *renew(Device *device, const void *old, size_t count, size_t size) {
    device_release(device, old);
    return device_allocate(device, count, size);
}

static int with_slack(const View *view, int64_t count) {
    int64_t room = view->alone ? count : count + count / 8 + 64;
    if (room > INT32_MAX / 8)
        fail_machine("a list of %lld entries is too long for one rank; use more ranks", (long long)count);
    return (int)room;
}

/* The atoms must be in records, since what the arrays hold is lost if they grow. */
static void make_room_for_atoms(Simulation *sim, int home) {
    Device *device = &sim->device;
    View *view = &device->view;
    const Tables *tables = &sim->tables;
    int wanted = greater(home, sim->lists.atoms_wanted);
    if (view->site && wanted <= view->capacity)
        return;
    size_t count = view->capacity = with_slack(view, wanted);
    view->site = renew(device, view->site, count, sizeof *view->site);
    view->fine = renew(device, view->fine, count, sizeof *view->fine);
    view->anchor = renew(device, view->anchor, count, sizeof *view->anchor);
    view->motion = renew(device, view->motion, count, sizeof *view->motion);
    view->force = renew(device, view->force, 3 * count, sizeof *view->force);
    view->ticket = renew(device, view->ticket, count, sizeof *view->ticket);
    if (!view->alone)
        view->home_z = renew(device, view->home_z, count, sizeof *view->home_z);
    if (view->has_links)
        view->link_range = renew(device, view->link_range, count, sizeof *view->link_range);
    if (tables->groups) {
        view->group_capacity = (int)(tables->groups < view->capacity ? tables->groups : view->capacity);
        view->groups = renew(device, view->groups, view->group_capacity, sizeof *view->groups);
    }
    if (view->has_links || tables->groups || tables->any_terms) {
        size_t entries = view->alone ? count : (size_t)exp2(ceil(log2(1.5 * (double)count)));
        view->index_table = renew(device, view->index_table, entries, sizeof *view->index_table);
        view->index_mask = (uint32_t)(entries - 1);
    }
}

/* Gives the lists of links and terms the room that a failed rebuild asked for. */
static void make_room_for_lists(Simulation *sim, const ListCounts *counts) {
    Device *device = &sim->device;
    View *view = &device->view;
    if (counts->links > view->link_capacity) {
        view->link_capacity = with_slack(view, counts->links);
        view->links = renew(device, view->links, view->link_capacity, sizeof *view->links);
    }
    int start[TERM_CLASSES + 1] = {0};
    for (int which = 0; which < TERM_CLASSES; which++) {
        int room = view->term_start[which + 1] - view->term_start[which];
        start[which + 1] =
            start[which] + (counts->terms[which] > room ? with_slack(view, counts->terms[which]) : room);
    }
    if (start[TERM_CLASSES] > view->term_start[TERM_CLASSES]) {
        memcpy(view->term_start, start, sizeof start);
        view->terms = renew(device, view->terms, start[TERM_CLASSES], sizeof *view->terms);
    }
    if (counts->longest_row > sim->lists.longest_row)
        sim->lists.longest_row = counts->longest_row + counts->longest_row / 16 + 4;
}

static void place_arrivals(Simulation *sim, int count) {
    make_room_for_atoms(sim, count);
    place_in_cells(&sim->device, ZONE_HOME, sim->slabs.arrived.data, count, NULL);
}

/* Ranks have read the atoms by id. Before slabs can own them, each must meet its group's leader. */
void take_in_atoms(Simulation *sim, Share *share) {
    Device *device = &sim->device;
    int count = share->count, ranks = comm_size();
    device->view.cells = (CellGrid){.count = {1, 1, 1}, .layers = 1};
    device->view.cells.start[ZONE_HOME] =
        device_reserve(device, &sim->lists.cell_start[ZONE_HOME], 2, sizeof(int));
    device_copy(device, device_reserve(device, &sim->slabs.arrived, count, sizeof(Atom)), share->atoms,
                count * sizeof(Atom));
    free(share->atoms);
    *share = (Share){0};
    place_arrivals(sim, count);
    if (ranks == 1 || !sim->tables.groups)
        return;

    int64_t *edges = allocate(ranks + 1, sizeof *edges);
    for (int rank = 0; rank <= ranks; rank++)
        edges[rank] = share_start(sim->model->atoms, rank, ranks);
    place_arrivals(sim, slabs_migrate(&sim->slabs, KEY_LEADER_ID, edges));
    free(edges);

    /* The input need not obey its constraints. From the first step on, it will. */
    LAUNCH(device, freeze_home_z, device->view.home, 0);
    int64_t height = device_read_control(device)->group_height + (int64_t)2;
    int64_t rigid = coarse_height(sim, 1.001 * sim->tables.longest_constraint);
    sim->lists.group_height = height > rigid ? height : rigid;
    comm_max(&sim->lists.group_height, 1);
}

void queue_lists(Simulation *sim) {
    Device *device = &sim->device;
    const Tables *tables = &sim->tables;
    int atoms = device->view.home + device->view.halo;
    enter_phase(device, PHASE_LISTS);
    if (device->view.has_links || tables->any_terms || tables->groups) {
        device_use_queue(device, TERM_QUEUE);
        LAUNCH(device, list_links, device->view.has_links ? atoms * tables->link_lanes : 0,
               tables->link_lanes);
        LAUNCH(device, list_terms, tables->any_terms ? atoms * tables->term_lanes : 0, tables->term_lanes);
        LAUNCH(device, list_groups, tables->groups ? device->view.home : 0, 0);
    }
    device_use_queue(device, MAIN_QUEUE);
    device->backend->list_pairs(&device->view);
    device_join(device);
}

/* Like queue_lists(), this waits for nothing, so it can be recorded. */
void sort_alone(Simulation *sim) {
    enter_phase(&sim->device, PHASE_MIGRATE);
    sort_in_place(&sim->device, sim->slabs.arrived.data);
}

/* False if there was no room for the halo. */
static bool rebuild_slab(Simulation *sim) {
    Device *device = &sim->device;
    LAUNCH(device, freeze_home_z, device->view.home, 0);
    if (sim->lists.unbalanced)
        slabs_balance(&sim->slabs);
    int count = slabs_migrate(&sim->slabs, KEY_HOME_Z, sim->slabs.faces);
    plan_cells(sim);
    place_arrivals(sim, count);

    enter_phase(device, PHASE_HALO_PLAN);
    if (!halo_import(&sim->halo)) {
        sim->lists.atoms_wanted = count + sim->halo.up.atoms;
        return false;
    }
    device_reserve_pairs(device, sim->lists.longest_row);
    queue_lists(sim);
    return true;
}

static bool try_rebuild(Simulation *sim) {
    Device *device = &sim->device;
    Lists *lists = &sim->lists;
    const Tables *tables = &sim->tables;
    bool had_room = true;
    enter_phase(device, PHASE_MIGRATE);
    LAUNCH(device, open_rebuild, 1, 0);
    if (device->view.alone) {
        plan_cells(sim);
        device_reserve_pairs(device, lists->longest_row);
        sort_alone(sim);
        queue_lists(sim);
    } else {
        had_room = rebuild_slab(sim);
    }

    const ListCounts *counts = &device_read_control(device)->counts;
    enum { FULL, CROWDED, ATOMS, LISTED, TOTALS };
    double fair_share = (double)sim->model->atoms / comm_size();
    int64_t total[TOTALS] = {[FULL] = !had_room || counts->overflowed,
                             [CROWDED] = device->view.home > TOLERATED_IMBALANCE * fair_share + 1,
                             [ATOMS] = device->view.home,
                             [LISTED] = device->view.alone ? tables->links : counts->owned_links};
    int64_t expected = tables->links;
    for (int which = 0; which < TERM_CLASSES; which++) {
        total[LISTED] += counts->terms[which];
        expected += tables->terms[which];
    }
    comm_sum(total, TOTALS);
    lists->unbalanced = sim->options.balance && total[CROWDED];
    if (total[FULL]) {
        make_room_for_lists(sim, counts);
        replay_forget(sim);
        return false;
    }
    if (total[ATOMS] != sim->model->atoms || (total[LISTED] != expected && sim->halo.width >= BOX_HEIGHT))
        fail_machine("step %lld: atoms or terms went missing between ranks; a node or the network is faulty",
                     (long long)sim->step);
    if (total[LISTED] != expected)
        lists->term_reach = 1.2 * fmax(lists->term_reach, device->view.cells.radius);
    return total[LISTED] == expected;
}

void rebuild(Simulation *sim) {
    Device *device = &sim->device;
    while (!try_rebuild(sim))
        continue;
    device->backend->fill(device->view.force, 0, 3 * sizeof(int64_t) * device->view.capacity);
    if (sim->tables.has_mesh)
        mesh_follow_slabs(&sim->mesh, &sim->slabs, stray_margin(sim));
    sim->lists.age = 0;
    device->clock.timings.rebuilds++;
}
