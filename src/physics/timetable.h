/* What changes with time is a function of the step alone, so that a kernel can find it for itself, and a
 * continued run finds the same. */
#ifndef SLABMD_PHYSICS_TIMETABLE_H
#define SLABMD_PHYSICS_TIMETABLE_H

#include "physics/ramp.h"

/* The time since something began. */
typedef struct {
    int64_t step;
    double time, dt; /* at that step, and from one to the next */
} Clock;

INLINE double clock_at(Clock clock, int64_t step) {
    return clock.time + (double)(step - clock.step) * clock.dt;
}

/* A temperature. It goes linearly from point to point and is level beyond the ends. Without points it follows
 * the ramp. */
typedef struct {
    Ramp ramp;
    int count;
    const double (*points)[2]; /* rising times, and temperatures */
    double period;             /* after which it begins again; 0 for never */
    Clock clock;
} Timetable;

INLINE double timetable_at(const Timetable *table, int64_t step) {
    if (!table->count)
        return ramp_at(table->ramp, step);
    double time = clock_at(table->clock, step);
    if (table->period > 0)
        time -= table->period * floor(time / table->period);
    int next = 0;
    while (next < table->count && table->points[next][0] <= time)
        next++;
    if (next == 0 || next == table->count)
        return table->points[next ? next - 1 : 0][1];
    const double *from = table->points[next - 1], *to = table->points[next];
    return from[1] + (to[1] - from[1]) * ((time - from[0]) / (to[0] - from[0]));
}

#endif
