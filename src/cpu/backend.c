#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "cpu/cpu.h"
#include "cpu/isa.h"

static void copy(void *to, const void *from, size_t bytes) {
    if (bytes)
        memmove(to, from, bytes);
}

static void fill(void *memory, int byte, size_t bytes) {
    if (bytes)
        memset(memory, byte, bytes);
}

static void wait_for_nothing(void) {}

static void scan(int32_t *values, int count, void *scratch) {
    (void)scratch;
    int32_t sum = 0;
    for (int n = 0; n < count; n++) {
        int32_t value = values[n];
        values[n] = sum;
        sum += value;
    }
}

static size_t no_scratch(int count) {
    (void)count;
    return 0;
}

#define BACKEND_FOR(isa, list)                                                                               \
    {                                                                                                        \
        .tuning = {.column_width = 1.5f,                                                                     \
                   .cube_atoms = 16.0f,                                                                      \
                   .cell_atoms = 2.0f,                                                                       \
                   .build_per_neighbour = 1.0f,                                                              \
                   .build_per_atom = 130.0f,                                                                 \
                   .build_per_rebuild = 10000.0f,                                                            \
                   .term_work = 0.3f,                                                                        \
                   .lanes = 1,                                                                               \
                   .slack = 0.08f},                                                                          \
        .allocate = allocate_aligned, .release = free, .allocate_pinned = allocate_aligned,                  \
        .release_pinned = free, .copy = copy, .fill = fill, .wait = wait_for_nothing,                        \
        .launch = cpu_launch_##isa, .scan = scan, .scan_scratch_bytes = no_scratch, .sharing = &cpu_sharing, \
        .pairs = &cpu_pairs_##list, .pme = &cpu_pme_##isa, .work_on_pieces = cpu_work_on_pieces              \
    }

const Backend *cpu_backend(CpuIsa isa) {
    static const Backend backends[] = {
        [CPU_PLAIN] = BACKEND_FOR(portable, plain),
        [CPU_PORTABLE] = BACKEND_FOR(portable, portable),
#ifdef SLABMD_AVX
        [CPU_AVX2] = BACKEND_FOR(avx2, avx2),
        [CPU_AVX512] = BACKEND_FOR(avx512, avx512),
#endif
    };
    if (isa > cpu_best_isa())
        fail_machine("this processor lacks the instruction set that was asked for");
    return &backends[isa];
}
