/* Keeps the Timings of device/timers.h.
 *
 * Steps that a GPU replays from a recording cannot be stamped without slowing them down. Their time is shared
 * out in the proportions of a few cycles that are run in between, unrecorded and one kernel at a time. */
#ifndef SLABMD_DEVICE_CLOCK_H
#define SLABMD_DEVICE_CLOCK_H

#include "backend.h"
#include "device/timers.h"

#define PHASE_REPLAY PHASE_COUNT

typedef struct {
    const Backend *backend;
    Timings timings;
    bool trace;
    bool stopped;  /* while a recording is made */
    bool sampling; /* what is timed now stands for the replayed steps too */

    Phase phase;
    double since; /* on a host back end */
    struct {
        Phase phase;
        bool sampling;
    } stamped[STAMP_COUNT]; /* what began at each stamp that has not been read yet */
    int stamps;
    double replayed, sampled[PHASE_COUNT];
} Clock;

void clock_init(Clock *clock, const Backend *backend, bool trace);
void clock_destroy(Clock *clock);

void clock_enter(Clock *clock, Phase phase);
void clock_note_message(Clock *clock, const char *name, double start, double end);
const Timings *clock_read(Clock *clock); /* waits for the device */
void clock_reset(Clock *clock);

#endif
