#include "base/memory.h"

#include <stdint.h>
#include <stdlib.h>

#include "base/error.h"

static void *checked(void *memory, size_t count, size_t size) {
    if (!memory)
        fail_machine("out of host memory: cannot allocate %.1f MB more; use more nodes or fewer atoms",
                     1e-6 * (double)count * (double)size);
    return memory;
}

void *allocate(size_t count, size_t size) {
    return checked(calloc(count ? count : 1, size ? size : 1), count, size);
}

void *allocate_aligned(size_t bytes) {
    void *memory = NULL;
    return checked(posix_memalign(&memory, 256, bytes ? bytes : 1) == 0 ? memory : NULL, bytes, 1);
}

void *reallocate(void *old, size_t count, size_t size) {
    if (size && count > SIZE_MAX / size)
        return checked(NULL, count, size);
    size_t bytes = count * size;
    return checked(realloc(old, bytes ? bytes : 1), count, size);
}
