/* The box as the cell of a periodic lattice, for reading and writing files. */
#ifndef SLABMD_MODEL_LATTICE_H
#define SLABMD_MODEL_LATTICE_H

#include "physics/box.h"

/* Where a tilt is over half the edge that it runs along, takes other vectors of the same lattice, whose faces
 * lie as far apart as can be. */
void box_reduce(Box *box);

/* Between coordinates, with counts of box vectors to add, and Atom.position. Images wrap at +-2^19. */
void box_to_bits(const Box *box, const double position[3], const double image[3], int64_t bits[3]);
void box_from_bits(const Box *box, const int64_t bits[3], double position[3], int32_t image[3]);

#endif
