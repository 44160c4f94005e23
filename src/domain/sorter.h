/* The host's half of the counting sorts in kernels/sort.h. */
#ifndef SLABMD_DOMAIN_SORTER_H
#define SLABMD_DOMAIN_SORTER_H

#include "device/device.h"

typedef struct {
    Device *device;
    Buffer edges, counts;
    int bins;
    int32_t *start; /* on the host: where each bin begins, and where the last one ends */
} Sorter;

void sorter_destroy(Sorter *sorter);

/* Marks each home atom with the bin of its key (see MarkArguments), and fills in `start`. */
void sorter_mark(Sorter *sorter, SortKey key, const int64_t *edges, int bins);

/* Writes the marked atoms out, bin after bin. `indices` and `forces` may be null. */
void sorter_pack(Sorter *sorter, Atom *records, int32_t *indices, int64_t *forces);

/* Makes `records` the atoms of a zone, sorted by cell. `indices` may be null. */
void place_in_cells(Device *device, Zone zone, Atom *records, int count, int32_t *indices);

/* Sorts the atoms of a rank that is alone, by way of `scratch`, without waiting for the device. */
void sort_in_place(Device *device, Atom *scratch);

#endif
