/* The passes of forces/tables/table_view.h over the CPU's pair list. */
#ifndef SLABMD_CPU_SIMD_TABULATED_H
#define SLABMD_CPU_SIMD_TABULATED_H

#include "cpu/simd/list.h"
#include "forces/tables/table_view.h"

/* `list->partial` must be all zero, and is left so. */
void PER_ISA(add_tabulated)(const PairList *list, const TableView *tables, Zone zone);

#endif
