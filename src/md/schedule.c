#include "md/schedule.h"

static const StepWork ORDINARY_STEP = {.computes = true, .finishes = true, .starts = true};

static int64_t earlier(int64_t a, int64_t b) {
    return a < b ? a : b;
}

/* From this step to the next at which a coupling is due; 0 if it is due now. */
static int64_t steps_until(const Coupling *coupling, int64_t step) {
    return (coupling->phase + coupling->period - step % coupling->period) % coupling->period;
}

/* The first step from the cursor on that is not ordinary, or that a segment may not go beyond. */
static int64_t end_of_segment(Cursor cursor, const Horizon *horizon, const Couplings *couplings) {
    if (cursor.footing != DRIFTED)
        return cursor.step;
    int steps = lesser(horizon->most_steps, greater(horizon->cycle_steps - cursor.age, 1));
    for (int n = 0; n < couplings->count; n++)
        steps = (int)earlier(steps, steps_until(&couplings->list[n], cursor.step) + 1);
    return earlier(cursor.step + steps - 1, earlier(horizon->next_observation, horizon->last_step));
}

/* A run's last step is always observed, so the step that goes on from it finds the virial there. */
static StepWork work_at(int64_t step, Footing footing, const Horizon *horizon, const Couplings *couplings) {
    StepWork work = {
        .computes = footing != ON_STEP, .finishes = footing == DRIFTED, .starts = step < horizon->last_step};
    work.observes = work.computes && (step == horizon->next_observation || !work.starts);
    work.measures = work.observes ? MEASURE_ALL : MEASURE_NOTHING;
    for (int n = 0; n < couplings->count; n++) {
        if (steps_until(&couplings->list[n], step) > 0)
            continue;
        work.couplings |= 1U << n;
        if (work.computes && !work.observes && couplings->list[n].needs_virial)
            work.measures = MEASURE_PRESSURE;
    }
    return work;
}

Segment next_segment(Cursor cursor, const Horizon *horizon, const Couplings *couplings) {
    int64_t last = end_of_segment(cursor, horizon, couplings);
    Segment segment = {.steps = (int)(last - cursor.step) + 1,
                       .last = work_at(last, cursor.footing, horizon, couplings)};
    segment.rebuilds = cursor.age == 0 && segment.last.computes;
    /* Where a coupling ends a segment anyway, a cycle that is nearly over ends too, which saves one. */
    int given_up = segment.last.couplings && segment.steps > 1 ? horizon->cycle_steps / 6 : 0;
    segment.ends_cycle = segment.last.starts && cursor.age + segment.steps >= horizon->cycle_steps - given_up;
    return segment;
}

StepWork work_in_segment(const Segment *segment, int offset) {
    StepWork work = offset == segment->steps - 1 ? segment->last : ORDINARY_STEP;
    work.rebuilds = segment->rebuilds && offset == 0;
    return work;
}

Cursor cursor_after(Cursor cursor, const Segment *segment) {
    int moves = segment->steps - !segment->last.starts;
    return (Cursor){cursor.step + moves, segment->last.starts ? DRIFTED : ON_STEP,
                    segment->ends_cycle ? 0 : cursor.age + moves};
}
