/* A back end in use: the memory taken from it, its queues, its timers, and the State that every kernel sees.
 * On the CPU back end the "device" is the host itself. */
#ifndef SLABMD_DEVICE_DEVICE_H
#define SLABMD_DEVICE_DEVICE_H

#include "device/backend.h"
#include "device/timers.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    void *data;
    size_t bytes;
} Buffer;

/* Work that is in no hurry, which a CPU does while it waits for a message. Each call does a little, and
 * returns whether any is left. */
typedef struct {
    bool (*work)(void *context); /* null if there is none */
    void *context;
} Backlog;

typedef struct {
    const Backend *backend;
    State state;
    Timers timers;
    Control *control; /* the host's copy, as of device_read_control() */

    Backlog backlog;
    int64_t counted_pairs; /* of atoms that a CPU has within its lists' radius, roughly */
    int64_t counted_work;  /* of a step on a CPU, as of the last rebuild, in listed pairs of atoms */

    Queue queue; /* in use */
    bool forked[QUEUE_COUNT];
    bool may_pass_wait[QUEUE_COUNT]; /* nothing yet puts its later work after the last device_launch_wait() */

    Buffer *allocations;
    int allocation_count;
    size_t bytes, peak_bytes;
} Device;

void device_init(Device *device, const Backend *backend, bool trace);
void device_destroy(Device *device); /* and all memory that is still allocated */

void *device_allocate(Device *device, size_t count, size_t size); /* zeroed */
void device_release(Device *device, const void *memory);          /* null is allowed */
void *device_upload(Device *device, const void *values, size_t count, size_t size);

/* These two release `old`, which may be null. The first gives zeros, and the second the host's values. */
void *device_renew(Device *device, const void *old, size_t count, size_t size);
void *device_replace(Device *device, const void *old, const void *values, size_t count, size_t size);

/* Grows on demand, and loses its contents when it does. */
void *device_reserve(Device *device, Buffer *buffer, size_t bytes);

/* Counts memory that a back end has taken or given back by itself. */
void device_count_bytes(Device *device, int64_t change);

/* Ends the job if a list of this length is more than kernels can index. */
int device_limit(int64_t count);

/* The room for a count that varies: `capacity` itself, unless that is too little or far too much. */
int device_fit(const Device *device, int capacity, int64_t wanted);

/* These wait, so the host memory need be neither pinned nor kept. */
void device_copy(Device *device, void *to, const void *from, size_t bytes);
void *device_fetch(Device *device, const void *from, size_t count, size_t size); /* to be freed */
const Control *device_read_control(Device *device);

/* Sends later work to a queue. A side queue starts from where the main one stood at device_fork(), or else
 * at its first use since the last join. All three do nothing while phases are timed one by one. */
void device_use(Device *device, Queue queue);
void device_fork(Device *device, Queue queue);
void device_join(Device *device, Queue queue); /* leaves the main queue in use */

/* `arguments` begin with a State, which is filled in here. */
void device_launch(Device *device, Kernel kernel, void *arguments, size_t bytes, int count);

/* The same, for a kernel that spins until other ranks have signalled. A GPU may run independent queues one
 * after the other, and two GPUs need not choose alike. Each would then spin for a signal that the other keeps
 * back. So such kernels run in the order of their launches, which is the same on all ranks, whatever their
 * queues. */
void device_launch_wait(Device *device, Kernel kernel, void *arguments, size_t bytes, int count);

/* Whether such a kernel would now be held back for another queue's. */
static inline bool device_must_follow_wait(const Device *device) {
    return device->may_pass_wait[device->queue];
}

/* Runs a shared kernel (device/kernels.h) for each index below `count`. The call that is never made checks
 * the type of the arguments. */
#define LAUNCH(device, name, arguments, count) \
    (false ? name(arguments, 0) : device_launch(device, KERNEL(name), arguments, sizeof *(arguments), count))

void device_fill_words(Device *device, void *words, int32_t value,
                       size_t count); /* unless the step is idle */

void device_set_box(Device *device, const Box *box);

/* For the kernels that are launched from now on. */
static inline void device_enter_step(Device *device, int offset, bool rebuilds, Measure measures) {
    device->state.offset = offset;
    device->state.rebuilds = rebuilds;
    device->state.measures = (uint8_t)measures;
}

static inline void enter_phase(Device *device, Phase phase) {
    timers_enter(&device->timers, phase);
}

#ifdef __cplusplus
}
#endif

#endif
