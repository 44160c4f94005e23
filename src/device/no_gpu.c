#include "device/gpu.h"

#ifndef SLABMD_CUDA
#include <stdio.h>

int gpu_count(char *why, size_t size) {
    snprintf(why, size, "this slabmd was built without CUDA");
    return 0;
}

/* With no card to select, these are never called. */
Card gpu_select(int number) {
    (void)number;
    return (Card){0};
}

void gpu_share_among(int ranks) {
    (void)ranks;
}

void gpu_yield_while_waiting(void) {}

const Backend *gpu_backend(void) {
    return NULL;
}
#endif
