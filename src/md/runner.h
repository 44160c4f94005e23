/* The loop around md_step(). It queues segments, and reads their reports a little later, so that a GPU always
 * has work while the host looks at the earlier steps. On a CPU a segment is one step, which is done when it
 * has been queued. Every call is collective. */
#ifndef SLABMD_MD_RUNNER_H
#define SLABMD_MD_RUNNER_H

#include "md/graphs.h"
#include "md/plan.h"

/* Whoever wants to know how the run goes. */
typedef struct {
    void *context;

    /* The first step from this one on that is to be observed. It is asked ahead of the observations, and
     * perhaps more than once, so the answer must depend on the step alone. */
    int64_t (*next_observation)(void *context, int64_t step);

    /* Gets each observation, in order. False ends the run, and must be the same on all ranks. */
    bool (*take_observation)(void *context, int64_t step, const Observation *observation, Error *error);

    /* Asked on each rank, many times a second while steps are short. True on any rank stops all at one step
     * soon after. */
    bool (*should_stop)(void *context, int64_t step);
} Client;

typedef struct {
    Cursor cursor; /* where it begins */
    Segment segment;
} QueuedSegment;

typedef struct {
    Md md;
    Model *model; /* whose box and PME grid follow the run */
    Plan plan;
    Graphs graphs;
    int longest_segment,
        steps_ahead; /* that one graph may hold, and that are queued beyond the oldest segment */

    Cursor cursor;
    int64_t last_step;
    QueuedSegment queue[MARK_COUNT]; /* [number % MARK_COUNT] */
    uint32_t queued, retired;        /* numbers of segments */

    bool wants_plan;  /* as soon as the device is at rest */
    int void_steps;   /* in a row */
    double moved;     /* the farthest that an atom had gone since the rebuild, at the last drift */
    bool wishes_stop; /* this rank does */
    bool stopped;     /* all ranks know of such a wish */
} Runner;

void runner_init(Runner *runner, Md md, Model *model, Skin skin, bool balances);
void runner_destroy(Runner *runner);

/* Goes on to the full step `last_step`, or less far after a wish to stop, and observes there. It leaves the
 * device at rest. False, with the error set, if the run has gone wrong. */
bool runner_run(Runner *runner, int64_t last_step, const Client *client, Error *error);

void runner_forget_stop(Runner *runner); /* so that a run which was stopped can go on */

/* Computes the forces where the atoms are, and observes them. This comes once, before the first run. */
bool runner_evaluate(Runner *runner, const Client *client, Error *error);

#endif
