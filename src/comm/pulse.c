#include "comm/pulse.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "base/error.h"
#include "base/memory.h"

struct Pulse {
    const Backend *backend;
    uint64_t *word;
    atomic_bool stops;
    pthread_t thread;
};

/* A nap counts for what was asked, however long it took. */
static void *beat(void *context) {
    Pulse *pulse = context;
    for (uint64_t now = 0; !pulse->stops; now += PULSE_NANOSECONDS) {
        store_word(pulse->word, now);
        nanosleep(&(struct timespec){.tv_nsec = PULSE_NANOSECONDS}, NULL);
    }
    return NULL;
}

Pulse *pulse_start(const Backend *backend) {
    Pulse *pulse = allocate(1, sizeof *pulse);
    pulse->backend = backend;
    pulse->word = backend->allocate_pinned(sizeof *pulse->word);
    *pulse->word = 0;
    int failure = pthread_create(&pulse->thread, NULL, beat, pulse);
    if (failure)
        fail_machine("cannot start a thread: %s", strerror(failure));
    return pulse;
}

void pulse_stop(Pulse *pulse) {
    if (!pulse)
        return;
    pulse->stops = true;
    pthread_join(pulse->thread, NULL);
    pulse->backend->release_pinned(pulse->word);
    free(pulse);
}

const uint64_t *pulse_word(const Pulse *pulse) {
    return pulse->word;
}
