/* The two stages of the pair search (list.c): the candidates of a cluster, and an atom's partners among them.
 */
#ifndef SLABMD_CPU_SIMD_CANDIDATES_H
#define SLABMD_CPU_SIMD_CANDIDATES_H

#include "cpu/simd/columns.h"
#include "cpu/simd/list.h"

enum { CLUSTER = 16 };

/* Atoms that follow each other in a column. */
typedef struct {
    int first, count;
    int order[CLUSTER]; /* in which they get their rows */
} Cluster;

/* Parts of the list's scratch memory. */
typedef struct {
    uint32_t *references[4]; /* of all atoms, word by word */
    uint32_t *candidates[4]; /* likewise, of those near a cluster */
    uint32_t *offsets;       /* of the candidates, with `outside` in the low bits */
    uint32_t *skips;         /* of the twins' row that is being written */
    uint32_t *outside;       /* of all atoms: from outside_axes() */
    int32_t *pairs_change;   /* from each atom to the next, of a bound on the pairs that it is in */
    bool tilted;             /* a constant of the compiled search */
    float extent[3];         /* in a tilted box: half the edges of the upright box around the cluster */
} Search;

typedef struct {
    Zone own, other; /* of the clusters, and of their candidates */
} Pass;

/* Within one zone, a pair must be found from one side only. */
INLINE bool is_within(Pass pass) {
    return pass.own == pass.other;
}

INLINE int zone_start(const ForceView *view, Zone zone) {
    return zone == ZONE_HALO ? home_count(&view->state) : 0;
}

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

/* From the cluster's bounds to some atoms; never too large. */
INLINE Floats squared_gaps(const ForceView *view, const Search *search, const Bounds *bounds, Quads atoms) {
    Floats gap2 = all_lanes(0.0f), d[3];
    separations(&bounds->centre, atoms, box_of(view), search->tilted, gap2, d);
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        Floats gap = search->tilted ? positive_part(magnitude(d[axis]) - search->extent[axis])
                                    : gap_to(view, bounds, axis, atoms.word[axis], 0.0f);
        gap2 = fused_lanes(gap, gap, gap2);
    }
    return gap2;
}

INLINE void note_room(const ForceView *view, Search *search, const Bounds *bounds) {
    const Metric *box = box_of(view);
    Vec extent = slanted_meets_images(box, bounds, view->cells.radius) ? vec(INFINITY, INFINITY, INFINITY)
                                                                       : upright_half(box, bounds->half);
    search->extent[0] = extent.x;
    search->extent[1] = extent.y;
    search->extent[2] = extent.z;
}

/* Adds to the `count` candidates those of the atoms from `first` up to `end` that are near the bounds. If
 * the whole cluster is outside the block along some `axes`, it has no pairs here with others that are. */
INLINE int add_candidates(const ForceView *view, const Search *search, const Bounds *bounds, uint32_t axes,
                          int first, int end, int count) {
    Floats radius2 = all_lanes(view->cells.radius * view->cells.radius);
    note_pairs(search, first, greater(first, end), CLUSTER);
    for (; first < end; first += LANES) {
        Quads atoms = load_words(search->references, first);
        uint32_t near =
            lanes_below(squared_gaps(view, search, bounds, atoms), radius2) & first_lanes(end - first);
        Words outside = *(const LooseWords *)(search->outside + first);
        if (axes)
            near &= lanes_at_most(outside & axes, (Words){0});
        UNROLL
        for (int n = 0; n < 4; n++)
            store_lanes(search->candidates[n] + count, atoms.word[n], near);
        count += store_lanes(search->offsets + count,
                             (Words)(first + lane_numbers()) * (uint32_t)sizeof(Position) | outside, near);
    }
    return count;
}

/* Returns their number. The cluster's own atoms come last, in reverse order, so that each of them can stop
 * short of itself. */
INLINE int find_candidates(const ForceView *view, Search *search, Pass pass, const Cluster *cluster,
                           const Columns *near) {
    int cells = view->cells.count[0], base = zone_start(view, pass.other), count = 0;
    int end = cluster->first + cluster->count;
    Bounds bounds = bounds_of(view->atoms.reference + cluster->first, cluster->count);
    uint32_t axes = pass.own == ZONE_HALO ? 7 : 0;
    for (int i = cluster->first; axes && i < end; i++)
        axes &= search->outside[i];
    if (search->tilted) {
        note_room(view, search, &bounds);
        cut_tilted_chords(view, &bounds, near);
    } else {
        cut_chords(view, &bounds, near);
    }
    for (int n = 0; n < near->count; n++) {
        const int *start = view->cells.start[pass.other] + near->cell[n];
        int low = near->low[n], high = near->high[n], least = is_within(pass) && n == 0 ? end : 0;
        if (low < 0 || high > cells) {
            int from = low < 0 ? low + cells : low;
            count = add_candidates(view, search, &bounds, axes, greater(base + start[from], least),
                                   base + start[cells], count);
            high = low < 0 ? high : high - cells;
            low = 0;
        }
        count = add_candidates(view, search, &bounds, axes, greater(base + start[low], least),
                               base + start[high], count);
    }
    if (!is_within(pass))
        return count;
    note_pairs(search, cluster->first, end, CLUSTER);
    for (int place = cluster->count - 1; place > 0; place--, count++) {
        int i = cluster->order[place];
        UNROLL
        for (int n = 0; n < 4; n++)
            search->candidates[n][count] = search->references[n][i];
        search->offsets[count] = i * sizeof(Position) | search->outside[i];
    }
    return count;
}

/* The lanes, among `doubtful`, of pairs that are excluded or another rank's. */
INLINE uint32_t unwanted_lanes(const ForceView *view, int i, const uint32_t *offsets, uint32_t doubtful) {
    int kind = kind_of(&view->atoms, i);
    uint32_t lanes = 0;
    for (; doubtful; doubtful &= doubtful - 1) {
        int lane = __builtin_ctz(doubtful), j = atom_at(offsets[lane]);
        bool unwanted =
            !is_own_pair(view, i, j) ||
            (view->field.has_exclusions && is_excluded(&view->field, kind, &view->field.kind_pairs[kind],
                                                       id_of(&view->atoms, j) - id_of(&view->atoms, i)));
        lanes |= (uint32_t)unwanted << lane;
    }
    return lanes;
}

/* An atom that looks for partners. */
typedef struct {
    int i;
    Position position;
    uint32_t outside; /* it has no pairs here with atoms that are outside the block along these axes too */
    uint32_t doubt;   /* candidates whose ids are this near its own get a closer look */
} Seeker;

/* Where the halo reaches round the box, any of its pairs may be another rank's. */
INLINE bool doubts_all(const ForceView *view, Pass pass) {
    return pass.other == ZONE_HALO && view->halo_wraps;
}

INLINE Seeker seeker_of(const ForceView *view, const Search *search, Pass pass, int i) {
    int32_t farthest = view->field.kind_pairs[kind_of(&view->atoms, i)].farthest_exclusion;
    return (Seeker){i, view->atoms.reference[i], search->outside[i],
                    doubts_all(view, pass) ? INT32_MAX : farthest};
}

/* The candidates from `first` on, without their marks. */
INLINE Words candidate_offsets(const Search *search, int first) {
    return *(const LooseWords *)(search->offsets + first) & -(uint32_t)sizeof(Position);
}

/* Of those candidates. */
INLINE uint32_t own_lanes(const Search *search, const Seeker *seeker, int first) {
    return lanes_at_most(*(const LooseWords *)(search->offsets + first) & seeker->outside, (Words){0});
}

/* Those within the list's radius. */
INLINE uint32_t near_lanes(const ForceView *view, const Search *search, const Seeker *seeker, int first) {
    Floats d[3], r2 = separations(&seeker->position, load_words(search->candidates, first), box_of(view),
                                  search->tilted, all_lanes(0.0f), d);
    return lanes_below(r2, all_lanes(view->cells.radius * view->cells.radius));
}

INLINE uint32_t doubtful_lanes(const Search *search, const Seeker *seeker, int first) {
    Words ids = *(const LooseWords *)(search->candidates[3] + first);
    return lanes_at_most(ids - (seeker->position.tag - seeker->doubt), (Words){0} + 2 * seeker->doubt);
}

/* Padding names different atoms, because additions to the same one would wait for each other. */
INLINE Words padding_for(const ForceView *view) {
    return (Words)(lane_numbers() & (lane_numbers() < atom_count(&view->state))) * (uint32_t)sizeof(Position);
}

#endif
