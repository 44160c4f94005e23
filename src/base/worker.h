/* A thread that does one task at a time for the main thread. It gets no signals. It must make no GPU call,
 * and may call MPI only in its turn (comm/mpi_calls.h). */
#ifndef SLABMD_BASE_WORKER_H
#define SLABMD_BASE_WORKER_H

typedef struct Worker Worker;

Worker *worker_create(void);
void worker_destroy(Worker *worker); /* waits for its task; takes null too */

/* The last task must have been waited for. Until this one has, whatever it uses is its own. */
void worker_start(Worker *worker, void (*task)(void *context), void *context);
void worker_wait(Worker *worker); /* returns at once if there is no task; takes null too */

#endif
