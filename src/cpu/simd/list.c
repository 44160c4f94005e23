/* Builds the pair list of list.h, for a cluster of atoms that follow each other in a column at a time. The
 * atoms near the cluster are first copied side by side. Each of its atoms then tests them all, in a loop
 * whose length the processor soon learns. */
#include "cpu/simd/list.h"

#include <stdlib.h>

#include "base/memory.h"
#include "cpu/simd/columns.h"

enum { CLUSTER = 16 };

/* Parts of the list's scratch memory. */
typedef struct {
    uint32_t *anchors[4];    /* of all atoms, word by word */
    uint32_t *candidates[4]; /* likewise, of those near a cluster */
    uint32_t *offsets;       /* of the candidates */
    int32_t *pairs_change;   /* from each atom to the next, of a bound on the pairs that it is in */
} Search;

INLINE Quads load_words(uint32_t *const words[4], int first) {
    Quads quads;
    UNROLL
    for (int n = 0; n < 4; n++)
        quads.word[n] = *(const LooseWords *)(words[n] + first);
    return quads;
}

INLINE uint32_t first_lanes(int count) {
    return EVERY_LANE >> (LANES - lesser(count, LANES));
}

INLINE void note_pairs(const Search *search, int first, int end, int pairs) {
    search->pairs_change[first] += pairs;
    search->pairs_change[end] -= pairs;
}

/* Adds to the `count` candidates those of the atoms from `first` up to `end` that are near the bounds. */
INLINE int add_candidates(const View *view, const Search *search, const Bounds *bounds, int first, int end,
                          int count) {
    Floats radius2 = all_lanes(view->cells.radius * view->cells.radius);
    note_pairs(search, first, greater(first, end), CLUSTER);
    for (; first < end; first += LANES) {
        Quads atoms = load_words(search->anchors, first);
        Floats gap2 = all_lanes(0.0f);
        UNROLL
        for (int axis = 0; axis < 3; axis++) {
            Floats gap = gap_to(view, bounds, axis, atoms.word[axis], 0.0f);
            gap2 = fused_lanes(gap, gap, gap2);
        }
        uint32_t near = lanes_below(gap2, radius2) & first_lanes(end - first);
        UNROLL
        for (int n = 0; n < 4; n++)
            store_lanes(search->candidates[n] + count, atoms.word[n], near);
        count += store_lanes(search->offsets + count,
                             (Words)(first + lane_numbers()) * (uint32_t)sizeof(Site), near);
    }
    return count;
}

/* Returns their number. The cluster's own atoms come last, in falling order, so that each of them can stop
 * short of itself. */
INLINE int find_candidates(const View *view, const Search *search, Zone zone, Range cluster,
                           const Columns *near) {
    int cells = view->cells.count[0], base = zone == ZONE_HALO ? view->home : 0, count = 0;
    int end = cluster.first + cluster.count;
    Bounds bounds = bounds_of(view->anchor + cluster.first, cluster.count);
    cut_chords(view, &bounds, near);
    for (int n = 0; n < near->count; n++) {
        const int *start = view->cells.start[zone] + near->cell[n];
        int low = near->low[n], high = near->high[n], least = zone == ZONE_HOME && n == 0 ? end : 0;
        if (low < 0 || high > cells) {
            int from = low < 0 ? low + cells : low;
            count = add_candidates(view, search, &bounds, greater(base + start[from], least),
                                   base + start[cells], count);
            high = low < 0 ? high : high - cells;
            low = 0;
        }
        count = add_candidates(view, search, &bounds, greater(base + start[low], least), base + start[high],
                               count);
    }
    if (zone == ZONE_HALO)
        return count;
    note_pairs(search, cluster.first, end, CLUSTER);
    for (int i = end - 1; i > cluster.first; i--, count++) {
        UNROLL
        for (int n = 0; n < 4; n++)
            search->candidates[n][count] = search->anchors[n][i];
        search->offsets[count] = i * sizeof(Site);
    }
    return count;
}

/* The lanes, among `doubtful`, of pairs that are excluded or another rank's. */
INLINE uint32_t unwanted_lanes(const View *view, int i, const uint32_t *offsets, uint32_t doubtful) {
    int kind = view->fine[i].tag;
    uint32_t lanes = 0;
    for (; doubtful; doubtful &= doubtful - 1) {
        int lane = __builtin_ctz(doubtful), j = atom_at(offsets[lane]);
        bool unwanted = !owns_pair(view, i, j) ||
                        (view->has_exclusions && is_excluded(view, kind, &view->digests[kind],
                                                             view->anchor[j].tag - view->anchor[i].tag));
        lanes |= (uint32_t)unwanted << lane;
    }
    return lanes;
}

/* Atom i's partners among the chosen lanes of the candidates from `first` on. Unless `choosy`, all that are
 * near enough are partners; otherwise those whose ids are within `doubt` of its own get a closer look. */
INLINE uint32_t partner_lanes(const View *view, const Search *search, bool choosy, int i, const Site *site,
                              uint32_t doubt, int first, uint32_t lanes) {
    Floats radius2 = all_lanes(view->cells.radius * view->cells.radius), d[3];
    Quads others = load_words(search->candidates, first);
    lanes &= lanes_below(separations(site, others, view->pairs.unit, all_lanes(0.0f), d), radius2);
    uint32_t doubtful = lanes & lanes_at_most(others.word[3] - (site->tag - doubt), (Words){0} + 2 * doubt);
    if (choosy && __builtin_expect(doubtful != 0, 0))
        lanes ^= unwanted_lanes(view, i, search->offsets + first, doubtful);
    return lanes;
}

/* Writes atom i's partners among the first `count` candidates, and returns their number. */
INLINE int find_partners(const View *view, const Search *search, Zone zone, bool choosy, int i, int count,
                         uint32_t *partners) {
    const Site site = view->anchor[i];
    uint32_t doubt = zone == ZONE_HALO ? INT32_MAX : view->digests[view->fine[i].tag].farthest_exclusion;
    uint32_t *next = partners;
    int n = 0;
    for (; n < count - LANES; n += LANES) {
        __builtin_prefetch(next + PREFETCH_AHEAD, 1);
        next += store_lanes(next, *(const LooseWords *)(search->offsets + n),
                            partner_lanes(view, search, choosy, i, &site, doubt, n, EVERY_LANE));
    }
    next += store_lanes(next, *(const LooseWords *)(search->offsets + n),
                        partner_lanes(view, search, choosy, i, &site, doubt, n, first_lanes(count - n)));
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

/* Padding names different atoms, because additions to the same one would wait for each other. */
INLINE Words padding_for(const View *view) {
    return (Words)(lane_numbers() & (lane_numbers() < view->home)) * (uint32_t)sizeof(Site);
}

enum { HEADS_AT_ONCE = 4 }; /* written whether needed or not, which spares short rows a branch */

INLINE void search_cluster(const View *view, const Search *search, PairList *list, Zone zone, Range cluster,
                           const Columns *near) {
    int count = find_candidates(view, search, zone, cluster, near);
    for (int i = cluster.first; count > 0 && i < cluster.first + cluster.count;
         i++, count -= zone == ZONE_HOME) {
        Bundles *out =
            &list->bundles[zone][feels_lj(&view->pairs, view->site[i].tag) ? ATOMS_FULL : ATOMS_CHARGE_ONLY];
        make_room(out, count / LANES + HEADS_AT_ONCE + 1);
        uint32_t *partners = out->partners + out->count * LANES;
        int found = view->has_exclusions || zone == ZONE_HALO
                        ? find_partners(view, search, zone, true, i, count, partners)
                        : find_partners(view, search, zone, false, i, count, partners);
        *(LooseWords *)(partners + found) = padding_for(view);
        note_pairs(search, i, i + 1, found);
        Head *head = out->heads + out->count;
        out->count += (found + LANES - 1) / LANES;
        do {
            UNROLL
            for (int n = 0; n < HEADS_AT_ONCE; n++, found -= LANES)
                *head++ = (Head){i * sizeof(Site), found};
        } while (found > 0);
    }
}

/* The copies tell the compiler that no store reaches the constants. */
static void search_zone(const View *shared, const Search *parts, PairList *list, Zone zone) {
    const View view = *shared;
    const Search search = *parts;
    const CellGrid *cells = &view.cells;
    int columns = cells->count[1] * cells->layers;
    size_t room = (size_t)columns + LANES;
    int *memory = allocate(5 * room, sizeof *memory);
    Columns near = {0,
                    memory,
                    {(uint32_t *)memory + room, (uint32_t *)memory + 2 * room},
                    memory + 3 * room,
                    memory + 4 * room};
    for (int column = 0; column < columns; column++) {
        const int *start = cells->start[ZONE_HOME] + column * cells->count[0];
        int first = start[0], end = start[cells->count[0]];
        if (first == end)
            continue;
        int z = (cells->first_layer + column / cells->count[1]) % cells->count[2];
        find_columns(shared, zone, column % cells->count[1], z, &near);
        for (; near.count && first < end; first += CLUSTER)
            search_cluster(&view, &search, list, zone, (Range){first, lesser(CLUSTER, end - first)}, &near);
    }
    free(memory);
}

static Search open_search(const PairList *list, const View *view) {
    Search search = {.offsets = list->scratch + 8 * list->stride,
                     .pairs_change = (int32_t *)list->scratch + 9 * list->stride};
    for (int n = 0; n < 4; n++) {
        search.anchors[n] = list->scratch + n * list->stride;
        search.candidates[n] = list->scratch + (4 + n) * list->stride;
    }
    const Site *anchor = view->anchor;
    size_t atoms = view->home + view->halo;
    INDEPENDENT
    for (size_t i = 0; i < atoms; i++) {
        UNROLL
        for (int axis = 0; axis < 3; axis++)
            search.anchors[axis][i] = anchor[i].at[axis];
        search.anchors[3][i] = (uint32_t)anchor[i].tag;
    }
    memset(search.pairs_change, 0, (atoms + 1) * sizeof *search.pairs_change);
    return search;
}

void PER_ISA(build_list)(PairList *list, const View *view) {
    Search search = open_search(list, view);
    for (Zone zone = ZONE_HOME; zone < ZONE_COUNT; zone++) {
        Bundles *bundles = list->bundles[zone];
        for (int n = 0; n < ATOM_CLASSES; n++)
            bundles[n].count = 0;
        if (view->home && (zone == ZONE_HOME || view->halo))
            search_zone(view, &search, list, zone);
        for (int n = 0; n < ATOM_CLASSES; n++) {
            make_room(&bundles[n], BUNDLES_AHEAD);
            memset(bundles[n].heads + bundles[n].count, 0, BUNDLES_AHEAD * sizeof(Head));
            memset(bundles[n].partners + bundles[n].count * LANES, 0, BUNDLES_AHEAD * sizeof(Words));
        }
    }
    int most = 0;
    for (int i = 0, pairs = 0; i < view->home + view->halo; i++) {
        pairs += search.pairs_change[i];
        most = greater(most, pairs);
    }
    list->most_pairs = most;
}
