#include "base/worker.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"

struct Worker {
    pthread_t thread;
    sem_t started, finished;
    void (*task)(void *context); /* null tells the thread to end */
    void *context;
    bool is_busy;
};

static void post(sem_t *semaphore) {
    if (sem_post(semaphore) != 0)
        fail_machine("cannot wake a thread");
}

static void await(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0)
        if (errno != EINTR)
            fail_machine("cannot wait for a thread");
}

static void *serve(void *self) {
    Worker *worker = self;
    for (await(&worker->started); worker->task; await(&worker->started)) {
        worker->task(worker->context);
        post(&worker->finished);
    }
    return NULL;
}

/* The thread inherits a mask that blocks all signals, so that they go on reaching the main thread. */
Worker *worker_create(void) {
    Worker *worker = allocate(1, sizeof *worker);
    sigset_t all, old;
    if (sigfillset(&all) != 0 || sem_init(&worker->started, 0, 0) != 0 ||
        sem_init(&worker->finished, 0, 0) != 0 || pthread_sigmask(SIG_SETMASK, &all, &old) != 0 ||
        pthread_create(&worker->thread, NULL, serve, worker) != 0 ||
        pthread_sigmask(SIG_SETMASK, &old, NULL) != 0)
        fail_machine("cannot start a thread");
    return worker;
}

void worker_start(Worker *worker, void (*task)(void *context), void *context) {
    worker->task = task;
    worker->context = context;
    worker->is_busy = true;
    post(&worker->started);
}

void worker_wait(Worker *worker) {
    if (!worker || !worker->is_busy)
        return;
    await(&worker->finished);
    worker->is_busy = false;
}

void worker_destroy(Worker *worker) {
    if (!worker)
        return;
    worker_wait(worker);
    worker_start(worker, NULL, NULL);
    pthread_join(worker->thread, NULL);
    sem_destroy(&worker->started);
    sem_destroy(&worker->finished);
    free(worker);
}
