/* The parts of reading a system file. */
#ifndef SLABMD_IO_SYSTEM_READ_PARTS_H
#define SLABMD_IO_SYSTEM_READ_PARTS_H

#include "comm/comm.h"
#include "io/hdf5/h5.h"
#include "model/listing.h"

/* Large datasets are read this many numbers at a time. */
enum { BLOCK_NUMBERS = 3 << 16 };

/* Box, force field, settings and the number of atoms. It needs no other rank. */
void read_model(H5File *file, Model *model);

/* Collective. The terms of the listing's atoms, and the tables of parameters. */
void read_topology(const Comm *comm, H5File *file, Model *model, Listing *listing);

#endif
