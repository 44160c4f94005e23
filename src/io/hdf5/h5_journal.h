/* An HDF5 file driver under which a growing file is whole at every moment, whenever the job is killed.
 *
 * HDF5 writes its changes in order of address, so a kill in between can leave an index that points at
 * nothing. This driver lets new data and new index nodes through, as nothing points at them yet. It holds
 * back all changes to the structure that is already there, and a commit makes them in an order that is safe:
 *
 * 1. The superblock, which has the file's length: readers follow no pointer beyond it.
 * 2. The nodes of the B-trees that index the chunks, from the root down. When a node splits, its parent must
 *    know the new node before the old one gives up any entry.
 * 3. The datasets' headers, which have their lengths. Those in the file's first page go last, in one write.
 *
 * A kill can cut a write short only between pages of memory, and the driver lets no node or header cross from
 * one page into the next. What it writes is an ordinary HDF5 file. */
#ifndef SLABMD_IO_HDF5_H5_JOURNAL_H
#define SLABMD_IO_HDF5_H5_JOURNAL_H

#include "io/hdf5/h5.h"

/* Property lists for creating such a file, and for access to it. Negative on failure. */
hid_t h5_journal_creation(void);
hid_t h5_journal_access(void);

/* Flushes the file and makes the changes. Any that are not committed are lost when it is closed. */
void h5_journal_commit(H5File *file);

/* Forces what has been committed on to the disk. */
void h5_journal_sync(H5File *file);

#endif
