#include "comm/pulse.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "base/memory.h"
#include "base/worker.h"

struct Pulse {
    const Backend *backend;
    uint64_t *word;
    atomic_bool stops;
    Worker *worker;
};

/* A nap counts for what was asked, however long it took. */
static void beat(void *context) {
    Pulse *pulse = context;
    for (uint64_t now = 0; !pulse->stops; now += PULSE_NANOSECONDS) {
        store_word(pulse->word, now);
        nanosleep(&(struct timespec){.tv_nsec = PULSE_NANOSECONDS}, NULL);
    }
}

Pulse *pulse_start(const Backend *backend) {
    Pulse *pulse = allocate(1, sizeof *pulse);
    pulse->backend = backend;
    pulse->word = backend->allocate_pinned(sizeof *pulse->word);
    *pulse->word = 0;
    pulse->worker = worker_create();
    worker_start(pulse->worker, beat, pulse);
    return pulse;
}

void pulse_stop(Pulse *pulse) {
    if (!pulse)
        return;
    pulse->stops = true;
    worker_destroy(pulse->worker);
    pulse->backend->release_pinned(pulse->word);
    free(pulse);
}

const uint64_t *pulse_word(const Pulse *pulse) {
    return pulse->word;
}
