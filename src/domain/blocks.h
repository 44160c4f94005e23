/* The grid of blocks on the host: choosing it, and measuring it. Nothing here sends a message. */
#ifndef SLABMD_DOMAIN_BLOCKS_H
#define SLABMD_DOMAIN_BLOCKS_H

#include "domain/ownership.h"
#include "physics/box.h"

/* Of one block's halo, if the blocks are evenly spaced. */
double halo_volume(const Box *box, double width, const int count[3]);

/* z-slabs have the fewest neighbours, but their surface does not shrink as ranks are added. So another grid
 * is chosen if its halo, `width` wide, holds less than three quarters as much. */
void blocks_choose(const Box *box, double width, int ranks, int count[3]);

/* The grid with the least sum of its counts, along the first so many axes. In a tie, x is cut least. */
void blocks_nearest_cube(int ranks, int dimensions, int count[3]);

void blocks_init(BlockGrid *grid, const int count[3]); /* evenly spaced */
void blocks_destroy(BlockGrid *grid);

size_t face_count(const BlockGrid *grid, int axis); /* in all its sets */

Block block_of(const BlockGrid *grid, int rank);
HaloShape halo_shape(const Box *box, double width);

/* Whether the importer's halo reaches the other's block. */
bool block_imports_from(const BlockGrid *grid, const HaloShape *shape, int importer, int other);

/* Whether two different blocks share a face, an edge or a corner. */
bool blocks_touch(const BlockGrid *grid, int a, int b);

/* Which of `layers` equal layers along an axis a block reaches, with margins in position units. The range may
 * wrap. */
Range block_layers(const Block *block, int axis, int64_t below, int64_t above, int layers);

#endif
