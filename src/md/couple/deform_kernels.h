/* Straining the box at a set rate. Each edge is a function of the time alone, and every few steps the box
 * jumps to it. Bodies follow as they do under the barostat. The work of a jump with the strain e is -e (P V),
 * by the trapezoid rule: half with the pressure before it, and half with that of the next step. */
#ifndef SLABMD_MD_COUPLE_DEFORM_KERNELS_H
#define SLABMD_MD_COUPLE_DEFORM_KERNELS_H

#include "md/couple/strain_kernels.h"
#include "physics/timetable.h"

/* A Deformation of model/protocol.h. The edge is (start_length + speed t) exp(true_rate t). */
typedef struct {
    double start_length; /* 0 for an axis that is left alone */
    double speed, true_rate;
    double duration; /* may be infinite */
    Clock clock;
    bool keeps_volume; /* in place of all that: it makes up for the others */
} EdgeRule;

typedef struct {
    union {
        State state;
        StrainArguments strain;
    };
    EdgeRule edges[3];
    int barostat_interval; /* 0 if a jump need not avoid the barostat's */
    int64_t last_step;     /* at which the edges come to their ends */
} DeformArguments;

/* One thread, after the drift. The barostat learns from what its own strain does to the pressure, so a jump
 * that would come with one is left to the next. */
INLINE void deform_box(const DeformArguments *deform, int thread) {
    (void)thread;
    const State *state = &deform->state;
    const int64_t step = current_step(state);
    const bool waits =
        deform->barostat_interval && step % deform->barostat_interval == 0 && step + 1 != deform->last_step;
    double factor[3], growth = 1, yielding = 0, strain[3];
    for (int axis = 0; axis < 3; axis++) {
        const EdgeRule *rule = &deform->edges[axis];
        const double time = fmax(0.0, fmin(clock_at(rule->clock, step + 1), rule->duration));
        const double length = (rule->start_length + rule->speed * time) * exp(rule->true_rate * time);
        const bool moves = rule->start_length > 0 && !rule->keeps_volume && !waits;
        /* A box that is squeezed to nothing must first meet the host's test of its width. */
        factor[axis] = moves ? fmax(length / state->control->box.edges[axis], 0x1p-10) : 1;
        growth *= factor[axis];
        yielding += rule->keeps_volume;
    }
    for (int axis = 0; axis < 3; axis++) {
        factor[axis] = deform->edges[axis].keeps_volume ? pow(growth, -1 / yielding) : factor[axis];
        strain[axis] = log(factor[axis]);
        note_work(state, -0.5 * strain[axis] * present_pv(state, axis));
    }
    note_work(state, apply_strain(&deform->strain, strain, factor));
}

/* One thread, in the step after a jump. */
INLINE void close_jump(const DeformArguments *deform, int thread) {
    (void)thread;
    for (int axis = 0; axis < 3; axis++) {
        double *strain = &deform->strain.last->strain[axis];
        note_work(&deform->state, -0.5 * *strain * present_pv(&deform->state, axis));
        *strain = 0;
    }
}

#define DEFORM_KERNELS(X)                   \
    X(deform_box, DeformArguments, is_idle) \
    X(close_jump, DeformArguments, is_idle)
DEFORM_KERNELS(DECLARE_KERNEL)

#endif
