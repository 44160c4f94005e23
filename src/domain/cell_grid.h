/* Cells, by which atoms are sorted so that neighbours in space are neighbours in memory.
 *
 * Cells tile the whole box, x running fastest. A column is the cells of one y and z, and a rank keeps only
 * the columns that its block and halo reach. Cells are short in x, so the atoms of a column that are near a
 * point are one run of indices, or two across the boundary.
 *
 * The sort is a counting sort: each atom takes the next slot of its cell, a prefix sum turns the counts into
 * starts, and the atom goes to its cell's start plus its slot. The order within a cell is arbitrary, which
 * cannot change a sum of integers. */
#ifndef SLABMD_DOMAIN_CELL_GRID_H
#define SLABMD_DOMAIN_CELL_GRID_H

#include "domain/atom_arrays.h"

typedef struct {
    int count[3];
    uint32_t origin[3];     /* where cell 0 begins; along x, at 0 */
    Range kept_y, kept_z;   /* either may wrap */
    int total;              /* cells kept */
    int *start[ZONE_COUNT]; /* [total + 1]; halo atoms are counted from the first of them */
    int group_size; /* a GPU's list takes so many atoms of a column at once, which should be about a cube */
    float radius;   /* every pair nearer than this at a rebuild is listed: cutoff + skin, and a margin */
} CellGrid;

/* The number of a column's first cell, or -1 if the rank does not keep it. */
INLINE int column_cell(const CellGrid *cells, int y, int z) {
    y = wrap_index(y - cells->kept_y.first, cells->count[1]);
    z = wrap_index(z - cells->kept_z.first, cells->count[2]);
    bool kept = y < cells->kept_y.count && z < cells->kept_z.count;
    return kept ? (z * cells->kept_y.count + y) * cells->count[0] : -1;
}

typedef struct ALIGNED(8) {
    int32_t bin; /* -1 for an atom that takes no part */
    int32_t slot;
} SortSlot;

/* An atom can lie outside the kept columns only in a cycle that is already void. */
INLINE SortSlot take_cell_slot(const CellGrid *cells, Zone zone, Position at) {
    int column = column_cell(cells, part_of_edge(at.at[1] - cells->origin[1], cells->count[1]),
                             part_of_edge(at.at[2] - cells->origin[2], cells->count[2]));
    int cell = greater(column, 0) + part_of_edge(at.at[0], cells->count[0]);
    SortSlot taken = {cell, fetch_increment(&cells->start[zone][cell])};
    return taken;
}

#endif
