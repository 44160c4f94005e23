/* The plain pair list of --isa plain: for each atom, its partners of higher index. It is the one to read
 * first, and the one that the fast lists of cpu/simd/ are tested against.
 *
 *     first      | 0       | 4   | 6 | 6     | 9           atom i has partners[first[i]] up to
 *     partners   | 1 2 5 7 | 2 5 |   | 4 5 8 |             partners[first[i + 1]]
 *
 * Home atoms come before halo atoms, so a pair involves the halo exactly if its partner is a halo atom. */
#ifndef SLABMD_CPU_PLAIN_LIST_H
#define SLABMD_CPU_PLAIN_LIST_H

#include "device/device.h"
#include "forces/tables/table_view.h"

typedef struct {
    Device *device;
    size_t *first;
    int32_t *partners;
    size_t capacity; /* of partners */
} PlainList;

static inline Zone zone_of_pair(const ForceView *view, int partner) {
    return partner < home_count(&view->state) ? ZONE_HOME : ZONE_HALO;
}

/* In tables.c: the same loop as for Lennard-Jones, for pair tables and EAM. */
void plain_add_tabulated(void *self, const TableView *tables, Zone zone);

#endif
