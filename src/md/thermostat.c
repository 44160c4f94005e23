#include "md/thermostat.h"

#include "md/observe/motion_kernels.h"

enum { DRIFT_INTERVAL = 100 }; /* steps between removals of the centre of mass's drift */

/* kT where the run starts. */
static double first_energy(const Model *model) {
    return model_boltzmann(model) * ramp_at(thermostat_ramp(&model->settings), model->step);
}

void draw_velocities(const Model *model, const Comm *comm, Share *share) {
    double energy = first_energy(model), mass = model_mass(model);
    Sum momentum[3] = {{0}};
    for (Atom *atom = share->atoms; atom < share->atoms + share->count; atom++) {
        double own_mass = model->kinds[atom->kind].mass;
        random_normals(random_bits(model->settings.seed, RANDOM_VELOCITY, atom->id, model->step),
                       atom->velocity);
        if (model->box.is_flat)
            atom->velocity[2] = 0;
        for (int axis = 0; axis < 3; axis++) {
            atom->velocity[axis] =
                energy > 0 && own_mass ? atom->velocity[axis] * (float)sqrt(energy / own_mass) : 0;
            sum_add(&momentum[axis], own_mass * atom->velocity[axis]);
        }
    }
    comm_sum(comm, (int64_t *)momentum, 6);
    for (Atom *atom = share->atoms; atom < share->atoms + share->count; atom++)
        for (int axis = 0; model->kinds[atom->kind].mass && axis < 3; axis++)
            atom->velocity[axis] -= (float)(sum_value(momentum[axis]) / mass);
}

static void rescale_all(const Verlet *verlet, Rescaling by) {
    ScaleArguments scale = {.motion = verlet->arguments.atoms.motion, .by = by};
    LAUNCH(verlet->device, scale_velocities, &scale, verlet->arguments.atoms.capacity);
}

void set_temperature(Observables *observables) {
    const Model *model = observables->model;
    double heat = 0.5 * first_energy(model) * (double)degrees_of_freedom(model);
    verlet_project(observables->verlet);
    rescale_all(observables->verlet, rescaling_to(observe_kinetics(observables), heat));
}

void remove_drift(Observables *observables) {
    Kinetics now = observe_kinetics(observables);
    rescale_all(observables->verlet,
                (Rescaling){1.0f, {(float)-now.drift[0], (float)-now.drift[1], (float)-now.drift[2]}});
    note_work(observables, -now.drift_energy);
    observables->drift_just_removed = now.drift_energy;
}

static void couple_between_steps(Verlet *verlet) {
    Rescaling by;
    LAUNCH(verlet->device, measure_momentum, &verlet->arguments, verlet->arguments.atoms.capacity);
    bussi_couple(&verlet->bussi);
    device_copy(verlet->device, &by, verlet->arguments.rescaling, sizeof by);
    rescale_all(verlet, by);
}

static bool recentres(const Settings *settings) {
    return settings->remove_drift && settings->thermostat == THERMOSTAT_LANGEVIN;
}

int64_t thermostat_next_pause(const Settings *settings, int64_t step) {
    int64_t removal = (step / DRIFT_INTERVAL + 1) * DRIFT_INTERVAL;
    if (recentres(settings) && step + 1 < removal)
        return removal - 1;
    if (settings->remove_drift)
        return removal;
    return settings->thermostat == THERMOSTAT_BUSSI ? step + LONGEST_BUSSI_STRETCH : INT64_MAX;
}

void thermostat_before_stretch(Observables *observables, int64_t from_step, int64_t to_step) {
    if (observables->verlet->arguments.rescaling)
        bussi_draw_noise(&observables->verlet->bussi, from_step, to_step);
}

/* Langevin's noise sets the centre of mass moving again at once, so it must also be put back. */
void thermostat_after_drift(Observables *observables, int64_t step) {
    const Model *model = observables->model;
    const Verlet *verlet = observables->verlet;
    if (!recentres(&model->settings) || step % DRIFT_INTERVAL != 0)
        return;
    double by[3];
    observe_centre_of_mass(observables, by);
    for (int axis = 0; axis < 3; axis++) /* a move is less than half the box; the next takes what is left */
        by[axis] = fmax(-0.25, fmin(observables->history.centre[axis] - by[axis], 0.25));
    box_to_cartesian(&model->box, by, by);
    for (int axis = 0; axis < 3; axis++) /* restraints hold the system themselves */
        by[axis] = model_restrained_axes(model) >> axis & 1 ? 0 : by[axis];
    ShiftArguments shift = {
        .atoms = verlet->arguments.atoms, .stale2 = verlet->arguments.stale2, .by = {by[0], by[1], by[2]}};
    LAUNCH(verlet->device, shift_atoms, &shift, shift.atoms.capacity);
}

void thermostat_at_pause(Observables *observables, int64_t step) {
    const Settings *settings = &observables->model->settings;
    if (settings->remove_drift && step % DRIFT_INTERVAL == 0)
        remove_drift(observables);
    if (observables->verlet->arguments.rescaling && step % BUSSI_INTERVAL == 0)
        couple_between_steps(observables->verlet);
}
