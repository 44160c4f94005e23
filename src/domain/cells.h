/* The size of the cells of domain/cell_grid.h, and their memory. */
#ifndef SLABMD_DOMAIN_CELLS_H
#define SLABMD_DOMAIN_CELLS_H

#include "device/device.h"
#include "domain/blocks.h"
#include "domain/cell_grid.h"

typedef struct {
    Device *device;
    CellGrid grid;
    Buffer start[ZONE_COUNT], scan_scratch;
} Cells;

/* How far things reach, as lengths. */
typedef struct {
    double list;  /* cutoff + skin */
    double group; /* no atom is farther from its group's leader */
    double halo;  /* its width, between home positions */
} Reach;

/* Lays cells over a block and its halo, for a system of so many atoms. */
void cells_plan(Cells *cells, const Box *box, int64_t atoms, int ranks, const Block *block, Reach reach);

void cells_clear(Cells *cells, Zone zone); /* before atoms take their slots */
void cells_scan(Cells *cells, Zone zone);  /* after */

#endif
