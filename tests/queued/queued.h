/* A stand-in for a GPU, so that a machine without one runs the host code that a GPU needs: queues, graphs,
 * idle steps, void cycles and messages between devices. `build/tests/slabmd-queued --backend cuda` uses it.
 *
 * It computes with the CPU back end, and so must give the CPU's checksum. But it does all work as late as a
 * GPU may, and the host cannot touch its memory. That shows a missing wait, fork or join, an argument that
 * has gone stale, and a device pointer read by the host. It cannot show races among a kernel's threads.
 *
 * The environment can change it:
 *
 *   QUEUED_EAGER=1      side queues run as early as they may, and not as late
 *   QUEUED_SLICED=1     processes take turns on the card, so the hosts signal each other's messages
 *   QUEUED_TIGHT=R      rank R, or `all`, has no spare room in any buffer, and its pair list is often full
 *   QUEUED_SIGNAL=R:S:N rank R raises signal S as its N-th graph begins to run
 *   QUEUED_UNREACHABLE=R:S   rank R cannot open the memory of rank S
 *   QUEUED_UNHEARD=R:S       it can, but what it stores there never arrives
 *   QUEUED_COUNTS=1     each rank ends by printing how many graphs it ran, and how often it was full */
#ifndef SLABMD_TESTS_QUEUED_H
#define SLABMD_TESTS_QUEUED_H

#include "device/backend.h"

/* memory.c */
void *card_allocate(size_t bytes);
void card_release(void *memory);
void *pinned_allocate(size_t bytes);
void pinned_release(void *memory);
bool is_on_card(const void *memory);
bool is_pageable(const void *memory); /* neither on a card nor pinned */
void unlock_card(void);               /* the host may touch its memory, until the matching lock_card() */
void lock_card(void);
extern const Sharing card_sharing;

/* queues.c */
typedef void Operation(void *arguments);
void enqueue(Operation *operation, const void *arguments, size_t bytes); /* keeps a copy of the arguments */
void finish_queue(void);                                                 /* the one in use */
void finish_all_queues(void);
void wait_for_queue(Queue other); /* the queue in use will, for what the other holds now */
void refuse_in_graph(const char *what);
extern const Queues card_queues;

/* backend.c */
void note_graph_run(void);
void note_rest(void); /* all queues have run dry */

#endif
