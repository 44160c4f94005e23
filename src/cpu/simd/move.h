/* What the CPU runs in place of the kernel move_atoms. */
#ifndef SLABMD_CPU_SIMD_MOVE_H
#define SLABMD_CPU_SIMD_MOVE_H

#include "cpu/cpu.h"

void PER_ISA(move_all_atoms)(const View *view, const MoveArguments *move, int count);

#endif
