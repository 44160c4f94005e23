/* The pair list of systems with charges. Their atoms lie so close together, as in a water, that two of them
 * have nine partners in ten in common. Such twins share a row, so each partner is fetched once, and gets one
 * force back, for two pairs. An atom with no other nearby has a row to itself.
 *
 *     | atom, atom, partners, skips | oooooooo oooooooo ooo..... | skip, skip |      with 8 lanes
 *
 * A skip names a partner that only one of the twins may have: twice its place in the row, plus the twin that
 * must leave it out. The skips are in rising order. */
#ifndef SLABMD_CPU_SIMD_TWINS_H
#define SLABMD_CPU_SIMD_TWINS_H

#include "cpu/simd/bundle.h"

enum { ROW_PARTNERS = 2, ROW_SKIPS, ROW_HEAD_WORDS };

typedef struct {
    uint32_t atom[2];
    int twins; /* 1 or 2 */
    int count, bundles;
    const uint32_t *partners;
    const uint32_t *skips, *end; /* those that stage_row() has not yet come to */
} TwinRow;

INLINE int bundles_for(int partners) {
    return (partners + LANES - 1) / LANES;
}

/* The row that begins at `place`, which is moved on to the next. */
INLINE TwinRow next_row(const TwinRows *rows, size_t *place) {
    const uint32_t *head = rows->words + *place;
    TwinRow row = {.atom = {head[0], head[1]},
                   .twins = head[0] == head[1] ? 1 : 2,
                   .count = (int)head[ROW_PARTNERS],
                   .bundles = bundles_for((int)head[ROW_PARTNERS]),
                   .partners = head + ROW_HEAD_WORDS};
    row.skips = row.partners + (size_t)row.bundles * LANES;
    row.end = row.skips + head[ROW_SKIPS];
    *place = row.end - rows->words;
    return row;
}

INLINE const Position *twin_position(const Position *positions, const TwinRow *row, int twin) {
    return (const Position *)quad_at(positions, row->atom[twin]);
}

/* A bundle of partners as both twins see them. Padding and skipped pairs lie beyond the cutoff. */
typedef struct {
    Floats d[2][3], r2[2];
    Words tags;
    Floats force_over_r[2];
} Staged;

/* Bundles that go through each stage together: few enough to stay in the nearest cache. */
enum { STAGED = 256 / LANES };

INLINE Pairs pairs_of(const Staged *staged, int twin, int32_t own_tag) {
    const Floats *d = staged->d[twin];
    return (Pairs){{d[0], d[1], d[2]}, staged->r2[twin], staged->tags, own_tag};
}

/* Fetches the row's next bundles, from `first` on, and returns their number. */
INLINE int stage_row(const Position *positions, const Metric *box, bool tilted, float cutoff2, TwinRow *row,
                     int twins, int first, Staged staged[STAGED]) {
    const Position own[2] = {*twin_position(positions, row, 0), *twin_position(positions, row, 1)};
    const uint32_t *partners = row->partners + (size_t)first * LANES;
    int count = lesser(STAGED, row->bundles - first);
    for (int n = 0; n < count; n++, partners += LANES) {
        __builtin_prefetch(partners + PREFETCH_AHEAD);
        Quads others = gather_quads(positions, partners);
        staged[n].tags = others.word[3];
        UNROLL
        for (int twin = 0; twin < twins; twin++)
            staged[n].r2[twin] = separations(&own[twin], others, box, tilted, splat(0.0f), staged[n].d[twin]);
    }
    Ints padding = lane_numbers() >= row->count - (first + count - 1) * LANES;
    UNROLL
    for (int twin = 0; twin < twins; twin++)
        staged[count - 1].r2[twin] += (Floats)((Ints)splat(cutoff2) & padding);
    for (; row->skips < row->end && (int)(*row->skips / 2 / LANES) < first + count; row->skips++) {
        uint32_t place = *row->skips / 2;
        staged[place / LANES - first].r2[*row->skips % 2][place % LANES] = cutoff2;
    }
    return count;
}

#endif
