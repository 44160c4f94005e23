/* What the CPU runs in place of the kernel move_atoms, and of move_groups for waters. */
#ifndef SLABMD_CPU_SIMD_MOVE_H
#define SLABMD_CPU_SIMD_MOVE_H

#include "cpu/cpu.h"

void PER_ISA(move_free_atoms)(const View *shared, const MoveArguments *move, int count);
void PER_ISA(move_waters)(const View *shared, const MoveArguments *move);

#endif
