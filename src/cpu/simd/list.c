/* Builds the pair list of list.h. Atoms that follow each other in a column are taken 16 at a time, as a
 * cluster, in two stages:
 *
 *   1. The atoms near the cluster's bounding box are copied side by side. These are its candidates.
 *   2. Each atom of the cluster tests all candidates, a vector at a time, and keeps those within the radius.
 *
 * The first stage does the irregular work once for 16 atoms. The second is a plain loop, whose length the
 * processor soon learns. A pass sets one zone's clusters against one zone's candidates: home with home, home
 * with halo, and on a grid of blocks halo with halo too. */
#include "cpu/simd/list.h"

#include <stdlib.h>

#include "base/memory.h"
#include "cpu/simd/candidates.h"
#include "cpu/simd/twin_search.h"

/* Atom i's partners among some of the candidates from `first` on. Unless `choosy`, all that are near enough
 * are partners. */
INLINE uint32_t partner_lanes(const ForceView *view, const Search *search, bool choosy, const Seeker *seeker,
                              int first, uint32_t lanes) {
    lanes &= near_lanes(view, search, seeker, first);
    if (!choosy)
        return lanes;
    if (seeker->outside)
        lanes &= own_lanes(search, seeker, first);
    uint32_t doubtful = lanes & doubtful_lanes(search, seeker, first);
    if (__builtin_expect(doubtful != 0, 0))
        lanes ^= unwanted_lanes(view, seeker->i, search->offsets + first, doubtful);
    return lanes;
}

/* Writes the seeker's partners among the first `count` candidates, and returns their number. */
INLINE int find_partners(const ForceView *view, const Search *search, bool choosy, Seeker seeker, int count,
                         uint32_t *partners) {
    uint32_t *next = partners;
    int n = 0;
    for (; n < count - LANES; n += LANES) {
        __builtin_prefetch(next + PREFETCH_AHEAD, 1);
        next += store_lanes(next, candidate_offsets(search, n),
                            partner_lanes(view, search, choosy, &seeker, n, EVERY_LANE));
    }
    next += store_lanes(next, candidate_offsets(search, n),
                        partner_lanes(view, search, choosy, &seeker, n, first_lanes(count - n)));
    return (int)(next - partners);
}

static void make_room(Bundles *bundles, size_t more) {
    size_t wanted = bundles->count + more;
    if (wanted <= bundles->capacity)
        return;
    bundles->capacity = wanted + wanted / 4;
    bundles->heads = reallocate(bundles->heads, bundles->capacity, sizeof(Head));
    bundles->partners = reallocate(bundles->partners, bundles->capacity, sizeof(Words));
}

enum { HEADS_AT_ONCE = 4 }; /* written whether needed or not, which spares short rows a branch */

INLINE void list_bundles(const ForceView *view, Search *search, Bundles *out, Pass pass, Cluster *cluster,
                         const Columns *near) {
    for (int n = 0; n < CLUSTER; n++)
        cluster->order[n] = cluster->first + n;
    int count = find_candidates(view, search, pass, cluster, near);
    bool choosy = view->field.has_exclusions || pass.own == ZONE_HALO || doubts_all(view, pass);
    for (int i = cluster->first; count > 0 && i < cluster->first + cluster->count;
         i++, count -= is_within(pass)) {
        make_room(out, count / LANES + HEADS_AT_ONCE + 1);
        uint32_t *partners = out->partners + out->count * LANES;
        int found = choosy
                        ? find_partners(view, search, true, seeker_of(view, search, pass, i), count, partners)
                        : find_partners(view, search, false, (Seeker){i, view->atoms.reference[i], 0, 0},
                                        count, partners);
        *(LooseWords *)(partners + found) = padding_for(view);
        note_pairs(search, i, i + 1, found);
        Head *head = out->heads + out->count;
        out->count += (found + LANES - 1) / LANES;
        do {
            UNROLL
            for (int n = 0; n < HEADS_AT_ONCE; n++, found -= LANES)
                *head++ = (Head){i * sizeof(Position), found};
        } while (found > 0);
    }
}

/* The copies tell the compiler that no store reaches the constants. */
INLINE void search_pass_in(const ForceView *shared, const Search *parts, PairList *list, Pass pass,
                           bool tilted) {
    const ForceView view = *shared;
    Search search = *parts;
    search.tilted = tilted;
    const CellGrid *cells = &view.cells;
    int columns = cells->kept_y.count * cells->kept_z.count;
    size_t capacity = (size_t)columns + LANES;
    int *memory = allocate(5 * capacity, sizeof *memory);
    Columns near = {0,
                    memory,
                    {(uint32_t *)memory + capacity, (uint32_t *)memory + 2 * capacity},
                    memory + 3 * capacity,
                    memory + 4 * capacity};
    for (int column = 0; column < columns; column++) {
        const int *start = cells->start[pass.own] + column * cells->count[0];
        int first = zone_start(&view, pass.own) + start[0], end = first + start[cells->count[0]] - start[0];
        if (first == end)
            continue;
        int y = (cells->kept_y.first + column % cells->kept_y.count) % cells->count[1];
        int z = (cells->kept_z.first + column / cells->kept_y.count) % cells->count[2];
        find_columns(shared, pass.other, is_within(pass), y, z, &near);
        for (; near.count && first < end; first += CLUSTER) {
            Cluster cluster = {.first = first, .count = lesser(CLUSTER, end - first)};
            if (view.field.pairs.has_plain_coulomb)
                list_twins(&view, &search, &list->twins[pass.other], pass, &cluster, &near);
            else
                list_bundles(&view, &search, &list->bundles[pass.other], pass, &cluster, &near);
        }
    }
    free(memory);
}

static void search_pass(const ForceView *view, const Search *search, PairList *list, Pass pass) {
    if (view->is_tilted)
        search_pass_in(view, search, list, pass, true);
    else
        search_pass_in(view, search, list, pass, false);
}

static Search open_search(const PairList *list, const ForceView *view) {
    Search search = {.offsets = list->scratch + 8 * list->stride,
                     .outside = list->scratch + 9 * list->stride,
                     .pairs_change = (int32_t *)list->scratch + 10 * list->stride,
                     .skips = list->scratch + 11 * list->stride};
    for (int n = 0; n < 4; n++) {
        search.references[n] = list->scratch + n * list->stride;
        search.candidates[n] = list->scratch + (4 + n) * list->stride;
    }
    const Position *reference = view->atoms.reference;
    size_t atoms = atom_count(&view->state);
    INDEPENDENT
    for (size_t i = 0; i < atoms; i++) {
        UNROLL
        for (int axis = 0; axis < 3; axis++)
            search.references[axis][i] = reference[i].at[axis];
        search.references[3][i] = (uint32_t)reference[i].tag;
    }
    memset(search.outside, 0, home_count(&view->state) * sizeof *search.outside);
    for (size_t i = home_count(&view->state); i < atoms; i++)
        search.outside[i] = view->atoms.home[i].tag;
    memset(search.pairs_change, 0, (atoms + 1) * sizeof *search.pairs_change);
    return search;
}

void PER_ISA(build_list)(PairList *list, const ForceView *view) {
    Search search = open_search(list, view);
    for (Zone zone = ZONE_HOME; zone < ZONE_COUNT; zone++) {
        Bundles *bundles = &list->bundles[zone];
        bundles->count = list->twins[zone].count = 0;
        if (zone == ZONE_HOME || view->state.control->atoms.halo)
            search_pass(view, &search, list, (Pass){ZONE_HOME, zone});
        if (zone == ZONE_HALO && has_halo_halo_pairs(view))
            search_pass(view, &search, list, (Pass){ZONE_HALO, ZONE_HALO});
        make_room(bundles, BUNDLES_AHEAD);
        memset(bundles->heads + bundles->count, 0, BUNDLES_AHEAD * sizeof(Head));
        memset(bundles->partners + bundles->count * LANES, 0, BUNDLES_AHEAD * sizeof(Words));
    }
    int most = 0;
    for (int i = 0, pairs = 0, atoms = atom_count(&view->state); i < atoms; i++) {
        pairs += search.pairs_change[i];
        most = greater(most, pairs);
    }
    list->most_pairs = most;
}
