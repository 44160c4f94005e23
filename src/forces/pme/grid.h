/* A periodic grid over the ranks, and its three-dimensional transform. A rank sees it in three layouts:
 *
 *     brick    the points that its atoms touch: its block, and a margin that other ranks touch too
 *     planes   an even share of z, wherever the blocks are. Here x and y are transformed (forces/pme/fft.h)
 *     slices   an even share of y. Here z is transformed
 *
 * The grid's halo leads from bricks to planes, and a transpose from planes to slices. Most of a rank's planes
 * lie within its brick, and there the two are the same memory, so that only the rest has to move:
 *
 *     brick    | 3 | 4 | 5 | 6 | 7 | 8 |
 *     planes           | 5 | 6 | 7 | 8 | 9 |
 *
 * On one rank nothing moves at all. A brick that is narrow in y lies apart from the planes, and its own
 * planes interlock: each begins in the rows that the one before does not use. */
#ifndef SLABMD_FORCES_PME_GRID_H
#define SLABMD_FORCES_PME_GRID_H

#include "forces/pme/fft.h"
#include "forces/pme/grid_route.h"

/* A range of points along each axis; any may wrap. */
typedef struct {
    Range along[3];
} Brick;

typedef struct {
    Device *device;
    const Comm *comm;
    const FftOperations *operations;
    void *fft;
    int points[3];
    int plane_points;

    Buffer stored_counts, stored_values; /* of the brick and the planes together */
    size_t stored_bytes;                 /* that are in use, of each */

    Brick brick;
    int brick_stride; /* points from one of its planes to the next. Within one, a point is at its own x and y
                       */
    int32_t *brick_counts;
    float *brick_values;

    Range planes;
    int planes_in_brick; /* where the first of them is stored, counted from the brick's first */
    int32_t *counts;     /* in fixed point */
    float *values;
    Complex *plane_waves; /* [owned z][y][x] */

    Range slices;
    int wave_count;
    Complex *waves; /* [z][owned y][x] */

    GridRoute halo, transpose;
} Grid;

/* All but the last two are collective. */
void grid_init(Grid *grid, Device *device, const Transport *transport, const FftOperations *operations,
               const int points[3]);
void grid_destroy(Grid *grid);

void grid_plan(Grid *grid, const Brick *bricks); /* one for each rank; leaves all counts zero */

void grid_add_bricks(Grid *grid);  /* from `brick_counts`, which are left zero, to `counts` */
void grid_fill_bricks(Grid *grid); /* from `values` to `brick_values` */

/* From `counts`, which are left zero, to `waves`. A count that has overflowed is the fault FAULT_PME. */
void grid_forward(Grid *grid);
void grid_backward(Grid *grid); /* from `waves`, which are spoilt, to `values` */
/* Both, with each wave multiplied by its `influence` in between. */
void grid_convolve(Grid *grid, const float *influence);

void grid_clear(Grid *grid); /* counts that were spread and never transformed */

/* A rank's share of the planes (axis 2) or of the slices (axis 1). */
Range grid_share(const Grid *grid, int axis, int rank);

#endif
