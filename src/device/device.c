#include "device/device.h"

#include <stdlib.h>

#include "base/memory.h"

void device_init(Device *device, const Backend *backend, bool trace) {
    *device = (Device){.backend = backend, .view.slot = NOT_REPLAYING};
    clock_init(&device->clock, backend, trace);
    device->control = backend->allocate_pinned(sizeof(Control));
    device->view.control = device_allocate(device, 1, sizeof(Control));
    device->view.sums = device_allocate(device, (size_t)SUM_COUNT * SUM_STRIPES, sizeof(Sum));
}

void device_destroy(Device *device) {
    device->backend->wait();
    while (device->allocation_count)
        device_release(device, device->allocations[0].data);
    free(device->allocations);
    device->backend->release_pinned(device->control);
    clock_destroy(&device->clock);
    device->backend->close();
}

static void note_peak(Device *device) {
    if (device->bytes + device->pair_list_bytes > device->peak_bytes)
        device->peak_bytes = device->bytes + device->pair_list_bytes;
}

static void *allocate_raw(Device *device, size_t bytes) {
    Buffer made = {device->backend->allocate(bytes ? bytes : 1), bytes};
    device->allocations = reallocate(device->allocations, device->allocation_count + 1, sizeof(Buffer));
    device->allocations[device->allocation_count++] = made;
    device->bytes += bytes;
    note_peak(device);
    return made.data;
}

void *device_allocate(Device *device, size_t count, size_t size) {
    void *memory = allocate_raw(device, count * size);
    device->backend->fill(memory, 0, count * size);
    return memory;
}

void device_release(Device *device, const void *memory) {
    for (int n = 0; n < device->allocation_count; n++) {
        if (device->allocations[n].data == memory) {
            device->bytes -= device->allocations[n].bytes;
            device->backend->release(device->allocations[n].data);
            device->allocations[n] = device->allocations[--device->allocation_count];
            return;
        }
    }
}

void *device_constant(Device *device, const void *values, size_t count, size_t size) {
    void *memory = allocate_raw(device, count * size);
    device_copy(device, memory, values, count * size);
    return memory;
}

void *device_reserve(Device *device, Buffer *buffer, size_t count, size_t size) {
    if (!buffer->data || count * size > buffer->bytes) {
        device_release(device, buffer->data);
        buffer->bytes = (count + count / 8 + 64) * size;
        buffer->data = allocate_raw(device, buffer->bytes);
    }
    return buffer->data;
}

void device_reserve_pairs(Device *device, int longest_row) {
    device->pair_list_bytes = device->backend->reserve_pairs(&device->view, longest_row);
    note_peak(device);
}

void device_copy(Device *device, void *to, const void *from, size_t bytes) {
    if (bytes)
        device->backend->copy(to, from, bytes);
    device->backend->wait();
}

void *device_fetch(Device *device, const void *from, size_t count, size_t size) {
    void *copy = allocate(count, size);
    device_copy(device, copy, from, count * size);
    return copy;
}

const Control *device_read_control(Device *device) {
    device_copy(device, device->control, device->view.control, sizeof(Control));
    return device->control;
}

void device_use_queue(Device *device, int queue) {
    if (device->backend->use_queue && !device->one_queue)
        device->backend->use_queue(queue);
}

void device_join(Device *device) {
    if (device->backend->join)
        device->backend->join();
}

void device_launch(Device *device, Kernel kernel, const void *arguments, int count) {
    if (count > 0)
        device->backend->launch(kernel, &device->view, arguments, count);
}
