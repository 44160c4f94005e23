/* The kernels integrate_atoms and integrate_waters, in vectors. The bits are the kernels'. */
#ifndef SLABMD_CPU_SIMD_VERLET_H
#define SLABMD_CPU_SIMD_VERLET_H

#include "cpu/isa.h"
#include "md/integrate/verlet_formulas.h"

void PER_ISA(integrate_free_atoms)(const VerletArguments *shared);
void PER_ISA(integrate_waters)(const VerletArguments *shared);

#endif
