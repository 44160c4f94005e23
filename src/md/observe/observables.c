#include "md/observe/observables.h"

#include "md/observe/motion_kernels.h"
#include "md/observe/pressure_kernels.h"
#include "model/site_groups.h"

Observables observables_create(const Model *model, const Comm *comm, Forces *forces, Verlet *verlet) {
    return (Observables){.model = model,
                         .comm = comm,
                         .forces = forces,
                         .verlet = verlet,
                         .corrections = corrections_of(model, forces->lists.field),
                         .mass = model_mass(model)};
}

/* Only Langevin's thermostat and restraints heat the centre of mass. */
int64_t degrees_of_freedom(const Model *model) {
    const Settings *settings = &model->settings;
    int dimensions = box_dimensions(&model->box);
    return dimensions * (model->atoms - model_sites(model)) - model->term_count[STYLE_CONSTRAINT] -
           (settings->thermostat == THERMOSTAT_LANGEVIN && !settings->remove_drift
                ? 0
                : dimensions - __builtin_popcount(model_restrained_axes(model)));
}

static void add_work(History *history, Sum work) {
    work = sum_carry((Sum){history->work[0] + work.whole, history->work[1] + work.fraction});
    history->work[0] = work.whole;
    history->work[1] = work.fraction;
}

void note_work(Observables *observables, double energy) {
    Sum work = {0};
    sum_add(&work, energy);
    add_work(&observables->history, work);
}

void observables_begin_stretch(Observables *observables) {
    Device *device = observables->verlet->device;
    device->backend->fill(device->state.sums + (size_t)SUM_THERMAL * SUM_STRIPES, 0,
                          sizeof(Sum[SUM_STRIPES]));
    observables->drift_just_removed = 0;
}

void read_sums(const Observables *observables, Sum totals[SUM_COUNT]) {
    Device *device = observables->verlet->device;
    Sum stripes[SUM_COUNT][SUM_STRIPES];
    device_copy(device, stripes, device->state.sums, sizeof stripes);
    device->backend->fill(device->state.sums, 0, SUM_THERMAL * sizeof *stripes);
    for (int which = 0; which < SUM_COUNT; which++) {
        uint64_t whole = 0, fraction = 0;
        for (int stripe = 0; stripe < SUM_STRIPES; stripe++) {
            whole += (uint64_t)stripes[which][stripe].whole;
            fraction += (uint64_t)stripes[which][stripe].fraction;
        }
        /* The checksum wraps, which MPI's signed sum may not: it travels in two halves. */
        totals[which] = which == SUM_CHECKSUM ? (Sum){(int64_t)(whole >> 32), (int64_t)(whole & UINT32_MAX)}
                                              : sum_carry((Sum){(int64_t)whole, (int64_t)fraction});
    }
    comm_sum(observables->comm, (int64_t *)totals, 2 * SUM_COUNT);
}

static void sum_over_atoms(const Observables *observables, Kernel kernel) {
    VerletArguments *arguments = &observables->verlet->arguments;
    device_launch(observables->verlet->device, kernel, arguments, sizeof *arguments,
                  arguments->atoms.capacity);
}

Kinetics observe_kinetics(Observables *observables) {
    Sum totals[SUM_COUNT];
    sum_over_atoms(observables, KERNEL(measure_momentum));
    read_sums(observables, totals);
    return kinetics_of(totals + SUM_KINETIC, observables->mass, model_restrained_axes(observables->model));
}

void observe_centre_of_mass(Observables *observables, double centre[3]) {
    Sum totals[SUM_COUNT];
    sum_over_atoms(observables, KERNEL(measure_centre));
    read_sums(observables, totals);
    for (int axis = 0; axis < 3; axis++)
        centre[axis] = sum_value(totals[SUM_CENTRE + axis]) / observables->mass;
}

static uint64_t checksum_of(const Sum totals[SUM_COUNT]) {
    return ((uint64_t)totals[SUM_CHECKSUM].whole << 32) + (uint64_t)totals[SUM_CHECKSUM].fraction;
}

uint64_t observe_checksum(Observables *observables) {
    Sum totals[SUM_COUNT];
    sum_over_atoms(observables, KERNEL(measure_checksum));
    read_sums(observables, totals);
    return checksum_of(totals);
}

/* A thermostat that leaves the centre of mass alone does not count its drift as heat. */
static double temperature_of(const Observables *observables, const Sum totals[SUM_COUNT], bool thermal) {
    const Model *model = observables->model;
    double freedom = (double)degrees_of_freedom(model);
    double heat = thermal ? sum_value(totals[SUM_THERMAL]) - observables->drift_just_removed
                          : sum_value(totals[SUM_KINETIC]);
    if (model->settings.thermostat == THERMOSTAT_BUSSI || model->settings.remove_drift)
        heat = fmax(heat - kinetics_of(totals + SUM_KINETIC, observables->mass, model_restrained_axes(model))
                               .drift_energy,
                    0);
    return freedom > 0 ? 2 * heat / (freedom * model_boltzmann(model)) : 0;
}

/* Adds the atoms' motion and the constraint forces to the virial's sums. */
static void measure_motion(const Observables *observables) {
    const Verlet *verlet = observables->verlet;
    PressureArguments pressure = {.verlet = verlet->arguments,
                                  .half_kick = observables->is_cold ? 0.5 * verlet->arguments.dt : 0};
    if (verlet->arguments.lists.group_capacity)
        LAUNCH(verlet->device, group_pressure, &pressure, verlet->arguments.lists.group_capacity);
    else
        LAUNCH(verlet->device, atom_pressure, &pressure, verlet->arguments.atoms.capacity);
}

static void set_pressure(Observables *observables, const Sum totals[SUM_COUNT]) {
    Energies *e = &observables->energies;
    e->volume = box_volume(&observables->model->box);
    double correction = corrections_at(&observables->corrections, e->volume).virial;
    for (int n = 0; n < TENSOR_PARTS; n++) {
        double virial = sum_value(totals[SUM_VIRIAL + n]) + (n < 3 ? correction / 3 : 0);
        e->pressure_tensor[n] = virial / e->volume * model_pressure_unit(observables->model);
    }
    e->pressure = (e->pressure_tensor[0] + e->pressure_tensor[1] + e->pressure_tensor[2]) /
                  box_dimensions(&observables->model->box);
}

void measure_forces(Observables *observables) {
    Forces *forces = observables->forces;
    atoms_clear_forces(&forces->domain->atoms);
    forces->device->state.measures = true;
    compute_forces(forces);
    forces->device->state.measures = false;
}

void observe_all(Observables *observables, bool thermal) {
    CorrectionTerms corrections =
        corrections_at(&observables->corrections, box_volume(&observables->model->box));
    History *history = &observables->history;
    Verlet *verlet = observables->verlet;
    Sum totals[SUM_COUNT];
    enter_phase(verlet->device, PHASE_MEASURE);
    measure_forces(observables);
    observables->is_cold |= thermal;
    measure_motion(observables);
    sum_over_atoms(observables, KERNEL(measure_momentum));
    sum_over_atoms(observables, KERNEL(measure_checksum));
    read_sums(observables, totals);
    add_work(history, verlet_take_work(verlet, observables->comm));
    history->checksum = checksum_of(totals);

    Energies *e = &observables->energies;
    *e = (Energies){.bond = sum_value(totals[SUM_BOND]),
                    .angle = sum_value(totals[SUM_ANGLE]),
                    .dihedral = sum_value(totals[SUM_DIHEDRAL]),
                    .improper = sum_value(totals[SUM_IMPROPER]),
                    .cmap = sum_value(totals[SUM_CMAP]),
                    .lj = sum_value(totals[SUM_LJ]) + corrections.lj,
                    .coulomb = sum_value(totals[SUM_COULOMB]) + corrections.coulomb,
                    .restraint = sum_value(totals[SUM_RESTRAINT]),
                    .kinetic = sum_value(totals[SUM_KINETIC])};
    e->potential =
        e->bond + e->angle + e->dihedral + e->improper + e->cmap + e->lj + e->coulomb + e->restraint;
    e->total = e->potential + e->kinetic;
    e->conserved =
        e->total - sum_value(totals[SUM_EDGE]) - sum_value((Sum){history->work[0], history->work[1]});
    e->temperature = history->temperature = temperature_of(observables, totals, thermal);
    set_pressure(observables, totals);
}
