#include "app/run/check_halo.h"

#include <stdlib.h>

#include "base/memory.h"
#include "physics/random.h"

typedef struct {
    int32_t id, kind;
    uint32_t at[3], home[3];
} Entry;

/* All atoms of this rank, by index. */
typedef struct {
    Entry *entries;
    int home, halo;
} Snapshot;

static Snapshot fetch_rank(Simulation *sim) {
    Device *device = &sim->device;
    const AtomArrays *atoms = &sim->domain.atoms.arrays;
    AtomCounts counts = device_read_control(device)->atoms;
    int count = counts.home + counts.halo;
    Position *high = device_fetch(device, atoms->position, count, sizeof *high);
    Position *low = device_fetch(device, atoms->position_low, count, sizeof *low);
    Position *reference = device_fetch(device, atoms->reference, count, sizeof *reference);
    Position *home = device_fetch(device, atoms->home ? atoms->home : atoms->reference, count, sizeof *home);
    Snapshot snapshot = {allocate(count, sizeof(Entry)), counts.home, counts.halo};
    for (int i = 0; i < count; i++) {
        snapshot.entries[i] = (Entry){.id = reference[i].tag, .kind = low[i].tag};
        memcpy(snapshot.entries[i].at, high[i].at, sizeof high[i].at);
        memcpy(snapshot.entries[i].home, home[i].at, sizeof home[i].at);
    }
    free(high);
    free(low);
    free(reference);
    free(home);
    return snapshot;
}

static int by_id(const void *a, const void *b) {
    int32_t first = ((const Entry *)a)->id, second = ((const Entry *)b)->id;
    return (first > second) - (first < second);
}

/* From this rank's block to a home position, going upward along every axis. In a tilted box, the
 * farthest that it lies beyond any one face. */
static double distance_above_block(const Domain *domain, const uint32_t home[3]) {
    double distance2 = 0;
    for (int axis = 0; axis < 3; axis++) {
        double beyond = (double)(home[axis] - domain->block.low[axis]) - domain->block.last[axis];
        double gap2 = pow(fmax(beyond, 0) * 0x1p-32 * box_width(&domain->narrowest, axis), 2);
        distance2 = box_is_tilted(&domain->box) ? fmax(distance2, gap2) : distance2 + gap2;
    }
    return sqrt(distance2);
}

/* The halo must hold every other rank's atoms that are within its width, as their owners have them. */
static void check_coordinates(const Simulation *sim, Snapshot own, Error *error) {
    const Comm *comm = sim->comm;
    long long step = simulation_step(sim);
    Entry *halo = own.entries + own.home;
    int found = 0;
    qsort(halo, own.halo, sizeof *halo, by_id);
    for (int owner = 0; owner < comm->size; owner++) {
        int count = own.home;
        comm_broadcast(comm, &count, sizeof count, owner);
        Entry *owned = owner == comm->rank ? own.entries : allocate(count, sizeof *owned);
        comm_broadcast(comm, owned, count * sizeof *owned, owner);
        if (owned == own.entries)
            continue;
        for (const Entry *atom = owned; atom < owned + count; atom++) {
            const Entry *copy = bsearch(atom, halo, own.halo, sizeof *halo, by_id);
            bool needed = distance_above_block(&sim->domain, atom->home) < sim->domain.reach.halo;
            found += copy != NULL;
            if (copy ? memcmp(copy, atom, sizeof *atom) != 0 : needed)
                error_set(error, STATUS_UNSOUND, "step %lld: halo check: atom %d of rank %d is %s on rank %d",
                          step, atom->id, owner, copy ? "out of place" : "missing", comm->rank);
        }
        free(owned);
    }
    if (found != own.halo)
        error_set(error, STATUS_UNSOUND,
                  "step %lld: halo check: rank %d imports %d atoms that no other rank owns", step, comm->rank,
                  own.halo - found);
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

static void enter_expected(const Simulation *sim, Snapshot own, Balance balance[STYLE_COUNT]) {
    const Model *model = sim->model;
    for (const Entry *atom = own.entries; atom < own.entries + own.home; atom++) {
        const Kind *kind = &model->kinds[atom->kind];
        int end = kind->exclusions + kind->listed_pairs + kind->terms;
        for (int n = 0; n < end; n++) {
            const KindTerm *term = &model->kind_terms[kind->first + n];
            /* Of a pair's two atoms, that with the lower id brings it. */
            if ((term->style < STYLE_FIRST_ANGLE && term->offset[0] < 0) ||
                !is_listed(&sim->field, kind, term))
                continue;
            int32_t ids[MAX_TERM_ATOMS] = {atom->id};
            for (int k = 1; k < MAX_TERM_ATOMS; k++)
                ids[k] = atom->id + term->offset[k - 1];
            enter(&balance[term->style], -1, ids, style_info[term->style].atoms);
        }
    }
}

static void enter_listed(Simulation *sim, Snapshot own, Balance balance[STYLE_COUNT]) {
    Device *device = &sim->device;
    const ListArrays *lists = &sim->forces.lists.view.lists;
    const Entry *entries = own.entries;
    ListCounts counts;
    device_copy(device, &counts, lists->counts, sizeof counts);
    Parameters *rows =
        device_fetch(device, sim->field.tables.parameters, sim->field.parameter_rows, sizeof *rows);
    ListedPair *pairs = device_fetch(device, lists->listed, counts.listed, sizeof *pairs);
    BondedTerm *terms = device_fetch(device, lists->terms, lists->term_start[TERM_CLASSES], sizeof *terms);
    for (const ListedPair *pair = pairs; pair < pairs + counts.listed; pair++) {
        int32_t ids[] = {entries[pair->atom].id, entries[pair->partner].id};
        enter(&balance[rows[pair->row].style], 1, ids, 2);
    }
    for (int which = 0; which < TERM_CLASSES; which++) {
        for (int n = 0; n < counts.terms[which]; n++) {
            const BondedTerm *term = &terms[lists->term_start[which] + n];
            int32_t ids[MAX_TERM_ATOMS];
            for (int k = 0; k < MAX_TERM_ATOMS; k++)
                ids[k] = entries[term->atom[k]].id;
            enter(&balance[rows[term->row].style], 1, ids, term_class_atoms(which));
        }
    }
    free(rows);
    free(pairs);
    free(terms);
}

static void check_terms(Simulation *sim, Snapshot own, Error *error) {
    Balance balance[STYLE_COUNT] = {{0}};
    enter_expected(sim, own, balance);
    enter_listed(sim, own, balance);
    comm_sum(sim->comm, (int64_t *)balance, 2 * STYLE_COUNT);
    for (int style = 0; style < STYLE_COUNT; style++)
        if (balance[style].count || balance[style].hashes)
            error_set(error, STATUS_UNSOUND,
                      "step %lld: halo check: not every %s term is computed exactly once",
                      (long long)simulation_step(sim), style_info[style].name);
}

bool check_halo(Simulation *sim, Error *error) {
    enter_phase(&sim->device, PHASE_MEASURE);
    Snapshot own = fetch_rank(sim);
    if (sim->runner.cursor.age == 0)
        check_terms(sim, own, error);
    check_coordinates(sim, own, error);
    free(own.entries);
    enter_phase(&sim->device, PHASE_OUTPUT);
    return comm_agree(sim->comm, error);
}
