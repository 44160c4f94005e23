/* A back end in use: the View of this rank's atoms, the memory behind it, and the clock. On the CPU back end
 * the "device" is the host itself. */
#ifndef SLABMD_DEVICE_DEVICE_H
#define SLABMD_DEVICE_DEVICE_H

#include "backend.h"
#include "device/clock.h"

/* Device memory that grows on demand. */
typedef struct {
    void *data;
    size_t bytes;
} Buffer;

typedef struct {
    const Backend *backend;
    View view;
    Clock clock;
    Control *control; /* the host's copy, as of device_read_control() */
    bool one_queue;   /* do not run kernels side by side */

    Buffer *allocations;
    int allocation_count;
    size_t bytes, pair_list_bytes, peak_bytes;
} Device;

void device_init(Device *device, const Backend *backend, bool trace);
void device_destroy(Device *device); /* and all memory that is still allocated */

void *device_allocate(Device *device, size_t count, size_t size); /* zeroed */
void device_release(Device *device, const void *memory);          /* null is allowed */
void *device_constant(Device *device, const void *values, size_t count, size_t size);

/* The contents are lost if it has to grow. */
void *device_reserve(Device *device, Buffer *buffer, size_t count, size_t size);
void device_reserve_pairs(Device *device, int longest_row);

/* These wait, so the host memory need be neither pinned nor kept. */
void device_copy(Device *device, void *to, const void *from, size_t bytes);
void *device_fetch(Device *device, const void *from, size_t count, size_t size); /* to be freed */
const Control *device_read_control(Device *device);

/* See Backend.use_queue. Nothing happens where there is one queue. */
void device_use_queue(Device *device, int queue);
void device_join(Device *device);

void device_launch(Device *device, Kernel kernel, const void *arguments, int count);

/* LAUNCH(device, move_atoms, count, .flags = MOVE_START) runs a kernel of kernels.h for each index below
 * `count`. */
#define LAUNCH(device, name, count, ...) \
    device_launch(device, KERNEL_##name, &(name##_arguments){__VA_ARGS__}, count)

static inline void enter_phase(Device *device, Phase phase) {
    clock_enter(&device->clock, phase);
}

#endif
