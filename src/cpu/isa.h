/* What the files of the CPU back end offer each other. Each file in simd/ is compiled once for each
 * instruction set, with ISA defined as its name, and what it offers carries that name. */
#ifndef SLABMD_CPU_ISA_H
#define SLABMD_CPU_ISA_H

#include "device/backend.h"
#include "forces/pme/fft.h"

#define JOIN_NAMES(name, isa) name##_##isa
#define NAME_FOR(name, isa) JOIN_NAMES(name, isa)
#define PER_ISA(name) NAME_FOR(name, ISA)

#define DECLARE_ISA(isa)                                                               \
    void cpu_launch_##isa(int kernel, const void *arguments, size_t bytes, int count); \
    extern const struct PairKernels cpu_pairs_##isa;                                   \
    extern const struct PmeKernels cpu_pme_##isa;
DECLARE_ISA(portable)
DECLARE_ISA(avx2)
DECLARE_ISA(avx512)
extern const struct PairKernels cpu_pairs_plain;

extern const FftOperations cpu_fft;
extern const Sharing cpu_sharing;

#endif
