/* Which step does what. All of it follows from the step's number and from figures that the ranks have agreed
 * on, so every rank queues the same work without a message. */
#ifndef SLABMD_MD_SCHEDULE_H
#define SLABMD_MD_SCHEDULE_H

#include "md/step.h"

/* What is known of the step that a run has come to. */
typedef enum {
    PLACED,  /* positions and velocities, as at the start */
    ON_STEP, /* those and the forces, as after a pause */
    DRIFTED  /* positions, and velocities that lack their second half kick */
} Footing;

/* Where the queued work ends. */
typedef struct {
    int64_t step;
    Footing footing;
    int age; /* steps since the rebuild; a step that computes forces at age 0 rebuilds */
} Cursor;

/* Steps that are queued together. All but the last are ordinary, and only the first may rebuild. So a few
 * kinds of segment make up any run, and each is worth keeping as a graph. */
typedef struct {
    int steps;
    bool rebuilds;
    bool ends_cycle; /* the next one rebuilds */
    StepWork last;
} Segment;

typedef struct {
    int64_t last_step;        /* of the run, or of its part up to a pause */
    int64_t next_observation; /* from the cursor on */
    int cycle_steps;          /* for which the lists should last */
    int most_steps;           /* in a segment */
} Horizon;

Segment next_segment(Cursor cursor, const Horizon *horizon, const Couplings *couplings);

/* The record of one of its steps. */
StepWork work_in_segment(const Segment *segment, int offset);

Cursor cursor_after(Cursor cursor, const Segment *segment);

#endif
