/* Where the time goes. At any moment a rank is in exactly one phase, so the phases add up to the wall time.
 *
 * On a GPU the boundaries are stamped in the device's queue, so they show when work ran, not when it was
 * asked for. But a GPU runs most steps with their phases side by side. The time of those is shared out in the
 * proportions of a few cycles that are run in between as samples, one kernel at a time. */
#ifndef SLABMD_DEVICE_TIMERS_H
#define SLABMD_DEVICE_TIMERS_H

#include "device/backend.h"

typedef enum {
    PHASE_INTEGRATE,  /* kicks, drift, constraints, thermostat */
    PHASE_MIGRATE,    /* balancing, migration and the spatial sort */
    PHASE_HALO_PLAN,  /* choosing and importing a new halo */
    PHASE_LISTS,      /* neighbours, terms and constraint groups */
    PHASE_PACK,       /* coordinates or forces, into a message and off the device */
    PHASE_EXCHANGE,   /* waiting for messages of any kind */
    PHASE_UNPACK,     /* coordinates or forces, out of a message */
    PHASE_PAIRS,      /* among home atoms */
    PHASE_HALO_PAIRS, /* with halo atoms */
    PHASE_BONDED,     /* terms of three atoms and more; on a GPU, the listed pairs beside them too */
    PHASE_PME,
    PHASE_REDUCE,  /* waiting for all ranks to agree */
    PHASE_MEASURE, /* energies and checks */
    PHASE_OUTPUT,  /* all that happens between calls of simulation_advance() */
    PHASE_COUNT
} Phase;

extern const char *const phase_names[PHASE_COUNT];

/* One bar of a timeline. Lane 0 holds the phases and lane 1 the messages in flight. */
typedef struct {
    const char *name; /* static */
    int lane;
    double start, end; /* on wall_clock() */
} Span;

typedef struct {
    double seconds[PHASE_COUNT];
    int64_t rebuilds;
    int64_t halo_bytes;  /* of the coordinates that came in, and of their forces that went back */
    double halo_seconds; /* from the start to the finish of those exchanges, where the host leads them */
    Span *spans;         /* when tracing: the first MAX_SPANS */
    int span_count;
} Timings;

enum { MAX_SPANS = 200000 };

typedef struct {
    const Backend *backend;
    Timings timings;
    bool trace;
    bool overlapping; /* phases run side by side, and are not timed singly */
    bool sampling;    /* what is timed now stands for the overlapped steps too */

    Phase phase;
    Phase interrupted; /* by a wait for other ranks */
    double since;      /* on a CPU */
    struct {
        Phase phase;
        bool sampling;
    } stamped[STAMP_COUNT]; /* what began at each stamp that has not been read yet */
    int stamps;
    double overlapped, sampled[PHASE_COUNT];
} Timers;

void timers_init(Timers *timers, const Backend *backend, bool trace);
void timers_destroy(Timers *timers);

void timers_enter(Timers *timers, Phase phase);
void timers_note_wait(void *context, bool begins);     /* a WaitWatcher of comm/comm.h */
void timers_overlap(Timers *timers, bool overlapping); /* on a GPU */
void timers_note_message(Timers *timers, const char *name, double start, double end);
const Timings *timers_read(Timers *timers); /* waits for the device */
void timers_reset(Timers *timers);

#endif
