/* The two stages of the pair search (list.c): the candidates of a cluster, and a point's partners among them.
 */
#ifndef SLABMD_CPU_SIMD_CANDIDATES_H
#define SLABMD_CPU_SIMD_CANDIDATES_H

#include "cpu/simd/columns.h"

enum { CLUSTER = 16 };

/* What is searched: the atoms, or the molecules of solvent by their first sites. They are in the order of the
 * cells, within each zone. */
typedef struct {
    uint32_t *references[4];       /* word by word */
    uint32_t *names;               /* as the list has them, with outside_axes() in the low bits */
    int *start[ZONE_COUNT];        /* of each cell, counted from the zone's first point */
    int first[ZONE_COUNT], count;  /* of the zone, and of all */
    const int32_t (*sites)[SITES]; /* of each molecule; null for atoms */
} Points;

enum { OUTSIDE_BITS = 7 };

/* One zone's clusters of some points, against one zone's candidates of the same points or of others. */
typedef struct {
    Points own, other;
    Zone own_zone, other_zone;
    bool is_within; /* the two are the same, so a pair must be found from one side only */
    bool has_exclusions;
    float radius;
    BoxShape shape;          /* a constant of the compiled search */
    uint32_t *candidates[4]; /* the references of the points near a cluster */
    uint32_t *names;         /* and their names */
    int32_t *pairs_change;   /* from each atom to the next, of a bound on the pairs that it is in; or null */
    float extent[3];         /* in a tilted box: half the edges of the upright box around the cluster */
} Search;

INLINE int atom_named(const Points *points, uint32_t name) {
    return points->sites ? points->sites[number_at(name)][0] : number_at(name);
}

INLINE Quads load_words(uint32_t *const words[4], int first) {
    Quads quads;
    UNROLL
    for (int n = 0; n < 4; n++)
        quads.word[n] = *(const LooseWords *)(words[n] + first);
    return quads;
}

INLINE void note_pairs(const Search *search, int first, int end, int pairs) {
    if (!search->pairs_change)
        return;
    search->pairs_change[first] += pairs;
    search->pairs_change[end] -= pairs;
}

/* From the cluster's bounds to some points; never too large. */
INLINE Floats squared_gaps(const Metric *box, const Search *search, const Bounds *bounds, Quads points) {
    Floats gap2 = all_lanes(0.0f), d[3];
    bool tilted = search->shape != BOX_UPRIGHT;
    separations(&bounds->centre, points, box, tilted, gap2, d);
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        Floats gap = tilted ? positive_lanes(magnitude(d[axis]) - search->extent[axis])
                            : gap_to(box, bounds, axis, points.word[axis], 0.0f);
        gap2 = fused_lanes(gap, gap, gap2);
    }
    return gap2;
}

INLINE void note_extent(const Metric *box, Search *search, const Bounds *bounds) {
    Vec extent = slanted_meets_images(box, bounds, search->radius) ? vec(INFINITY, INFINITY, INFINITY)
                                                                   : upright_half(box, bounds->half);
    search->extent[0] = extent.x;
    search->extent[1] = extent.y;
    search->extent[2] = extent.z;
}

/* Adds to the `count` candidates those of the points from `first` up to `end` that are near the bounds. If
 * the whole cluster is outside the block along some `axes`, it has no pairs here with others that are. */
INLINE int add_candidates(const Metric *box, const Search *search, const Bounds *bounds, uint32_t axes,
                          int first, int end, int count) {
    Floats radius2 = all_lanes(search->radius * search->radius);
    note_pairs(search, first, greater(first, end), CLUSTER);
    for (; first < end; first += LANES) {
        Quads points = load_words(search->other.references, first);
        uint32_t near =
            lanes_below(squared_gaps(box, search, bounds, points), radius2) & first_lanes(end - first);
        Words names = *(const LooseWords *)(search->other.names + first);
        if (axes)
            near &= lanes_at_most(names & axes, (Words){0});
        UNROLL
        for (int n = 0; n < 4; n++)
            store_lanes(search->candidates[n] + count, points.word[n], near);
        count += store_lanes(search->names + count, names, near);
    }
    return count;
}

/* For the cluster of the points from `first` up to `end`. Returns their number. Within one zone the cluster's
 * own points come last, in reverse order, so that each of them can stop short of itself. */
INLINE int find_candidates(const Metric *box, const CellGrid *grid, Search *search, int first, int end,
                           const Columns *near) {
    const Points *own = &search->own;
    int cells = grid->count[0], base = search->other.first[search->other_zone], count = 0;
    Bounds bounds = bounds_of(own->references, first, end);
    uint32_t axes = search->own_zone == ZONE_HALO ? OUTSIDE_BITS : 0;
    for (int n = first; axes && n < end; n++)
        axes &= own->names[n];
    if (search->shape == BOX_UPRIGHT) {
        cut_chords(box, grid, &bounds, near);
    } else {
        note_extent(box, search, &bounds);
        cut_tilted_chords(box, grid, search->shape, &bounds, near);
    }
    for (int n = 0; n < near->count; n++) {
        const int *start = search->other.start[search->other_zone] + near->cell[n];
        int low = near->low[n], high = near->high[n], least = search->is_within && n == 0 ? end : 0;
        if (low < 0 || high > cells) {
            int from = low < 0 ? low + cells : low;
            count = add_candidates(box, search, &bounds, axes, greater(base + start[from], least),
                                   base + start[cells], count);
            high = low < 0 ? high : high - cells;
            low = 0;
        }
        count = add_candidates(box, search, &bounds, axes, greater(base + start[low], least),
                               base + start[high], count);
    }
    if (!search->is_within)
        return count;
    note_pairs(search, first, end, CLUSTER);
    for (int point = end - 1; point > first; point--, count++) {
        UNROLL
        for (int n = 0; n < 4; n++)
            search->candidates[n][count] = own->references[n][point];
        search->names[count] = own->names[point];
    }
    return count;
}

/* A point that looks for partners. */
typedef struct {
    Position position;
    int atom;
    uint32_t outside;  /* it has no pairs here with points that are outside the block along these axes too */
    uint32_t excluded; /* a bit for each of the 32 ids around its own, the lowest for the lowest */
    uint32_t doubt;    /* candidates whose ids are this near its own get a closer look */
} Seeker;

/* Where the halo reaches round the box, any of its pairs may be another rank's. */
INLINE bool doubts_all(const ForceView *view, const Search *search) {
    return view->halo_wraps && (search->own_zone == ZONE_HALO || search->other_zone == ZONE_HALO);
}

INLINE Seeker seeker_of(const ForceView *view, const Search *search, int point, bool choosy) {
    uint32_t *const *words = search->own.references, name = search->own.names[point];
    Seeker seeker = {
        .position = {{words[0][point], words[1][point], words[2][point]}, (int32_t)words[3][point]}};
    if (!choosy)
        return seeker;
    seeker.atom = atom_named(&search->own, name);
    seeker.outside = name & OUTSIDE_BITS;
    if (search->has_exclusions) {
        const KindPairs *pairs = &view->field.kind_pairs[kind_of(&view->atoms, seeker.atom)];
        seeker.excluded = (uint32_t)(pairs->near_exclusions >> 16);
        seeker.doubt = pairs->farthest_exclusion < 16 ? 0 : pairs->farthest_exclusion;
    }
    if (doubts_all(view, search))
        seeker.doubt = INT32_MAX;
    return seeker;
}

/* The lanes, among `doubtful`, of pairs that are excluded or another rank's. */
INLINE uint32_t unwanted_lanes(const ForceView *view, const Search *search, const Seeker *seeker, int first,
                               uint32_t doubtful) {
    int i = seeker->atom, kind = kind_of(&view->atoms, i);
    uint32_t lanes = 0;
    for (; doubtful; doubtful &= doubtful - 1) {
        int lane = __builtin_ctz(doubtful);
        int32_t offset = (int32_t)search->candidates[3][first + lane] - seeker->position.tag;
        bool unwanted = (doubts_all(view, search) &&
                         !is_own_pair(view, i, atom_named(&search->other, search->names[first + lane]))) ||
                        (search->has_exclusions &&
                         is_excluded(&view->field, kind, &view->field.kind_pairs[kind], offset));
        lanes |= (uint32_t)unwanted << lane;
    }
    return lanes;
}

/* The seeker's partners among some of the candidates from `first` on. Unless `choosy`, all that are near
 * enough are partners. */
INLINE uint32_t partner_lanes(const ForceView *view, const Metric *box, const Search *search, bool choosy,
                              const Seeker *seeker, int first, uint32_t lanes) {
    Quads points = load_words(search->candidates, first);
    lanes &= lanes_below(squared_distances(&seeker->position, points, box, search->shape),
                         all_lanes(search->radius * search->radius));
    if (!choosy)
        return lanes;
    if (seeker->outside)
        lanes &= lanes_at_most(*(const LooseWords *)(search->names + first) & seeker->outside, (Words){0});
    lanes &= ~lanes_at_bits(seeker->excluded, (uint32_t)seeker->position.tag + 15 - points.word[3]);
    if (!seeker->doubt)
        return lanes;
    uint32_t doubtful = lanes & lanes_at_most(points.word[3] - (seeker->position.tag - seeker->doubt),
                                              (Words){0} + 2 * seeker->doubt);
    if (__builtin_expect(doubtful != 0, 0))
        lanes ^= unwanted_lanes(view, search, seeker, first, doubtful);
    return lanes;
}

/* Writes the point's partners among the first `count` candidates, and returns their number. */
INLINE int find_partners(const ForceView *view, const Metric *box, const Search *search, bool choosy,
                         int point, int count, uint32_t *partners) {
    const Seeker seeker = seeker_of(view, search, point, choosy);
    const uint32_t *names = search->names, marks = OUTSIDE_BITS;
    uint32_t *next = partners;
    int n = 0;
    for (; n < count - LANES; n += LANES) {
        __builtin_prefetch(next + PREFETCH_AHEAD, 1);
        next += store_lanes(next, *(const LooseWords *)(names + n) & ~marks,
                            partner_lanes(view, box, search, choosy, &seeker, n, EVERY_LANE));
    }
    next += store_lanes(next, *(const LooseWords *)(names + n) & ~marks,
                        partner_lanes(view, box, search, choosy, &seeker, n, first_lanes(count - n)));
    return (int)(next - partners);
}

#endif
