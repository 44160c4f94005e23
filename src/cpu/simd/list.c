/* Builds the pair list of list.h. Points that follow each other in a column are taken 16 at a time, as a
 * cluster, in two stages:
 *
 *   1. The points near the cluster's bounding box are copied side by side. These are its candidates.
 *   2. Each point of the cluster tests all candidates, a vector at a time, and keeps those within the radius.
 *
 * The first stage does the irregular work once for 16 points. The second is a plain loop, whose length the
 * processor soon learns. A search sets one zone's clusters against one zone's candidates: home with home,
 * home with halo, and on a grid of blocks halo with halo too. */
#include "cpu/simd/list.h"

#include <stdlib.h>

#include "base/memory.h"
#include "cpu/simd/candidates.h"

static void make_room(Bundles *bundles, size_t more) {
    size_t wanted = bundles->count + more;
    if (wanted <= bundles->capacity)
        return;
    bundles->capacity = wanted + wanted / 4;
    bundles->heads = reallocate(bundles->heads, bundles->capacity, sizeof(Head));
    bundles->partners = reallocate(bundles->partners, bundles->capacity, sizeof(Words));
}

enum { HEADS_AT_ONCE = 4 }; /* written whether needed or not, which spares short rows a branch */

/* Gives each point from `first` up to `end` its row. */
INLINE void list_cluster(const ForceView *view, const Metric *box, const Search *search, int first, int end,
                         int candidates, Bundles *out) {
    bool choosy = search->has_exclusions || search->own_zone == ZONE_HALO || doubts_all(view, search);
    /* Padding names different partners, because additions to the same one would wait for each other. */
    Words padding = (Words)(lane_numbers() & (lane_numbers() < search->other.count)) * (uint32_t)sizeof(Quad);
    for (int point = first; candidates > 0 && point < end; point++, candidates -= search->is_within) {
        make_room(out, candidates / LANES + HEADS_AT_ONCE + 1);
        uint32_t *partners = out->partners + out->count * LANES;
        int found = choosy ? find_partners(view, box, search, true, point, candidates, partners)
                           : find_partners(view, box, search, false, point, candidates, partners);
        *(LooseWords *)(partners + found) = padding;
        note_pairs(search, point, point + 1, found);
        Head *head = out->heads + out->count;
        out->count += bundles_for(found);
        do {
            UNROLL
            for (int n = 0; n < HEADS_AT_ONCE; n++, found -= LANES)
                *head++ = (Head){search->own.names[point] & ~(uint32_t)OUTSIDE_BITS, found};
        } while (found > 0);
    }
}

/* The copies tell the compiler that no store reaches the constants. */
INLINE void run_search_in(const ForceView *view, Search search, BoxShape shape, Bundles *out) {
    const Metric box = *box_of(view);
    CellGrid cells = view->cells;
    cells.radius = search.radius;
    search.shape = shape;
    int columns = cells.kept_y.count * cells.kept_z.count;
    size_t capacity = (size_t)columns + LANES;
    int *memory = allocate(5 * capacity, sizeof *memory);
    Columns near = {0,
                    memory,
                    {(uint32_t *)memory + capacity, (uint32_t *)memory + 2 * capacity},
                    memory + 3 * capacity,
                    memory + 4 * capacity};
    for (int column = 0; column < columns; column++) {
        const int *start = search.own.start[search.own_zone] + column * cells.count[0];
        int first = search.own.first[search.own_zone] + start[0],
            end = first + start[cells.count[0]] - start[0];
        if (first == end)
            continue;
        int y = (cells.kept_y.first + column % cells.kept_y.count) % cells.count[1];
        int z = (cells.kept_z.first + column / cells.kept_y.count) % cells.count[2];
        find_columns(&box, &cells, search.other.start[search.other_zone], search.is_within, y, z, &near);
        for (; near.count && first < end; first += CLUSTER) {
            int last = lesser(first + CLUSTER, end);
            list_cluster(view, &box, &search, first, last,
                         find_candidates(&box, &cells, &search, first, last, &near), out);
        }
    }
    free(memory);
}

static void run_search(const ForceView *view, const Search *search, Bundles *out) {
    if (search->shape == BOX_UPRIGHT)
        run_search_in(view, *search, BOX_UPRIGHT, out);
    else if (search->shape == BOX_TILTED)
        run_search_in(view, *search, BOX_TILTED, out);
    else
        run_search_in(view, *search, BOX_NARROW, out);
}

/* Runs the searches for each pair of zones. Between like points, home with halo stands for halo with home. */
static void list_pairing(PairList *list, const ForceView *view, Pairing pairing, Search search) {
    for (Zone own = ZONE_HOME; own < ZONE_COUNT; own++) {
        for (Zone other = pairing == ATOMS_WITH_SOLVENT ? ZONE_HOME : own; other < ZONE_COUNT; other++) {
            Zone zone = own == ZONE_HOME && other == ZONE_HOME ? ZONE_HOME : ZONE_HALO;
            search.own_zone = own;
            search.other_zone = other;
            search.is_within = own == other && pairing != ATOMS_WITH_SOLVENT;
            if (own == ZONE_HALO && other == ZONE_HALO ? has_halo_halo_pairs(view)
                                                       : zone == ZONE_HOME || view->state.control->atoms.halo)
                run_search(view, &search, &list->bundles[zone][pairing]);
        }
    }
}

/* ---- The points ---- */

/* Atoms and molecules share the scratch arrays: there are fewer points in all than atoms. */
static Points points_in(const PairList *list, int place) {
    Points points = {.names = list->scratch + 4 * list->stride + place};
    for (int n = 0; n < 4; n++)
        points.references[n] = list->scratch + n * list->stride + place;
    return points;
}

INLINE void set_point(const Points *points, const AtomArrays *atoms, int point, int i, int name,
                      bool in_halo) {
    Position reference = atoms->reference[i];
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        points->references[axis][point] = reference.at[axis];
    points->references[3][point] = (uint32_t)reference.tag;
    points->names[point] = name * (uint32_t)sizeof(Quad) | (in_halo ? atoms->home[i].tag : 0);
}

static Points all_atoms(const PairList *list, const ForceView *view) {
    const AtomArrays atoms = view->atoms;
    const int home = home_count(&view->state), count = atom_count(&view->state);
    Points points = points_in(list, 0);
    INDEPENDENT
    for (int i = 0; i < home; i++)
        set_point(&points, &atoms, i, i, i, false);
    for (int i = home; i < count; i++)
        set_point(&points, &atoms, i, i, i, true);
    memcpy(points.start, view->cells.start, sizeof points.start);
    points.first[ZONE_HALO] = home;
    points.count = count;
    return points;
}

/* Splits the atoms of each cell into the solvent's first sites and those that are no part of it. Returns the
 * memory of the cells' starts, to be freed. */
static int *split_atoms(const PairList *list, const ForceView *view, Points *atoms, Points *molecules) {
    const Solvent *solvent = &list->solvent;
    int cells = view->cells.total, molecule_count = solvent->end[ZONE_HALO], i = 0;
    int *starts = allocate(4 * ((size_t)cells + 1), sizeof *starts);
    *molecules = points_in(list, 0);
    *atoms = points_in(list, molecule_count);
    molecules->sites = (const int32_t(*)[SITES])solvent->atoms;
    for (Zone zone = ZONE_HOME; zone < ZONE_COUNT; zone++) {
        Points *both[2] = {atoms, molecules};
        for (int k = 0; k < 2; k++) {
            both[k]->start[zone] = starts + (2 * zone + k) * ((size_t)cells + 1);
            both[k]->first[zone] = both[k]->count;
        }
        if (zone == ZONE_HALO && !view->state.control->atoms.halo)
            break;
        for (int cell = 1, base = i; cell <= cells; cell++) {
            for (; i < base + view->cells.start[zone][cell]; i++) {
                int next = molecules->count;
                if (!solvent->holds[i])
                    set_point(atoms, &view->atoms, atoms->count++, i, i, zone == ZONE_HALO);
                else if (next < molecule_count && solvent->atoms[next][0] == i)
                    set_point(molecules, &view->atoms, molecules->count++, i, next, zone == ZONE_HALO);
            }
            for (int k = 0; k < 2; k++)
                both[k]->start[zone][cell] = both[k]->count - both[k]->first[zone];
        }
    }
    return starts;
}

/* ---- All three lists ---- */

static Search search_among(const PairList *list, const ForceView *view, const Points *own,
                           const Points *other, float radius) {
    Neighbourhood around = neighbourhood_of(box_of(view), radius);
    Search search = {.own = *own,
                     .other = *other,
                     .has_exclusions = view->field.has_exclusions && !own->sites,
                     .radius = around.radius,
                     .shape = around.shape,
                     .names = list->scratch + 9 * list->stride};
    for (int n = 0; n < 4; n++)
        search.candidates[n] = list->scratch + (5 + n) * list->stride;
    return search;
}

static void list_atoms(PairList *list, const ForceView *view, const Points *atoms) {
    Search search = search_among(list, view, atoms, atoms, view->cells.radius);
    search.pairs_change = (int32_t *)list->scratch + 10 * list->stride;
    memset(search.pairs_change, 0, (atoms->count + 1) * sizeof *search.pairs_change);
    list_pairing(list, view, ATOMS_WITH_ATOMS, search);
    int most = 0;
    for (int point = 0, pairs = 0; point < atoms->count; point++) {
        pairs += search.pairs_change[point];
        most = greater(most, pairs);
    }
    list->most_pairs = most;
}

/* Hydrogen bonds are strong, so a rough bound on a site's pairs would send many of them the slow way. */
static int most_pairs_of_a_site(const PairList *list) {
    int32_t *pairs = (int32_t *)list->scratch, molecules = list->solvent.end[ZONE_HALO], most = 0;
    memset(pairs, 0, molecules * sizeof *pairs);
    for (int n = 0; n < 2 * ZONE_COUNT; n++) {
        const Bundles rows = list->bundles[n / 2][n % 2 ? SOLVENT_WITH_SOLVENT : ATOMS_WITH_SOLVENT];
        for (size_t first = 0; first < rows.count; first += bundles_for(rows.heads[first].partners)) {
            const Head head = rows.heads[first];
            for (int k = 0; k < head.partners; k++)
                pairs[number_at(rows.partners[first * LANES + k])] += n % 2 ? SITES : 1;
            if (n % 2)
                pairs[number_at(head.own)] += SITES * head.partners;
        }
    }
    for (int molecule = 0; molecule < molecules; molecule++)
        most = greater(most, pairs[molecule]);
    return most;
}

/* Any two sites that are within their cutoff and the skin must have their molecules listed. */
static void list_solvent(PairList *list, const ForceView *view, const Points *atoms, const Points *molecules,
                         float bond) {
    const PairModel *model = &view->field.pairs;
    const float reach[2] = {0.0f, bond + distance_rounding(box_of(view), bond)}, radius = view->cells.radius;
    float skin = radius - sqrtf(model->cutoff2), of_atoms = 0.0f;
    for (int point = 0; point < atoms->count; point++) {
        int32_t tag = species_of(&view->atoms, number_at(atoms->names[point]));
        of_atoms = fmaxf(of_atoms, range_of_atom(&list->solvent, model, tag, reach));
    }
    list_pairing(list, view, ATOMS_WITH_SOLVENT, search_among(list, view, atoms, molecules, of_atoms + skin));
    list_pairing(list, view, SOLVENT_WITH_SOLVENT,
                 search_among(list, view, molecules, molecules,
                              range_of_molecule(&list->solvent, model, reach) + skin));
    list->solvent.most_pairs = most_pairs_of_a_site(list);
}

void PER_ISA(build_list)(PairList *list, const ForceView *view) {
    for (int n = 0; n < ZONE_COUNT * PAIRINGS; n++)
        list->bundles[n / PAIRINGS][n % PAIRINGS].count = 0;
    float bond = PER_ISA(find_solvent)(&list->solvent, view);
    if (!list->solvent.end[ZONE_HALO]) {
        Points atoms = all_atoms(list, view);
        list_atoms(list, view, &atoms);
        return;
    }
    Points atoms, molecules;
    int *starts = split_atoms(list, view, &atoms, &molecules);
    list_atoms(list, view, &atoms);
    list_solvent(list, view, &atoms, &molecules, bond);
    free(starts);
}
