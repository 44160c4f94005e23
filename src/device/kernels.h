/* The kernels that all back ends share. Each is a function `name(arguments, i)` that may run for all i at
 * once. It is defined in its module's *_kernels.h, which ends with a table of that file's kernels. The back
 * ends wrap every row of those tables: the CPU in a loop, CUDA in a __global__ function.
 *
 * The host does not know how many atoms a rank holds when a kernel runs. So a launch covers the capacity of
 * an array, and the kernel compares i with a count in the device's memory. */
#ifndef SLABMD_DEVICE_KERNELS_H
#define SLABMD_DEVICE_KERNELS_H

#include "device/box_change.h"

/* A kernel's place among all rows. md/all_kernels.c numbers them, since only it sees every table. */
typedef struct {
    int number;
} KernelEntry;
typedef const KernelEntry *Kernel;

#define KERNEL(name) (&kernel_entry_##name)

/* A row has the kernel's name, the type of its arguments, and the test for when it does nothing. */
#define DECLARE_KERNEL(name, Arguments, idle) extern const KernelEntry kernel_entry_##name;

/* Unlike Backend.fill, this leaves the words alone in an idle step. */
typedef struct {
    State state;
    int32_t *words;
    int32_t value;
} FillArguments;

INLINE void fill_words(const FillArguments *fill, int n) {
    fill->words[n] = fill->value;
}

/* For counters that are read even in a step that is idle. */
INLINE void fill_words_always(const FillArguments *fill, int n) {
    fill_words(fill, n);
}

INLINE bool is_never_idle(const State *state) {
    (void)state;
    return false;
}

typedef struct {
    State state;
    Box box;
} BoxArguments;

/* The device derives the metric itself, so that it has the same bits as after a barostat's change. */
INLINE void set_box(const BoxArguments *set, int thread) {
    (void)thread;
    adopt_box(set->state.control, &set->box);
}

#define DEVICE_KERNELS(X)                              \
    X(fill_words, FillArguments, is_idle)              \
    X(fill_words_always, FillArguments, is_never_idle) \
    X(set_box, BoxArguments, is_idle)
DEVICE_KERNELS(DECLARE_KERNEL)

#endif
