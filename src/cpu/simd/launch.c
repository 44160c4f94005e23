/* A loop around each shared kernel. The kernel reads a copy of its arguments, which none of its stores can
 * reach, so the compiler keeps their fields in registers. */
#include "cpu/simd/bonded.h"
#include "cpu/simd/lanes.h"
#include "cpu/simd/verlet.h"
#include "md/all_kernels.h"

#define KERNEL_LOOP(name, Arguments, idle)                     \
    static void loop_##name(const void *given, int count) {    \
        const Arguments arguments = *(const Arguments *)given; \
        if (!idle(&arguments.state))                           \
            for (int i = 0; i < count; i++)                    \
                name(&arguments, i);                           \
    }
KERNELS(KERNEL_LOOP)

#define KERNEL_ENTRY(name, Arguments, idle) loop_##name,

void PER_ISA(cpu_launch)(int kernel, const void *arguments, size_t bytes, int count) {
    static void (*const loops[KERNEL_COUNT])(const void *, int) = {KERNELS(KERNEL_ENTRY)};
    (void)bytes;
    /* Three kernels have versions in vectors, for launches that fill at least one. */
    if (kernel == KERNEL_NUMBER(integrate_atoms) && count >= LANES)
        PER_ISA(integrate_free_atoms)(arguments);
    else if (kernel == KERNEL_NUMBER(integrate_waters) && count >= LANES)
        PER_ISA(integrate_waters)(arguments);
    else if (kernel == KERNEL_NUMBER(term_forces) && count >= LANES)
        PER_ISA(add_term_forces)(arguments);
    else
        loops[kernel](arguments, count);
}
