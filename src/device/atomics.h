/* Updates that many threads make at once. A CPU rank has one thread, so here they are plain assignments;
 * cuda/atomics.cuh has the GPU's. */
#ifndef SLABMD_DEVICE_ATOMICS_H
#define SLABMD_DEVICE_ATOMICS_H

#include "physics/portable.h"

#ifdef __CUDACC__
#include "atomics.cuh"
#else
#include <sched.h>

#include "base/clock.h"

INLINE void atomic_add(int64_t *total, int64_t term) {
    *total = (int64_t)((uint64_t)*total + (uint64_t)term);
}

INLINE void atomic_add_word(int32_t *total, int32_t term) {
    *total = (int32_t)((uint32_t)*total + (uint32_t)term);
}

INLINE void atomic_max(int64_t *largest, int64_t value) {
    *largest = value > *largest ? value : *largest;
}

/* The same, for a value that all threads raise. */
INLINE void shared_max(int64_t *largest, int32_t value) {
    atomic_max(largest, value);
}

/* Reserves `count` places and returns the first. For a counter that many threads share. */
INLINE int fetch_add(int32_t *counter, int count) {
    *counter += count;
    return *counter - count;
}

/* Reserves one place, at a counter that few threads share. */
INLINE int fetch_increment(int32_t *counter) {
    return (*counter)++;
}

/* Threads that are about to add to the same totals may first pool their terms. One of them is left with the
 * sums, and gets a number by which to choose a stripe; the others get -1. */
INLINE int pool_terms(const int64_t *terms, int count) {
    (void)terms, (void)count;
    return 0;
}

/* An empty entry holds -1. */
INLINE bool store_if_empty(int32_t *entry, int32_t value) {
    bool empty = *entry < 0;
    *entry = empty ? value : *entry;
    return empty;
}

/* Between processes. Whoever sees a signalled word also sees all that its sender stored before. */
INLINE void signal_word(uint64_t *word, uint64_t value) {
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
}

/* The same for a word that stands alone. */
INLINE void store_word(uint64_t *word, uint64_t value) {
    __atomic_store_n(word, value, __ATOMIC_RELAXED);
}

/* Makes signals of the words that this thread stores next. */
INLINE void fence_between_processes(void) {
    __atomic_thread_fence(__ATOMIC_ACQ_REL);
}

INLINE uint64_t poll_word(const uint64_t *word) {
    return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

/* For a loop that polls: lets others run, and returns the time in nanoseconds. */
INLINE int64_t pause_polling(void) {
    sched_yield();
    return (int64_t)(1e9 * wall_clock());
}
#endif

#endif
