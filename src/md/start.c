#include "md/start.h"

#include "md/clusters/clusters.h"
#include "md/couple/drift.h"
#include "md/integrate/baths.h"
#include "md/start_kernels.h"

static const double STIRRED_SHARE = 1e-3;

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

static Kinetics read_kinetics(const Couplings *couplings, const RescaleArguments *part) {
    queue_kinetics(couplings, part);
    return kinetics_of(device_read_control(couplings->device)->totals + SUM_OWN, part->inertia);
}

static void rescale_part(const Couplings *couplings, RescaleArguments *part, Rescaling by) {
    device_copy(couplings->device, part->rescaling, &by, sizeof by);
    queue_rescaling(couplings, part);
}

static void stir(const Couplings *couplings, const RescaleArguments *part, double heat, int64_t step) {
    StirArguments arguments = {.verlet = *couplings->bodies,
                               .axes = part->axes,
                               .heat = heat,
                               .step = step,
                               .is_flat = couplings->model->box.is_flat};
    LAUNCH(couplings->device, stir_bodies, &arguments, body_threads(&arguments.verlet));
    clusters_project_velocities(couplings->clusters);
}

void set_temperature(const Couplings *couplings) {
    const Model *model = couplings->model;
    RescaleArguments all = rescaling_create(couplings, WHOLE_SYSTEM);
    stir(couplings, &all, 0, model->step);
    Kinetics now = read_kinetics(couplings, &all);
    rescale_part(
        couplings, &all,
        rescaling_by(now, 0.5 * first_energy(model) * (double)degrees_of_freedom(model) / heat_of(now)));
}

History begin_history(const Couplings *couplings) {
    const Model *model = couplings->model;
    History history = {0};
    if (model->settings.remove_drift || ((model->after_langevin || model->is_released) &&
                                         model->settings.thermostat != THERMOSTAT_LANGEVIN)) {
        RescaleArguments rescale = rescaling_create(couplings, WHOLE_SYSTEM);
        queue_drift_removal(couplings, &rescale);
        device_release(couplings->device, rescale.rescaling);
    }
    if (model->settings.remove_drift) {
        queue_centre(couplings);
        const Control *control = device_read_control(couplings->device);
        for (int axis = 0; axis < 3; axis++)
            history.centre[axis] = sum_value(control->totals[SUM_OWN + axis]) / model_mass(model);
    }
    return history;
}

static double stir_bath(const Couplings *couplings, const Bath *bath, int64_t step) {
    const Model *model = couplings->model;
    const Timetable table = timetable_of(model, bath);
    double warmest = fmax(timetable_at(&table, step), table.ramp.to);
    for (int n = 0; n < table.count; n++)
        warmest = fmax(warmest, table.points[n][1]);
    RescaleArguments part = rescaling_create(couplings, bath->part);
    Kinetics before = read_kinetics(couplings, &part);
    stir(couplings, &part, STIRRED_SHARE * model_boltzmann(model) * warmest, step);
    Kinetics after = read_kinetics(couplings, &part);
    Rescaling undo = {.factor = 1.0f};
    for (int axis = 0; axis < 3; axis++)
        undo.offset[axis] = (float)(before.drift[axis] - after.drift[axis]);
    rescale_part(couplings, &part, undo);
    return heat_of(after) - heat_of(before);
}

double stir_velocities(const Couplings *couplings, int64_t step) {
    Bath baths[MOST_ITEMS];
    double added = 0;
    for (int n = 0, count = baths_with(couplings->model, BATH_BUSSI, baths); n < count; n++)
        added += stir_bath(couplings, &baths[n], step);
    return added;
}
