/* What the device does between the segments of device/state.h. Each kernel is one thread. */
#ifndef SLABMD_MD_SEGMENT_KERNELS_H
#define SLABMD_MD_SEGMENT_KERNELS_H

#include "device/backend.h"

/* What the host learns of a segment. All but the counts of atoms is the same on all ranks. */
typedef struct {
    AtomCounts atoms;
    int32_t steps_taken;
    bool is_halted; /* all that is queued after it is idle */
    GlobalStatus status;
} SegmentReport;

typedef struct {
    State state;
    SegmentReport *reports; /* in the host's pinned memory: [segment % MARK_COUNT] */
    int steps;
    bool starts;     /* the last of them starts the next step */
    bool ends_cycle; /* and the next step rebuilds, so it is no harm if the lists are now stale */
} CloseArguments;

INLINE void open_cycle(Control *control) {
    control->status.halt = control->status.moved2 = control->status.most_atoms = 0;
    for (int axis = 0; axis < 3; axis++)
        control->scaling[axis] = 1;
    limit_displacement(control);
}

INLINE void close_segment(const CloseArguments *close, int thread) {
    (void)thread;
    Control *control = close->state.control;
    GlobalStatus *status = &control->status;
    int taken = lesser(close->steps, HALT_ALL - (int)status->halt);
    bool is_only_stale = !status->full && !status->outgrown && first_fault(status) == FAULT_COUNT;
    bool halts = status->halt && !(is_only_stale && taken == close->steps && close->ends_cycle);
    SegmentReport report = {control->atoms, taken, halts, *status};
    close->reports[control->segments++ % MARK_COUNT] = report;

    int moves = taken - (taken == close->steps && !close->starts);
    control->first_step += moves;
    control->history.has_stepped |= moves > 0;
    control->is_halted = halts;
    if (halts)
        status->halt = HALT_ALL;
    else if (close->ends_cycle)
        open_cycle(control);
}

typedef struct {
    State state;
    int64_t step;
    PlanLimits limits;
} ResumeArguments;

/* Before a rebuild that the last segment did not foresee. */
INLINE void resume_steps(const ResumeArguments *resume, int thread) {
    (void)thread;
    Control *control = resume->state.control;
    GlobalStatus *status = &control->status;

    /* PME begins beside a rebuild, so it may find a fault in a step that then turns out void. That step will
     * be taken again, and only then does its fault count. */
    status->fault[FAULT_PME] = 0;
    status->full = status->outgrown = 0;
    control->is_halted = false;
    control->first_step = resume->step;
    control->limits = resume->limits;
    open_cycle(control);
}

#define SEGMENT_KERNELS(X)                    \
    X(close_segment, CloseArguments, is_idle) \
    X(resume_steps, ResumeArguments, is_idle)
SEGMENT_KERNELS(DECLARE_KERNEL)

#endif
