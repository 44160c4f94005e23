/* The pair list. Atoms are sorted along x within a column, so the neighbours that an atom has there lie side
 * by side in memory, and one vector load fetches them. The list therefore holds windows, not neighbours:
 *
 *     atoms of a column    . . . o o . o o o o . o o . . . .        o  a neighbour
 *     windows                   [1 1 0 1 1 1 1 0|1 1 0 0 0 0 0 0]
 *
 * A lane is off if its atom is too far, excluded, or paired with this one elsewhere. About half of the lanes
 * are wasted, which costs less than gathering the others would. */
#ifndef SLABMD_CPU_SIMD_LIST_H
#define SLABMD_CPU_SIMD_LIST_H

#include "cpu/cpu.h"
#include "cpu/simd/lanes.h"

/* So many forces of less than one pair unit can be added in 32 bits. A row has no more lanes than that, and
 * no atom lies in more windows of a block. */
enum { MOST_TERMS = 511, LONGEST_ROW = MOST_TERMS / LANES, BLOCK_ROWS = 31 };

/* The force loop reads this far beyond the last window. */
enum { WINDOWS_AHEAD = 2 };

typedef struct {
    int32_t first;
    uint16_t lanes; /* a bit for each */
    uint16_t row;   /* within its block */
} Window;

/* Up to LONGEST_ROW windows of one atom, which may have several rows or none. */
typedef struct {
    int32_t atom, windows;
    size_t first;
} Row;

/* Rows, in blocks of BLOCK_ROWS. Block b belongs to pass b % passes, and there are enough passes for no atom
 * to lie in more than MOST_TERMS windows of one. */
typedef struct {
    Window *windows;
    Row *rows;
    uint32_t *covers; /* [pass][stride]: in how many windows an atom lies */
    size_t window_count, window_capacity, row_count, row_capacity, cover_capacity;
    int passes;
} Rows;

/* Most atoms of a wet system are hydrogens with a charge and nothing else. Their rows have a faster loop. */
typedef enum { ROWS_FULL, ROWS_CHARGE_ONLY, ROW_CLASSES } RowClass;

typedef struct {
    Rows rows[ZONE_COUNT][ROW_CLASSES]; /* of home atoms, with windows onto that zone */
    size_t stride;                      /* room for all atoms, and for windows that reach beyond the last */
    uint32_t *words;                    /* [4][stride]: the Sites of all atoms, word by word */
    uint32_t *partial;                  /* [3][stride]: forces in 32 bits; all zero between computations */

    /* From the pair model. */
    float *repulsion, *attraction, *lj_cutoff2; /* [type][type], padded for look_up() */
    RowClass *row_class;                        /* [type] */
    Floats *penalties;                          /* for penalty() */
} PairList;

INLINE Range zone_atoms(const View *view, Zone zone) {
    return zone == ZONE_HOME ? (Range){0, view->home} : (Range){view->home, view->halo};
}

INLINE const Window *block_start(const Rows *rows, size_t block) {
    return rows->windows + rows->rows[block * BLOCK_ROWS].first;
}

INLINE const Window *block_end(const Rows *rows, size_t block) {
    return (block + 1) * BLOCK_ROWS < rows->row_count ? block_start(rows, block + 1)
                                                      : rows->windows + rows->window_count;
}

/* One atom in every lane, or the atoms of a window. */
typedef struct {
    Words at[3], tag;
} Sites;

INLINE Sites repeat_site(const Site *site) {
    Words none = {0};
    return (Sites){{none + site->at[0], none + site->at[1], none + site->at[2]}, none + (uint32_t)site->tag};
}

INLINE Sites load_sites(const PairList *list, int first) {
    const uint32_t *word = list->words + first;
    size_t stride = list->stride;
    return (Sites){{*(const LooseWords *)word, *(const LooseWords *)(word + stride),
                    *(const LooseWords *)(word + 2 * stride)},
                   *(const LooseWords *)(word + 3 * stride)};
}

/* Sets d as separation() would, and returns its square plus `extra`. */
INLINE Floats separations(Sites a, Sites b, const float unit[3], Floats extra, Floats d[3]) {
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        d[axis] = to_floats(a.at[axis] - b.at[axis]) * unit[axis];
        extra = fused_lanes(d[axis], d[axis], extra);
    }
    return extra;
}

/* Added to the squared distances of a window, this puts the lanes that are off beyond the cutoff. */
INLINE Floats penalty(const PairList *list, uint16_t lanes) {
#if LANES == 16
    return _mm512_maskz_mov_ps((__mmask16)~lanes, list->penalties[0]);
#else
    return list->penalties[lanes];
#endif
}

/* In list.c, forces.c and energies.c. */
void PER_ISA(build_list)(PairList *list, const View *view);
void PER_ISA(add_pair_forces)(const PairList *list, const View *view, Zone zone);
void PER_ISA(measure_list)(const PairList *list, const View *view);

/* In singles.c. */
void PER_ISA(add_strong_pair)(const View *view, int i, int j, float strength);
void PER_ISA(add_links)(const View *view);

#endif
