/* The parts of reading a system file that need no other rank. */
#ifndef SLABMD_IO_SYSTEM_READ_PARTS_H
#define SLABMD_IO_SYSTEM_READ_PARTS_H

#include "io/hdf5/h5.h"
#include "model/listing.h"

/* Large datasets are read this many numbers at a time. */
enum { BLOCK_NUMBERS = 3 << 16 };

/* Box, force field, settings and the number of atoms. */
void read_model(H5File *file, Model *model);

/* `node_ranks` ranks do this at once in one node's memory. */
void read_topology(H5File *file, Model *model, Listing *listing, int node_ranks);

#endif
