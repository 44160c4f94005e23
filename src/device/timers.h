/* Where the time goes. At any moment a rank is in exactly one phase, so the phases add up to the wall time.
 * On a GPU the boundaries are stamped in the device's queue, so they show when work ran, not when it was
 * asked for. */
#ifndef SLABMD_DEVICE_TIMERS_H
#define SLABMD_DEVICE_TIMERS_H

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    PHASE_INTEGRATE,  /* kicks, drift, constraints, thermostat */
    PHASE_MIGRATE,    /* balancing, migration and the spatial sort */
    PHASE_HALO_PLAN,  /* choosing and importing a new halo */
    PHASE_LISTS,      /* neighbours, terms and constraint groups */
    PHASE_PACK,       /* coordinates or forces, into a message and off the device */
    PHASE_EXCHANGE,   /* waiting for such messages */
    PHASE_UNPACK,     /* and out of them */
    PHASE_PAIRS,      /* among home atoms */
    PHASE_HALO_PAIRS, /* between home and halo atoms */
    PHASE_BONDED,     /* terms of three atoms and more; links are computed with the pairs */
    PHASE_PME,
    PHASE_REDUCE,  /* waiting for all ranks to agree that the step stands */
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
    int64_t halo_bytes;  /* of coordinates and forces sent */
    double halo_seconds; /* from the start to the finish of those exchanges */
    Span *spans;         /* when tracing: the first MAX_SPANS */
    int span_count;
} Timings;

enum { MAX_SPANS = 200000 };

double wall_clock(void); /* seconds; monotonic, from an arbitrary start */

#endif
