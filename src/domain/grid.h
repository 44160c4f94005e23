/* A periodic grid on the slabs: its halo, and its three-dimensional transform.
 *
 * Each rank owns a fixed, even share of the z-planes, wherever the slab faces are. It also holds a window:
 * the planes that its atoms touch. The halo adds windows to their planes' owners, and fills windows from
 * them.
 *
 * The transform takes each owned plane to waves in x and y, swaps these so that each rank has all z for a
 * share of y, and transforms along z. One rank alone may instead do it all in one call, which gives other
 * bits. */
#ifndef SLABMD_DOMAIN_GRID_H
#define SLABMD_DOMAIN_GRID_H

#include "domain/channel.h"

typedef struct {
    Device *device;
    int points[3];
    bool direct;     /* one rank, one transform, and the window is the grid */
    bool one_by_one; /* planes and slices are transformed singly, alike on any rank count */

    Range planes, slices;           /* this rank's z before the swap, and its y after */
    int plane_stride;               /* in `values` and in windows */
    int wave_stride, slice_stride;  /* in `plane_waves` and `waves` */
    int wave_count;                 /* in `waves`, padding included */
    int32_t *counts;                /* owned planes, in fixed point */
    float *values;                  /* owned planes */
    Complex *plane_waves;           /* [z][y][x] */
    Complex *by_slices, *by_planes; /* the swap's messages, on this side and the other */
    Complex *waves;                 /* [y][x][z], or [z][y][x] if direct */
    void *plane_plan, *line_plan;

    Range *windows; /* of every rank */
    Buffer inbox;
    Channel *halo, *swap;
} Grid;

void grid_init(Grid *grid, Device *device, Transport transport, const int points[3], bool reproducible);
void grid_destroy(Grid *grid);

/* Sums all ranks' windows into `values`, and leaves this rank's window zero. */
void grid_add_windows(Grid *grid, int32_t *window);
void grid_fill_window(Grid *grid, float *window);

void grid_forward(Grid *grid);  /* from `values` to `waves` */
void grid_backward(Grid *grid); /* and back, spoiling `waves` */

/* A rank's share of `count` planes or slices. */
Range grid_share(int count, int rank);

#endif
