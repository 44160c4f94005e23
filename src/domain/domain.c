#include "domain/domain.h"

#include <stdlib.h>

#include "base/memory.h"
#include "model/site_groups.h"

static int holder_of_leader(const Model *model, const Atom *atom, int ranks) {
    int64_t leader = atom->id + model->kinds[atom->kind].anchor;
    return (int)(((leader + 1) * ranks - 1) / model->atoms); /* the inverse of share_start() */
}

/* Ranks have read the atoms by id, which may have cut a group in two. Each atom joins its leader.
 */
static void make_groups_whole(const Comm *comm, const Model *model, Share *share) {
    int *sent = allocate(comm->size, sizeof *sent), *received = allocate(comm->size, sizeof *received);
    int *next = allocate(comm->size, sizeof *next), count = 0;
    for (int n = 0; n < share->count; n++)
        sent[holder_of_leader(model, &share->atoms[n], comm->size)]++;
    comm_alltoall(comm, sent, sizeof *sent, received);
    for (int rank = 0; rank < comm->size; rank++) {
        next[rank] = rank ? next[rank - 1] + sent[rank - 1] : 0;
        count += received[rank];
    }
    Atom *sorted = allocate(share->count, sizeof *sorted);
    for (int n = 0; n < share->count; n++)
        sorted[next[holder_of_leader(model, &share->atoms[n], comm->size)]++] = share->atoms[n];
    *share = (Share){count, reallocate(share->atoms, count, sizeof(Atom))};

    Requests *requests = requests_create(comm);
    for (int rank = 0, first = 0; rank < comm->size; first += received[rank++]) {
        if (received[rank])
            comm_start_receive(requests, share->atoms + first, received[rank] * sizeof(Atom), rank);
        if (sent[rank])
            comm_start_send(requests, sorted + next[rank] - sent[rank], sent[rank] * sizeof(Atom), rank);
    }
    comm_finish(requests);
    requests_destroy(requests);
    free(sorted);
    free(sent);
    free(received);
    free(next);
}

static double longest_constraint(const Model *model) {
    double longest = 0;
    for (const Kind *kind = model->kinds; kind < model->kinds + model->kind_count; kind++)
        for (int k = 0; k < kind->group.satellites; k++)
            longest = fmax(longest, kind->group.length[k]);
    return longest;
}

static bool has_topology(const Model *model) {
    return model->kind_term_count > 0 || model_has_groups(model);
}

/* A few times what the box fluctuates by, so that a new plan is rare. */
static double box_tolerance_for(const Model *model) {
    double tolerance = fmin(fmax(0.005, 0.6 / sqrt((double)model->atoms)), 0.05);
    return model_is_strained(model) ? tolerance : 0;
}

void domain_init(Domain *domain, const Model *model, Share *share, const KindTraits *kinds, const int grid[3],
                 Reduction *reduction) {
    Device *device = reduction->device;
    const Comm *comm = reduction->transport->comm;
    *domain = (Domain){.comm = comm,
                       .box = model->box,
                       .box_tolerance = box_tolerance_for(model),
                       .total_atoms = model->atoms,
                       .reach.group = 1.001 * longest_constraint(model),
                       .cells.device = device};
    blocks_init(&domain->grid, grid);
    device_set_box(device, &model->box);
    atoms_init(&domain->atoms, device, kinds, comm->size == 1, has_topology(model) ? model->atoms : 0);
    migration_init(&domain->migration, &domain->atoms, &domain->cells, reduction);
    halo_init(&domain->halo, &domain->atoms, &domain->cells, reduction->transport);

    if (comm->size > 1 && model_has_groups(model))
        make_groups_whole(comm, model, share);
    migration_take_in(&domain->migration, share->atoms, share->count);
    free(share->atoms);
    *share = (Share){0};
}

void domain_destroy(Domain *domain) {
    halo_destroy(&domain->halo);
    migration_destroy(&domain->migration);
    blocks_destroy(&domain->grid);
}

Box domain_narrowest_box(const Domain *domain) {
    double factor = 1 - domain->box_tolerance;
    return box_scaled(&domain->box, (double[3]){factor, factor, factor});
}

void domain_plan(Domain *domain, double list_radius, double term_reach) {
    Reach *reach = &domain->reach;
    MigrateNeeds needs = migration_needs(&domain->migration);
    comm_max(domain->comm, &needs.group_radius2, 1); /* the input need not obey its constraints */
    reach->group = fmax(reach->group, 1.001 * sqrt((double)float_of_bits((int32_t)needs.group_radius2)));
    reach->list = list_radius;
    reach->halo = fmax(list_radius, term_reach) + 2 * reach->group;

    domain->narrowest = domain_narrowest_box(domain);
    domain->block = block_of(&domain->grid, domain->comm->rank);
    atoms_fit(&domain->atoms, greater((int)needs.home, halo_atoms_needed(&domain->halo)));
    cells_plan(&domain->cells, &domain->narrowest, domain->total_atoms, domain->comm->size, &domain->block,
               *reach);
    migration_plan(&domain->migration, &domain->grid, reach->group);
    halo_plan(&domain->halo, &domain->grid, halo_shape(&domain->narrowest, reach->halo));
}

bool domain_halo_wraps(const Domain *domain) {
    for (int axis = 0; axis < 3; axis++) {
        int64_t both_halos = box_units(&domain->narrowest, axis, 2.01 * domain->reach.halo);
        if (domain->grid.count[axis] > 1 && domain->block.last[axis] + both_halos >= EDGE_UNITS)
            return true;
    }
    return false;
}
