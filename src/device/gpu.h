/* Finding a card. cuda/runtime.cu answers; in a build without CUDA, device/no_gpu.c does. */
#ifndef SLABMD_DEVICE_GPU_H
#define SLABMD_DEVICE_GPU_H

#include "device/backend.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    char name[128];
    unsigned char identity[16]; /* tells it from the node's other cards, however they are numbered */
    bool has_code;              /* this build can run on it */
    bool mixes_processes;       /* their kernels run side by side (MPS), and not in slices of time */
} Card;

/* If there is none, `why` says what is missing. */
int gpu_count(char *why, size_t size);

Card gpu_select(int number);
const Backend *gpu_backend(void); /* on the selected card */

/* So many ranks' kernels run side by side on each card, and so fill it sooner. */
void gpu_share_among(int ranks);

/* From now on the host yields its core while it waits for the card, and does not spin. */
void gpu_yield_while_waiting(void);

#ifdef __cplusplus
}
#endif

#endif
