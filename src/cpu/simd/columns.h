/* Which cells lie near a few atoms of one column. The space within the list radius of their bounding box cuts
 * a chord from each nearby column, and the cells under a chord are one run of atoms, or two across the
 * boundary. */
#ifndef SLABMD_CPU_SIMD_COLUMNS_H
#define SLABMD_CPU_SIMD_COLUMNS_H

#include "cpu/simd/list.h"
#include "forces/pair/tilted_search.h"

/* The columns near one column, and the chords that some of its atoms cut from them. */
typedef struct {
    int count;
    int *cell;           /* the first of each */
    uint32_t *middle[2]; /* in y and z */
    int *low, *high;     /* cells from low up to high, which may lie a period out of range */
} Columns;

/* Of two different places on a ring of `count`, exactly one is ahead of the other. */
INLINE bool is_ahead(int place, int of, int count) {
    int twice = 2 * wrap_index(place - of, count);
    return twice == count ? place > of : twice < count;
}

/* Each column within reach of column (y, z) that holds points, once. `within` one zone, a pair of
 * columns is searched from one side only, and a column's own comes first. */
INLINE void find_columns(const Metric *box, const CellGrid *cells, const int *start, bool within, int y,
                         int z, Columns *near) {
    int first[2], span[2], own[2] = {y, z};
    for (int n = 0; n < 2; n++) {
        int count = cells->count[n + 1];
        int reach = (int)fmin(ceil(cells->radius * (double)count / (box->width_unit[n + 1] * 0x1p32)), count);
        first[n] = own[n] - reach + count;
        span[n] = lesser(2 * reach + 1, count);
    }
    near->count = within;
    for (int b = 0; b < span[1]; b++) {
        int at[2] = {0, (first[1] + b) % cells->count[2]};
        for (int a = 0; a < span[0]; a++) {
            at[0] = (first[0] + a) % cells->count[1];
            int cell = column_cell(cells, at[0], at[1]);
            bool ahead =
                at[1] == z ? is_ahead(at[0], y, cells->count[1]) : is_ahead(at[1], z, cells->count[2]);
            if (cell < 0 || (within && !ahead) || start[cell] == start[cell + cells->count[0]])
                continue;
            int place = within && at[0] == y && at[1] == z ? 0 : near->count++;
            near->cell[place] = cell;
            for (int n = 0; n < 2; n++)
                near->middle[n][place] =
                    cells->origin[n + 1] + (uint32_t)((at[n] + 0.5) * 0x1p32 / cells->count[n + 1]);
        }
    }
}

/* Rounding must not lose a pair, so every length here errs by this much of the box on the safe side. */
#define SLACK 0x1p-21f

typedef SlantedBounds Bounds; /* upright, if the box is */

INLINE Bounds bounds_of(uint32_t *const at[3], int first, int end) {
    Bounds bounds = {0};
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        int32_t low = 0, high = 0;
        for (int n = first + 1; n < end; n++) {
            low = lesser(low, (int32_t)(at[axis][n] - at[axis][first]));
            high = greater(high, (int32_t)(at[axis][n] - at[axis][first]));
        }
        bounds.centre.at[axis] = at[axis][first] + (uint32_t)(low / 2 + high / 2);
        bounds.half[axis] = 0.5f * ((float)high - (float)low) + SLACK * 0x1p32f;
    }
    return bounds;
}

/* In an upright box, the distance along an axis from the bounds to whatever lies within `half` of `middle`.
 */
INLINE Floats gap_to(const Metric *box, const Bounds *bounds, int axis, Words middle, float half) {
    Floats gap = magnitude(to_floats(middle - bounds->centre.at[axis])) - (bounds->half[axis] + half);
    return positive_lanes(gap) * box->unit[axis];
}

INLINE void cut_chords(const Metric *box, const CellGrid *grid, const Bounds *bounds, const Columns *near) {
    const int *count = grid->count;
    float radius2 = grid->radius * grid->radius, cells = (float)count[0];
    float x = (float)bounds->centre.at[0] * 0x1p-32f + 1.0f, per_length = 0x1p-32f / box->unit[0];
    for (int n = 0; n < near->count; n += LANES) {
        Floats half2 = all_lanes(radius2);
        UNROLL
        for (int axis = 1; axis < 3; axis++) {
            Words middle = *(const LooseWords *)(near->middle[axis - 1] + n);
            Floats gap = gap_to(box, bounds, axis, middle, 0x1p31f / (float)count[axis]);
            half2 -= gap * gap;
        }
        Ints cut = half2 > 0.0f;
        Floats half = root_lanes((Floats)((Ints)half2 & cut)) * per_length + bounds->half[0] * 0x1p-32f;
        Ints whole = half > 0.5f;
        half = (Floats)((Ints)half & ~whole);
        Ints low = __builtin_convertvector((x - half) * cells, Ints) - count[0];
        Ints high = __builtin_convertvector((x + half) * cells, Ints) - count[0] + 1;
        whole |= high - low >= count[0];
        *(LooseWords *)(near->low + n) = (Words)(low & ~whole & cut);
        *(LooseWords *)(near->high + n) = (Words)(((high & ~whole) | (count[0] & whole)) & cut);
    }
}

INLINE void cut_tilted_chords(const Metric *box, const CellGrid *grid, BoxShape shape, const Bounds *bounds,
                              const Columns *near) {
    for (int n = 0; n < near->count; n++) {
        Range chord = shape == BOX_NARROW
                          ? cells_within(bounds->centre.at[0], slanted_reach(box, bounds, 0, grid->radius),
                                         grid->count[0])
                          : slanted_chord(box, grid, bounds, near->middle[0][n], near->middle[1][n]);
        near->low[n] = chord.first;
        near->high[n] = chord.first + chord.count;
    }
}

#endif
