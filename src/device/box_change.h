/* Changing the box under a run. Positions are fractions of the box, so all atoms follow it. Each function
 * here is for one thread, and gives the same on all ranks. */
#ifndef SLABMD_DEVICE_BOX_CHANGE_H
#define SLABMD_DEVICE_BOX_CHANGE_H

#include "device/state.h"

INLINE void adopt_box(Control *control, const Box *box) {
    control->box = *box;
    control->metric = metric_of(box);
}

/* Two atoms that the list leaves out were more than cutoff + skin apart at the rebuild. A box that has shrunk
 * has brought them closer, and each of them may use up half of what is left of the skin. */
INLINE void limit_displacement(Control *control) {
    const PlanLimits *limits = &control->limits;
    double least = fmin(fmin(control->scaling[0], control->scaling[1]), fmin(control->scaling[2], 1.0));
    double half = 0.5 * (least * (limits->cutoff + limits->skin) - limits->cutoff);
    control->max_displacement2 = (float)(half * fabs(half)); /* below 0 if nothing is left */
}

/* Multiplies x, y and z. A box that leaves the plan's limits halts the device, for the host to plan anew. */
INLINE void scale_box(const State *state, const double factor[3]) {
    Control *control = state->control;
    const PlanLimits *limits = &control->limits;
    Box box = box_scaled(&control->box, factor);
    adopt_box(control, &box);
    bool holds = true;
    for (int axis = 0; axis < 3; axis++) {
        double width = 0x1p32 * control->metric.width_unit[axis];
        control->scaling[axis] *= factor[axis];
        holds = holds && width >= limits->least_width[axis] && width <= limits->most_width[axis] &&
                box_length(&box, axis) <= limits->most_length[axis];
    }
    limit_displacement(control);
    if (!holds) {
        control->status.outgrown = 1;
        end_cycle(state);
    }
}

#endif
