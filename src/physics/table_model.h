/* The numbers that physics/tabulated.h computes from; forces/tables/cubics.c derives them from the force
 * field. */
#ifndef SLABMD_PHYSICS_TABLE_MODEL_H
#define SLABMD_PHYSICS_TABLE_MODEL_H

#include "physics/portable.h"

/* c[0] + c[1] t + c[2] t^2 + c[3] t^3, where t goes from 0 at one point of a table to 1 at the next. The last
 * point has a piece too, which is a straight line. */
typedef struct ALIGNED(16) {
    float c[4];
} Piece;

/* Where a pair of types finds its table. All 0 if it has none. */
typedef struct ALIGNED(16) {
    float start, points_per_length, cutoff2;
    uint32_t first_piece;
} TableEntry;

/* At most one table for each pair of types. */
typedef struct {
    const TableEntry *entries; /* [type][type] */
    TableEntry only_entry;     /* if there is one type */
    const Piece *pieces;       /* of the energy, in the pair unit */
    float last_point;
} TableLayer;

/* Densities are summed in fixed point, as forces are. The unit is such that no neighbour adds more than 1. */
#define FIXED_PER_DENSITY 0x1p34f

/* Types that are no metal share one more element, whose functions are 0. */
typedef struct {
    int elements;
    uint32_t element_mask;
    const uint32_t *element_of_type;

    const Piece *density; /* [from element][at element][point], in the density unit */
    const Piece *pair;    /* [element][element][point]: r phi, in the pair unit */
    uint32_t points;
    float points_per_length, last_point, cutoff2;
    float closest; /* below this distance, a density is above the unit */

    const Piece *embedding; /* [element][point], in the system's units */
    int embedding_points;
    double points_per_quantum;
    float slope_unit; /* turns dF/dt into what multiplies drho/dt in a force */
} EamModel;

#endif
