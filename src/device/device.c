#include "device/device.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"

void device_init(Device *device, const Backend *backend, bool trace) {
    *device = (Device){.backend = backend, .state.offset = BETWEEN_STEPS};
    timers_init(&device->timers, backend, trace);
    device->control = backend->allocate_pinned(sizeof(Control));
    memset(device->control, 0, sizeof(Control));
    device->state.control = device_allocate(device, 1, sizeof(Control));
    device->state.sums = device_allocate(device, (size_t)SUM_COUNT * SUM_STRIPES, sizeof(Sum));
}

void device_destroy(Device *device) {
    device->backend->wait();
    while (device->allocation_count)
        device_release(device, device->allocations[0].data);
    free(device->allocations);
    device->backend->release_pinned(device->control);
    timers_destroy(&device->timers);
}

void device_count_bytes(Device *device, int64_t change) {
    device->bytes += change;
    if (device->bytes > device->peak_bytes)
        device->peak_bytes = device->bytes;
}

static void *allocate_raw(Device *device, size_t bytes) {
    Buffer made = {device->backend->allocate(bytes ? bytes : 1), bytes};
    device->allocations = reallocate(device->allocations, device->allocation_count + 1, sizeof(Buffer));
    device->allocations[device->allocation_count++] = made;
    device_count_bytes(device, (int64_t)bytes);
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

void *device_upload(Device *device, const void *values, size_t count, size_t size) {
    void *memory = allocate_raw(device, count * size);
    device_copy(device, memory, values, count * size);
    return memory;
}

void *device_renew(Device *device, const void *old, size_t count, size_t size) {
    device_release(device, old);
    return device_allocate(device, count, size);
}

void *device_replace(Device *device, const void *old, const void *values, size_t count, size_t size) {
    device_release(device, old);
    return device_upload(device, values, count, size);
}

void *device_reserve(Device *device, Buffer *buffer, size_t bytes) {
    if (!buffer->data || bytes > buffer->bytes) {
        device_release(device, buffer->data);
        *buffer = (Buffer){allocate_raw(device, bytes), bytes};
    }
    return buffer->data;
}

int device_limit(int64_t count) {
    if (count > INT32_MAX / 8)
        fail_machine("a list of %lld entries is too long for one rank; use more ranks", (long long)count);
    return (int)count;
}

/* Counts scatter by about their root, so small ones get more to spare. */
static double with_slack(double slack, double count) {
    return count + slack * (count + 64 * sqrt(count));
}

int device_fit(const Device *device, int capacity, int64_t wanted) {
    double slack = device->backend->tuning.slack, enough = with_slack(slack, (double)wanted);
    if (wanted <= capacity && capacity <= with_slack(2 * slack, enough))
        return capacity;
    return device_limit((int64_t)enough);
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
    device_copy(device, device->control, device->state.control, sizeof(Control));
    return device->control;
}

void device_fork(Device *device, Queue queue) {
    if (!device->timers.overlapping || queue == MAIN_QUEUE || device->forked[queue])
        return;
    device->forked[queue] = true;
    device->may_pass_wait[queue] = device->may_pass_wait[MAIN_QUEUE];
    device->backend->queues->fork(queue);
}

void device_use(Device *device, Queue queue) {
    device_fork(device, queue);
    if (!device->timers.overlapping)
        return;
    device->queue = queue;
    device->backend->queues->use(queue);
}

void device_join(Device *device, Queue queue) {
    device_use(device, MAIN_QUEUE);
    if (!device->forked[queue])
        return;
    device->backend->queues->join(queue);
    device->may_pass_wait[MAIN_QUEUE] &= device->may_pass_wait[queue];
    device->forked[queue] = false;
}

void device_launch(Device *device, Kernel kernel, void *arguments, size_t bytes, int count) {
    *(State *)arguments = device->state;
    if (count > 0)
        device->backend->launch(kernel->number, arguments, bytes, count);
}

void device_launch_wait(Device *device, Kernel kernel, void *arguments, size_t bytes, int count) {
    if (device_must_follow_wait(device))
        device->backend->queues->follow_point();
    device_launch(device, kernel, arguments, bytes, count);
    bool any_is_forked = false;
    for (Queue queue = MAIN_QUEUE; queue < QUEUE_COUNT; queue++) {
        device->may_pass_wait[queue] = queue != device->queue;
        any_is_forked |= device->forked[queue];
    }
    if (any_is_forked)
        device->backend->queues->note_point();
}

void device_fill_words(Device *device, void *words, int32_t value, size_t count) {
    FillArguments fill = {.words = words, .value = value};
    LAUNCH(device, fill_words, &fill, (int)count);
}

void device_set_box(Device *device, const Box *box) {
    BoxArguments set = {.box = *box};
    LAUNCH(device, set_box, &set, 1);
}
