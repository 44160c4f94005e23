#include "md/observe/verdict.h"

#include <stdlib.h>

enum { FIRST_JUDGEMENT = 100, JUDGEMENT_INTERVAL = 500 }; /* steps */
static const double GROSS_ERROR = 0.2;                    /* of the largest kinetic energy */
static const double ROUNDING = 1e-5; /* of the energy terms: what a system at rest may show */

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

bool describe_fault(const Runner *runner, int64_t first_step, Error *error) {
    const GlobalStatus *status = &runner->md.device->control->status;
    Fault fault = first_fault(status);
    int a = INT32_MAX - (int)(status->fault[fault] >> 32),
        b = INT32_MAX - (int)(status->fault[fault] & INT32_MAX);
    long long step = runner->fault_step + (fault >= FAULT_TOO_FAST);
    bool at_start = step == first_step;
    bool minimizes = runner->md.forces->lists.view.field.caps_forces;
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
        if (at_start && distance_between(runner->md.domain, a, b) <= 1e-6 * runner->skin.cutoff)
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

Conservation conservation_create(const Observables *observables, int64_t step) {
    bool is_judged = observables->model->settings.thermostat == THERMOSTAT_NONE;
    return (Conservation){.first_step = step,
                          .next_step = is_judged ? step + 1 : INT64_MAX,
                          .largest_kinetic = observables->energies.kinetic};
}

bool conservation_holds(const Conservation *past, const Observables *observables, int64_t step,
                        Error *error) {
    const Energies *now = &observables->energies;
    if (!past->has_reference)
        return true;
    double size = fabs(now->bond) + fabs(now->angle) + fabs(now->dihedral) + fabs(now->improper) +
                  fabs(now->cmap) + fabs(now->lj) + fabs(now->coulomb) + now->restraint +
                  fabs(observables->corrections.self_energy);
    double change = now->conserved - past->reference, kinetic = fmax(past->largest_kinetic, now->kinetic);
    if (fabs(change) <= GROSS_ERROR * kinetic + ROUNDING * size)
        return true;
    return error_set(
        error, STATUS_UNSOUND,
        "step %lld: energy is not conserved: the total has changed by %.4g since step %lld, and the "
        "kinetic energy has been at most %.4g; try a smaller time step (--dt)",
        (long long)step, change, (long long)past->first_step + 1, kinetic);
}

/* At steps that do not depend on the output; a checkpoint only adds a verdict of its own. The first step is
 * let off, because it may have to pull the input into its constraints. */
bool conservation_judge(Conservation *past, const Observables *observables, int64_t step, Error *error) {
    past->largest_kinetic = fmax(past->largest_kinetic, observables->energies.kinetic);
    past->next_step = (step / JUDGEMENT_INTERVAL + 1) * JUDGEMENT_INTERVAL;
    if (!past->has_reference) {
        past->has_reference = true;
        past->reference = observables->energies.conserved;
        past->next_step = past->first_step + FIRST_JUDGEMENT;
    }
    return conservation_holds(past, observables, step, error);
}
