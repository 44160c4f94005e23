/* Bonded terms and listed pairs in batches, whose loops the compiler vectorises. They call the formulas that
 * the shared kernels do, and so give the same bits. */
#ifndef SLABMD_CPU_SIMD_BONDED_H
#define SLABMD_CPU_SIMD_BONDED_H

#include "cpu/isa.h"
#include "forces/view.h"

/* In place of the kernel term_forces. */
void PER_ISA(add_term_forces)(const ForceView *view);

void PER_ISA(add_listed_forces)(const ForceView *view);

#endif
