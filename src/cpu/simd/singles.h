/* What is computed one pair at a time, apart from the files in which a Real is a vector. */
#ifndef SLABMD_CPU_SIMD_SINGLES_H
#define SLABMD_CPU_SIMD_SINGLES_H

#include "cpu/isa.h"
#include "forces/view.h"

void PER_ISA(add_strong_pair)(const ForceView *view, int i, int j, float force_over_r);
void PER_ISA(add_strong_tabulated)(const ForceView *view, int i, int j, float force_over_r);

#endif
