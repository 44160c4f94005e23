/* All that the solver knows of a piece (md/clusters/pieces.h) apart from the state of its atoms. Equal pieces
 * share one Pattern. It lies in one stretch of memory with its tables, so a GPU can fetch it in one go.
 *
 * A unit impulse along link l changes the rate of link k by A_kl, which is 0 unless the two meet in an atom.
 * The solver factors A = L D L^T. Where L has entries follows from the topology alone, so the host writes out
 * the whole computation once, as a list of Updates to one array of values:
 *
 *     | right-hand side | diagonal | an entry for each Meeting | entries that elimination fills in |
 *
 * The list is sorted into phases, within which the updates can be done in any order or all at once. */
#ifndef SLABMD_MD_CLUSTERS_PATTERN_H
#define SLABMD_MD_CLUSTERS_PATTERN_H

#include "physics/portable.h"

/* A link: one coupled constraint. Atoms are counted within the piece, and `from` has the lower id. */
typedef struct ALIGNED(16) {
    int32_t from, to;
    double length;
} PieceLink;

/* Two links that share an atom. The sign is 1 if both lead to it or both from it, and else -1. */
typedef struct ALIGNED(16) {
    int32_t first, second, atom, sign;
} Meeting;

/* While factoring, value[target] -= value[a] value[b] / value[pivot]. Then the diagonal is inverted, so that
 * a solution multiplies instead. */
typedef struct ALIGNED(16) {
    int32_t target, a, b, pivot;
} Update;

/* Names that end in _at give a table's place, in bytes from the start of the Pattern. */
typedef struct {
    int32_t phases;
    int32_t ends_at; /* int32_t: where each phase ends among the updates; and a spare one */
    int32_t updates;
    int32_t updates_at; /* Update; and a spare one */
} Program;

typedef struct ALIGNED(16) {
    int32_t bytes;
    int32_t atoms, core; /* the first so many atoms are the core */
    int32_t links, meetings, values;
    int32_t links_at, meetings_at;
    int32_t arm_starts_at; /* int32_t: where each atom's arms begin, and the last one's end */
    int32_t arms_at;       /* int32_t: twice a link's number, plus 1 if it leads to the atom */
    Program factor, solve;
} Pattern;

#define TABLE_OF(pattern, Type, at) ((const Type *)(const void *)((const char *)(pattern) + (at)))

#endif
