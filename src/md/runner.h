/* Runs md_step() over a stretch of steps, and keeps the plan that it needs: the skin, the faces of the
 * blocks, and the size of every buffer. All ranks see the same GlobalStatus, so they change their plans at
 * the same step.
 *
 * A stretch begins and ends with positions, velocities and forces at one step. In between, the positions are
 * one drift ahead. Every call is collective. */
#ifndef SLABMD_MD_RUNNER_H
#define SLABMD_MD_RUNNER_H

#include "domain/balance.h"
#include "md/graphs.h"

/* Asked on each rank, many times a second while steps are short. True on any rank stops all at one step soon
 * after. */
typedef struct {
    bool (*should_stop)(void *context, int64_t step);
    void *context;
} StopCallback;

typedef struct {
    Md md;
    Skin skin;
    Graphs graphs;
    Balancer balancer;
    bool balances;

    int64_t step;       /* of the positions */
    int64_t to_step;    /* where the stretch ends */
    int age;            /* steps since the rebuild */
    double moved;       /* the farthest that an atom had gone since the rebuild, at the last drift */
    bool must_rebuild;  /* before the next forces */
    bool stopped;       /* by a StopCallback */
    int64_t fault_step; /* if the device's GlobalStatus holds a fault: the step of the last forces */
} Runner;

void runner_init(Runner *runner, Md md, Skin skin, bool balances, int64_t step);
void runner_destroy(Runner *runner);

/* Rebuilds, and computes the forces where the atoms are. False after a fault. */
bool runner_evaluate(Runner *runner);

/* A stretch is these two calls. The first makes its first drift. The second takes it to `to_step`, or less
 * far if `stop` (which may be null) says so, and returns false after a fault. */
void runner_start(Runner *runner, int64_t to_step);
bool runner_finish(Runner *runner, const StopCallback *stop);

/* Forgets a StopCallback's wish, so that the next stretch runs. */
void runner_resume(Runner *runner);

/* Between those two: the positions are now fractions of this box, and PME has this grid. */
void runner_set_box(Runner *runner, const Box *box, bool forces_hold);

#endif
