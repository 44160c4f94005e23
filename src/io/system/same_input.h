/* Every rank opens the input for itself, and need not find the same file there: users copy inputs to each
 * node's disk, and a network file system may still show one node an older checkpoint. Unchecked, the run
 * would start from a mixture of two states, or hang. Both calls are collective, and leave the same error in
 * the file on all ranks. */
#ifndef SLABMD_IO_SYSTEM_SAME_INPUT_H
#define SLABMD_IO_SYSTEM_SAME_INPUT_H

#include "comm/comm.h"
#include "io/hdf5/h5.h"

/* Compares what all ranks have read so far. If only some of them have failed, the error says on which host.
 */
bool same_input_so_far(const Comm *comm, H5File *file);

typedef struct {
    const char *name;
    int columns;
} AtomDataset;

/* Compares the datasets of which each rank reads only its own rows. That costs nothing if all ranks have one
 * and the same file open; otherwise one rank reads each copy whole. */
bool same_input_rows(const Comm *comm, H5File *file, const AtomDataset *datasets, int count);

#endif
