/* A loop around each shared kernel. The kernel reads copies of the view and its arguments, which none of its
 * stores can reach, so the compiler keeps their fields in registers. */
#include "cpu/cpu.h"
#include "cpu/simd/move.h"
#include "kernels/all.h"

#define KERNEL_LOOP(name, Arguments)                                            \
    static void loop_##name(const View *shared, const void *given, int count) { \
        const View view = *shared;                                              \
        const Arguments arguments = *(const Arguments *)given;                  \
        for (int i = 0; i < count; i++)                                         \
            name(&view, &arguments, i);                                         \
    }
KERNELS(KERNEL_LOOP)

#define KERNEL_ENTRY(name, Arguments) loop_##name,

static void launch(Kernel kernel, const View *view, const void *arguments, int count) {
    static void (*const loops[KERNEL_COUNT])(const View *, const void *, int) = {KERNELS(KERNEL_ENTRY)};
    if (kernel == KERNEL_move_atoms) {
        PER_ISA(move_free_atoms)(view, arguments, count);
    } else if (kernel == KERNEL_move_groups) { /* whose first indices are the other groups */
        PER_ISA(move_waters)(view, arguments);
        loop_move_groups(view, arguments, view->control->counts.other_groups);
    } else {
        loops[kernel](view, arguments, count);
    }
}

void PER_ISA(install_launch)(Backend *backend) {
    backend->launch = launch;
}
