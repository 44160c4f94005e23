/* --check-halo: tests the exchange against the global state, by a route that shares nothing with it. Every
 * rank broadcasts all its atoms on every step, so it is slow. */
#include <stdlib.h>

#include "base/memory.h"
#include "engine/engine.h"
#include "kernels/lists.h"
#include "kernels/measure.h"

typedef struct {
    int32_t id;
    uint32_t at[3], home_z;
} Entry;

static int by_id(const void *a, const void *b) {
    return (((const Entry *)a)->id > ((const Entry *)b)->id) -
           (((const Entry *)a)->id < ((const Entry *)b)->id);
}

/* All atoms of this rank, by index. */
static Entry *fetch_entries(Simulation *sim) {
    const View *view = &sim->device.view;
    int atoms = view->home + view->halo;
    Site *sites = device_fetch(&sim->device, view->site, atoms, sizeof *sites);
    Site *anchors = device_fetch(&sim->device, view->anchor, atoms, sizeof *anchors);
    uint32_t *home_z = device_fetch(&sim->device, view->home_z, view->alone ? 0 : atoms, sizeof *home_z);
    Entry *entries = allocate(atoms, sizeof *entries);
    for (int i = 0; i < atoms; i++)
        entries[i] = (Entry){
            anchors[i].tag, {sites[i].at[0], sites[i].at[1], sites[i].at[2]}, view->alone ? 0 : home_z[i]};
    free(sites);
    free(anchors);
    free(home_z);
    return entries;
}

/* The halo must be exactly the other ranks' atoms within its width of the upper face, as their owners have
 * them. */
static void check_coordinates(Simulation *sim, Entry *entries, Error *error) {
    const View *view = &sim->device.view;
    Entry *halo = entries + view->home;
    int found = 0;
    qsort(halo, view->halo, sizeof *halo, by_id);
    for (int owner = 0; owner < comm_size(); owner++) {
        int count = view->home;
        comm_broadcast(&count, sizeof count, owner);
        bool own = owner == comm_rank();
        Entry *owned = own ? entries : allocate(count, sizeof *owned);
        comm_broadcast(owned, count * sizeof *owned, owner);
        if (own)
            continue;
        for (const Entry *atom = owned; atom < owned + count; atom++) {
            const Entry *copy = bsearch(atom, halo, view->halo, sizeof *halo, by_id);
            bool needed =
                (uint32_t)(atom->home_z - (uint32_t)sim->slabs.faces[comm_rank() + 1]) < sim->halo.width;
            found += copy != NULL;
            if (copy ? memcmp(copy, atom, sizeof *atom) != 0 : needed)
                error_set(error, STATUS_UNSOUND, "step %lld: halo check: atom %d of rank %d is %s on rank %d",
                          (long long)sim->step, atom->id, owner, copy ? "out of place" : "missing",
                          comm_rank());
        }
        free(owned);
    }
    if (found != view->halo)
        error_set(error, STATUS_UNSOUND,
                  "step %lld: halo check: rank %d imports %d atoms that no other rank owns",
                  (long long)sim->step, comm_rank(), view->halo - found);
}

/* Per style: how many terms, and a sum of hashes of their atoms. What is listed counts up, and what the kinds
 * of home atoms call for counts down, so that over all ranks both come to 0 if each term is listed exactly
 * once. */
typedef struct {
    int64_t count, hashes;
} Balance;

static void enter(Balance *balance, int sign, const int32_t *ids, int count) {
    uint64_t hash = 0;
    for (int n = 0; n < count; n++)
        hash = scramble(hash + (uint64_t)ids[n] + 1);
    balance->count += sign;
    balance->hashes += sign * (int64_t)(hash >> 36);
}

static void enter_expected(Simulation *sim, const Entry *entries, Balance balance[STYLE_COUNT]) {
    const Model *model = sim->model;
    Site *fine = device_fetch(&sim->device, sim->device.view.fine, sim->device.view.home, sizeof *fine);
    for (int i = 0; i < sim->device.view.home; i++) {
        const Kind *kind = &model->kinds[fine[i].tag];
        for (int n = sim->tables.has_mesh ? 0 : kind->exclusions;
             n < kind->exclusions + kind->links + kind->terms; n++) {
            const KindTerm *term = &model->kind_terms[kind->first + n];
            int32_t ids[MAX_TERM_ATOMS] = {entries[i].id};
            for (int k = 1; k < MAX_TERM_ATOMS; k++)
                ids[k] = entries[i].id + term->offset[k - 1];
            enter(&balance[term->style], -1, ids, style_info[term->style].atoms);
        }
    }
    free(fine);
}

static void enter_listed(Simulation *sim, const Entry *entries, Balance balance[STYLE_COUNT]) {
    Device *device = &sim->device;
    const View *view = &device->view;
    const ListCounts *counts = &device_read_control(device)->counts;
    int atoms = view->has_links ? view->home + view->halo : 0;
    Parameters *rows = device_fetch(device, view->parameters, sim->tables.parameter_rows, sizeof *rows);
    Range *ranges = device_fetch(device, view->link_range, atoms, sizeof *ranges);
    Link *links = device_fetch(device, view->links, view->has_links ? counts->links : 0, sizeof *links);
    Term *terms = device_fetch(device, view->terms, view->term_start[TERM_CLASSES], sizeof *terms);
    for (int i = 0; i < atoms; i++)
        for (const Link *link = links + ranges[i].first; link < links + ranges[i].first + ranges[i].count;
             link++)
            if (link->partner >= 0)
                enter(&balance[rows[link->row].style], 1,
                      (int32_t[]){entries[i].id, entries[link->partner].id}, 2);
    for (int which = 0; which < TERM_CLASSES; which++) {
        for (int n = 0; n < counts->terms[which]; n++) {
            const Term *term = &terms[view->term_start[which] + n];
            int32_t ids[MAX_TERM_ATOMS];
            for (int k = 0; k < MAX_TERM_ATOMS; k++)
                ids[k] = entries[term->atom[k]].id;
            enter(&balance[rows[term->row].style], 1, ids, term_class_atoms(which));
        }
    }
    free(rows);
    free(ranges);
    free(links);
    free(terms);
}

static void check_terms(Simulation *sim, const Entry *entries, Error *error) {
    Balance balance[STYLE_COUNT] = {{0}};
    enter_expected(sim, entries, balance);
    enter_listed(sim, entries, balance);
    comm_sum((int64_t *)balance, 2 * STYLE_COUNT);
    for (int style = 0; style < STYLE_COUNT; style++)
        if (balance[style].count || balance[style].hashes)
            error_set(error, STATUS_UNSOUND,
                      "step %lld: halo check: not every %s term is computed exactly once",
                      (long long)sim->step, style_info[style].name);
}

bool check_halo(Simulation *sim, bool rebuilt, Error *error) {
    enter_phase(&sim->device, PHASE_MEASURE);
    Entry *entries = fetch_entries(sim);
    if (rebuilt)
        check_terms(sim, entries, error);
    check_coordinates(sim, entries, error);
    free(entries);
    return comm_agree(error);
}
