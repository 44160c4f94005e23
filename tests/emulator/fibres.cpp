/* Runs a kernel's blocks, with a fibre for each thread. A fibre is made once, and then serves that thread of
 * every block. Switching by the compiler's own setjmp and longjmp takes nanoseconds, where swapcontext()
 * would call the operating system. */
#undef _FORTIFY_SOURCE
#include <cuda_runtime.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

extern "C" {
#include "base/error.h"
}

dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace emulator {

void *launch_memory;

namespace {

constexpr int WARP = 32, MOST_THREADS = 1024;
constexpr size_t STACK_BYTES = 256 << 10;

enum Status { READY, AT_BARRIER, MEETING, DONE };

struct Place {
    void *registers[5];
};

struct Fibre {
    Place place;
    bool exists;
    Status status;
    unsigned lanes; /* that it waits to meet, and for what */
    Combine combine;
};

Fibre fibres[MOST_THREADS];
void *brought[MOST_THREADS];
unsigned meeting[MOST_THREADS / WARP]; /* the lanes of each warp that wait to meet */
Place scheduler;
const Work *kernel;
bool votes, outcome; /* of the barrier that threads are coming to, and of the last one */
const bool runs_backward = getenv("EMULATOR_BACKWARD");

__attribute__((noinline, no_sanitize_address)) void jump_to(Place *place) {
    __builtin_longjmp(place->registers, 1);
}

__attribute__((noinline, no_sanitize_address)) void switch_to(Place *to, Place *from) {
    if (!__builtin_setjmp(from->registers))
        jump_to(to);
}

void pause(Status status) {
    fibres[threadIdx.x].status = status;
    switch_to(&scheduler, &fibres[threadIdx.x].place);
}

void serve() {
    for (;;) {
        (*kernel)();
        pause(DONE);
    }
}

__attribute__((noinline, no_sanitize_address)) void start_fibre() {
    static ucontext_t context;
    void *stack = mmap(nullptr, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (stack == MAP_FAILED || getcontext(&context))
        fail_machine("emulator: cannot make a fibre");
    context.uc_stack = {stack, 0, STACK_BYTES};
    makecontext(&context, serve, 0);
    if (!__builtin_setjmp(scheduler.registers))
        setcontext(&context);
}

void resume(unsigned thread) {
    threadIdx.x = thread;
    if (replace(&fibres[thread].exists, true))
        switch_to(&fibres[thread].place, &scheduler);
    else
        start_fibre();
}

unsigned in_order(unsigned n, unsigned count) {
    return runs_backward ? count - 1 - n : n;
}

/* As far as it can go, which is as far ahead of the other warps as a GPU might let it. */
void run_warp(unsigned warp) {
    for (bool has_run = true; replace(&has_run, false);) {
        for (unsigned n = 0; n < WARP; n++) {
            if (unsigned thread = warp * WARP + in_order(n, WARP); fibres[thread].status == READY) {
                resume(thread);
                has_run = true;
            }
        }
    }
    if (meeting[warp])
        fail_machine("emulator: lanes %08x of warp %u of block %u wait for others that never come",
                     meeting[warp], warp, blockIdx.x);
}

void run_block(size_t shared_bytes) {
    memset(launch_memory, 0xCB, shared_bytes);
    for (unsigned thread = 0; thread < blockDim.x; thread++)
        fibres[thread].status = READY;
    for (bool any_waits = true; replace(&any_waits, false);) {
        for (unsigned n = 0; n < blockDim.x / WARP; n++)
            run_warp(in_order(n, blockDim.x / WARP));
        outcome = replace(&votes, false);
        for (unsigned thread = 0; thread < blockDim.x; thread++) {
            if (fibres[thread].status == AT_BARRIER) {
                fibres[thread].status = READY;
                any_waits = true;
            }
        }
    }
}

struct Shuffled {
    uint64_t value, result;
    int source;
};

void shuffle_all(void *const all[WARP], unsigned lanes) {
    for (unsigned left = lanes; left; left &= left - 1) {
        auto *own = static_cast<Shuffled *>(all[__builtin_ctz(left)]);
        if (!(lanes >> own->source & 1))
            fail_machine("emulator: a shuffle reads lane %d, which takes no part", own->source);
        own->result = static_cast<Shuffled *>(all[own->source])->value;
    }
}

void count_votes(void *const all[WARP], unsigned lanes) {
    unsigned ballot = 0;
    for (unsigned left = lanes; left; left &= left - 1)
        ballot |= *static_cast<unsigned *>(all[__builtin_ctz(left)]) << __builtin_ctz(left);
    for (unsigned left = lanes; left; left &= left - 1)
        *static_cast<unsigned *>(all[__builtin_ctz(left)]) = ballot;
}

} // namespace

bool barrier(bool vote) {
    votes = votes || vote;
    pause(AT_BARRIER);
    return outcome;
}

void meet(unsigned lanes, void *own, Combine combine) {
    unsigned thread = threadIdx.x, first = thread / WARP * WARP, &waiting = meeting[thread / WARP];
    brought[thread] = own;
    fibres[thread].lanes = lanes;
    fibres[thread].combine = combine;
    waiting |= 1U << thread % WARP;
    if (lanes & ~waiting)
        return pause(MEETING);
    for (unsigned left = lanes; left; left &= left - 1) {
        Fibre &other = fibres[first + __builtin_ctz(left)];
        if (other.lanes != lanes || other.combine != combine)
            fail_machine("emulator: the lanes of a warp meet for different things");
        other.status = READY;
    }
    if (combine)
        combine(brought + first, lanes);
    waiting &= ~lanes;
    pause(READY);
}

uint64_t shuffle(unsigned lanes, uint64_t value, int source) {
    Shuffled own = {value, 0, source};
    meet(lanes, &own, shuffle_all);
    return own.result;
}

cudaError_t launch(dim3 grid, dim3 block, size_t shared_bytes, Work thread) {
    if (!grid.x || !block.x || block.x % WARP || block.x > MOST_THREADS || shared_bytes > MOST_SHARED_BYTES)
        return cudaErrorInvalidValue;
    return queue([=] {
        if (cudaMalloc(&launch_memory, shared_bytes) != cudaSuccess)
            fail_machine("emulator: out of memory");
        kernel = &thread;
        gridDim = grid;
        blockDim = block;
        for (unsigned n = 0; n < grid.x * grid.y; n++) {
            unsigned number = in_order(n, grid.x * grid.y);
            blockIdx = dim3(number % grid.x, number / grid.x);
            run_block(shared_bytes);
        }
        cudaFree(launch_memory);
    });
}

} // namespace emulator

unsigned __ballot_sync(unsigned lanes, bool vote) { /* NOLINT(bugprone-reserved-identifier) */
    unsigned own = vote;
    emulator::meet(lanes, &own, emulator::count_votes);
    return own;
}
