/* The pair list. Each pair is listed once, and an atom's partners are cut into bundles of one vector each:
 *
 *     heads      | atom 7, 8 | atom 7, 3 | atom 9, 6 | ...      with 8 lanes
 *     partners   | oooooooo  | ooo.....  | oooooo..  | ...      o a partner   . padding
 *
 * Every bundle names its atom, so the force loop runs over the whole list without a branch between atoms.
 * Rigid solvent is listed by whole molecules (solvent.h), so there are three such lists. */
#ifndef SLABMD_CPU_SIMD_LIST_H
#define SLABMD_CPU_SIMD_LIST_H

#include "cpu/simd/solvent.h"

/* In partners. The list is too long for the near caches, and asking this far ahead saved 5% on an AMD Zen 4.
 */
enum { PREFETCH_AHEAD = 256 };

/* Atoms and molecules are named by the offset of a Quad, as in quads.h. */
typedef struct {
    uint32_t own;
    int32_t partners; /* in this bundle and the later ones of its row */
} Head;

typedef struct {
    Head *heads;
    uint32_t *partners; /* [bundle][LANES] */
    size_t count, capacity;
} Bundles;

/* Who has the rows, and who the partners are. "Atoms" are those that are no part of the solvent. */
typedef enum { ATOMS_WITH_ATOMS, ATOMS_WITH_SOLVENT, SOLVENT_WITH_SOLVENT, PAIRINGS } Pairing;

typedef struct {
    Bundles bundles[ZONE_COUNT][PAIRINGS]; /* of the pairs among home atoms, and of the rest */
    int most_pairs;                        /* among atoms; none is in more */
    size_t stride;                         /* room for all atoms, and for a vector beyond the last */
    Quad *partial;                         /* [stride]: forces in 32 bits; all zero between steps */
    uint32_t *scratch; /* [SEARCH_ARRAYS][stride], for list.c, and between builds for a row */
    Solvent solvent;

    /* From the pair model, [type][type]: as arrays that are padded for look_up(), and as records. */
    float *repulsion, *attraction, *lj_cutoff2;
    Quad *lj_records;
} PairList;

enum { SEARCH_ARRAYS = 11 };

INLINE int number_at(uint32_t offset) {
    return (int)(offset / sizeof(Quad));
}

INLINE int bundles_for(int partners) {
    return (partners + LANES - 1) / LANES;
}

/* Sets d as separation_in() would from `position` to the Positions in `others`, and returns its square plus
 * `extra`. */
INLINE Floats separations(const Position *position, Quads others, const Metric *box, bool tilted,
                          Floats extra, Floats d[3]) {
    Floats units[3];
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        units[axis] = to_floats(position->at[axis] - others.word[axis]);
        d[axis] = units[axis] * box->unit[axis];
    }
    if (tilted) {
        d[0] = fused_lanes(units[1], all_lanes(box->tilt[TILT_XY]), d[0]);
        d[0] = fused_lanes(units[2], all_lanes(box->tilt[TILT_XZ]), d[0]);
        d[1] = fused_lanes(units[2], all_lanes(box->tilt[TILT_YZ]), d[1]);
    }
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        extra = fused_lanes(d[axis], d[axis], extra);
    return extra;
}

/* More than rounding can change a distance of about this length, in floats and in position units. */
INLINE float distance_rounding(const Metric *box, float length) {
    float tilts = fabsf(box->tilt[0]) + fabsf(box->tilt[1]) + fabsf(box->tilt[2]);
    return 1e-5f * length + 4 * (box->unit[0] + box->unit[1] + box->unit[2]) + 1024 * tilts;
}

/* In a tilted box, a separation is that of the nearest image only within half the box's least width. Two
 * molecules' atoms may interact although their centres are farther apart than that: then the box is narrow.
 */
typedef enum { BOX_UPRIGHT, BOX_TILTED, BOX_NARROW } BoxShape;

typedef struct {
    BoxShape shape;
    float radius;
} Neighbourhood;

/* How to find all within a radius. Beyond a whole width even squared_distances() fails, so it takes all. */
INLINE Neighbourhood neighbourhood_of(const Metric *box, float radius) {
    float width = 0x1p32f * fminf(box->width_unit[0], fminf(box->width_unit[1], box->width_unit[2]));
    if (!box->is_tilted || radius < 0.5f * width)
        return (Neighbourhood){box->is_tilted ? BOX_TILTED : BOX_UPRIGHT, radius};
    float everywhere = 0x1p34f * (box->unit[0] + box->unit[1] + box->unit[2]);
    return (Neighbourhood){BOX_NARROW, radius < 0.999f * width ? radius : everywhere};
}

/* To the nearest images. In a narrow box, that is one of the eight that lie around the position. */
INLINE Floats squared_distances(const Position *position, Quads others, const Metric *box, BoxShape shape) {
    Floats d[3], least = separations(position, others, box, shape != BOX_UPRIGHT, all_lanes(0.0f), d);
    if (shape != BOX_NARROW)
        return least;
    Floats across[3]; /* one box vector, towards the other side, in position units */
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        across[axis] =
            (Floats)(((position->at[axis] - others.word[axis]) & 0x80000000U) ^ (Words)all_lanes(-0x1p32f));
    UNROLL
    for (int image = 0; image < 4; image++) {
        Floats x = d[0], y = d[1], z = d[2];
        if (image & 1) {
            x += across[1] * box->tilt[TILT_XY];
            y += across[1] * box->unit[1];
        }
        if (image & 2) {
            x += across[2] * box->tilt[TILT_XZ];
            y += across[2] * box->tilt[TILT_YZ];
            z += across[2] * box->unit[2];
        }
        x = least_lanes(magnitude(x), magnitude(x + across[0] * box->unit[0]));
        least = least_lanes(least, fused_lanes(x, x, fused_lanes(y, y, z * z)));
    }
    return least;
}

/* In list.c, forces.c and solvent_forces.c. */
struct Meter;
void PER_ISA(build_list)(PairList *list, const ForceView *view);
void PER_ISA(add_atom_forces)(const PairList *list, const ForceView *view, Bundles bundles,
                              struct Meter *meter);
void PER_ISA(empty_partial_forces)(const PairList *list, const ForceView *view, size_t first, size_t end);
void PER_ISA(add_solvent_forces)(const PairList *list, const ForceView *view, Pairing pairing, Bundles rows,
                                 struct Meter *meter);

#endif
