/* The CPU back end: one thread, the host's memory, and work that is done when its call returns. */
#ifndef SLABMD_CPU_CPU_H
#define SLABMD_CPU_CPU_H

#include "device/backend.h"

/* Instruction sets, in rising order. The first is portable code with the pairs of cpu/plain/. */
typedef enum { CPU_PLAIN, CPU_PORTABLE, CPU_AVX2, CPU_AVX512 } CpuIsa;

CpuIsa cpu_best_isa(void); /* that this processor runs and this build holds */
void cpu_name(char *name, size_t size);
const Backend *cpu_backend(CpuIsa isa);

void cpu_work_on_pieces(const struct PieceArguments *given);

#endif
