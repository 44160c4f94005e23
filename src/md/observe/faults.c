#include "md/observe/faults.h"

#include <stdlib.h>

/* Collective: the distance between two atoms, wherever they are. */
static double distance_between(const Domain *domain, int a, int b) {
    Device *device = domain->atoms.device;
    const AtomArrays *atoms = &domain->atoms.arrays;
    int home = device->control->atoms.home;
    Position *positions = device_fetch(device, atoms->position, home, sizeof *positions);
    Position *references = device_fetch(device, atoms->reference, home, sizeof *references);
    int64_t difference[3] = {0};
    for (int i = 0; i < home; i++)
        for (int axis = 0; axis < 3; axis++)
            difference[axis] +=
                (int64_t)positions[i].at[axis] * ((references[i].tag == a) - (references[i].tag == b));
    free(positions);
    free(references);
    comm_sum(domain->comm, difference, 3);
    const Metric box = metric_of(&domain->box);
    Vec d =
        separation(&box, (Position){{difference[0], difference[1], difference[2]}, 0}, (Position){{0}, 0});
    return sqrt((double)vec_dot(d, d));
}

bool describe_fault(const Forces *forces, int64_t force_step, int64_t first_step, Error *error) {
    const GlobalStatus *status = &device_read_control(forces->device)->status;
    Fault fault = first_fault(status);
    int a = INT32_MAX - (int)(status->fault[fault] >> 32),
        b = INT32_MAX - (int)(status->fault[fault] & INT32_MAX);
    long long step = force_step + (fault >= FAULT_TOO_FAST);
    bool at_start = step == first_step;
    bool minimizes = forces->lists.view.field.caps_forces;
    const char *remedy =
        minimizes  ? "check the input's positions and units"
        : at_start ? "check the input's positions and units, or relax it first with slabmd minimize"
                   : "try a smaller time step (--dt), or relax the input first with slabmd minimize";
    switch (fault) {
    case FAULT_SITE:
        return error_set(error, at_start ? STATUS_INPUT : STATUS_UNSOUND,
                         "step %lld: the parents of virtual site %d coincide, lie in a line, or put it half "
                         "the box away; %s",
                         step, a, remedy);
    case FAULT_TABLE:
        return error_set(error, at_start ? STATUS_INPUT : STATUS_UNSOUND,
                         "step %lld: atoms %d and %d are closer than the first distance of their potential's "
                         "table; extend the table, or %s",
                         step, a, b, remedy);
    case FAULT_PAIR:
        if (at_start && distance_between(forces->domain, a, b) <= 1e-6 * forces->lists.field->cutoff)
            return error_set(error, STATUS_INPUT,
                             "atoms %d and %d are coincident: they have the same position", a, b);
        return error_set(error, STATUS_UNSOUND, "step %lld: the force between atoms %d and %d overflows; %s",
                         step, a, b, remedy);
    case FAULT_HALF_BOX:
        return error_set(error, at_start ? STATUS_INPUT : STATUS_UNSOUND,
                         "step %lld: the bonded atoms %d and %d are half the box apart, and would join other "
                         "images of each other; use a larger box, or %s",
                         step, a, b, remedy);
    case FAULT_FENE:
        return error_set(error, at_start ? STATUS_INPUT : STATUS_UNSOUND,
                         "step %lld: the FENE bond between atoms %d and %d is broken; %s", step, a, b,
                         remedy);
    case FAULT_TERM:
        return error_set(
            error, STATUS_UNSOUND,
            "step %lld: the force of an angle or torsion at atoms %d and %d overflows or is NaN; %s", step, a,
            b, remedy);
    case FAULT_RESTRAINT:
        return error_set(
            error, at_start ? STATUS_INPUT : STATUS_UNSOUND,
            "step %lld: the force of a position restraint on atom %d overflows; weaken it, or %s", step, a,
            remedy);
    case FAULT_WALL:
        return error_set(
            error, at_start ? STATUS_INPUT : STATUS_UNSOUND,
            "step %lld: atom %d is on or behind a wall; move the wall, give it a @linear_below, or %s", step,
            a, remedy);
    case FAULT_EXTERNAL:
        return error_set(
            error, at_start ? STATUS_INPUT : STATUS_UNSOUND,
            "step %lld: the force of a wall, a pull or a field on atom %d overflows; weaken it, or %s", step,
            a, remedy);
    case FAULT_LEFT:
        return error_set(
            error, STATUS_UNSOUND,
            "step %lld: atom %d has left the box through an open face; put a wall there, or set the "
            "@faces of /boundary farther apart",
            step, a);
    case FAULT_PME:
        return error_set(error, STATUS_UNSOUND,
                         "step %lld: the charge on a point of the PME grid overflows; use a finer grid",
                         step);
    case FAULT_TOO_FAST:
        return error_set(error, STATUS_UNSOUND,
                         "step %lld: atom %d is lost, moving half the box or more in one step; %s", step, a,
                         remedy);
    default:
        return error_set(
            error, STATUS_UNSOUND,
            "step %lld: the constraint solver does not converge for the group of atoms %d and %d; %s", step,
            a, b, remedy);
    }
}
