#include "md/integrate/verlet.h"

#include <stdlib.h>

#include "base/memory.h"
#include "md/integrate/verlet_kernels.h"

static const Friction *upload_friction(Device *device, const Model *model, double temperature) {
    const Settings *settings = &model->settings;
    Friction *friction = allocate(model->type_count, sizeof *friction);
    for (int type = 0; type < model->type_count; type++) {
        double half = 0.5 * model->types[type].friction * settings->dt;
        double decay = (float)((1 - half) / (1 + half)); /* the noise must balance the rounded value */
        friction[type].decay = (float)decay;
        friction[type].noise = (float)sqrt((1 - decay * decay) * model_boltzmann(model) * temperature);
    }
    const Friction *uploaded = device_upload(device, friction, model->type_count, sizeof *friction);
    free(friction);
    return uploaded;
}

/* A triangle is no water if its satellites differ in mass, so there may be more other groups than it seems.
 */
static void plan(void *self, const ForceView *view, double max_displacement) {
    Verlet *verlet = self;
    VerletArguments *arguments = &verlet->arguments;
    const ForceField *field = verlet->field;
    int capacity = view->lists.group_capacity;
    arguments->atoms = view->atoms;
    arguments->lists = view->lists;
    arguments->stale2 = (float)(max_displacement * max_displacement);
    verlet->most_waters = (int)fmin((double)field->triangles, capacity);
    arguments->group_threads =
        greater((int)fmin((double)(field->groups - field->triangles), capacity), capacity / 32 + 1);
}

static void launch(Verlet *verlet, bool resumes) {
    Device *device = verlet->device;
    VerletArguments *arguments = &verlet->arguments;
    arguments->resumes = resumes;
    if (!arguments->lists.group_capacity) {
        LAUNCH(device, integrate_atoms, arguments, arguments->atoms.capacity);
        return;
    }
    device_use(device, HALO_QUEUE);
    LAUNCH(device, integrate_groups, arguments, 2 * arguments->group_threads);
    device_use(device, MAIN_QUEUE);
    LAUNCH(device, integrate_waters, arguments, verlet->most_waters);
    device_join(device, HALO_QUEUE);
}

/* A graph cannot know at which step it will run, so it holds the thermostat's kernels at every one. */
static bool may_couple(const Verlet *verlet) {
    const Device *device = verlet->device;
    const Cycle *cycle = &device->control->cycle;
    return verlet->arguments.rescaling &&
           (device->runs_ahead || couples_in_step(cycle, cycle->first_step + device->state.age));
}

static void integrate(void *self) {
    Verlet *verlet = self;
    enter_phase(verlet->device, PHASE_INTEGRATE);
    launch(verlet, false);
    if (may_couple(verlet)) {
        bussi_couple(&verlet->bussi);
        launch(verlet, true);
    }
}

Integrator verlet_init(Verlet *verlet, const Model *model, const ForceField *field,
                       int64_t degrees_of_freedom, Reduction *reduction) {
    Device *device = reduction->device;
    const Settings *settings = &model->settings;
    *verlet = (Verlet){.device = device,
                       .field = field,
                       .arguments = {.kinds = field->tables.kinds,
                                     .dt = settings->dt,
                                     .fixed_per_force = field->tables.fixed_per_force,
                                     .half_kick = (float)(0.5 * settings->dt / field->tables.fixed_per_force),
                                     .type_mask = field->tables.pairs.type_mask,
                                     .seed = settings->seed}};
    if (settings->thermostat == THERMOSTAT_LANGEVIN) {
        Ramp ramp = verlet->arguments.warmth = thermostat_ramp(settings);
        verlet->arguments.is_flat = model->box.is_flat;
        verlet->arguments.friction = upload_friction(device, model, ramp.steps ? 1 : ramp.from);
        verlet->arguments.work = device_allocate(device, WORK_STRIPES, sizeof(int64_t));
    }
    if (settings->thermostat == THERMOSTAT_BUSSI && degrees_of_freedom > 0) {
        bussi_init(&verlet->bussi, model, degrees_of_freedom, reduction);
        verlet->arguments.rescaling = &verlet->bussi.arguments.bussi->rescaling;
    }
    return (Integrator){verlet, plan, integrate};
}

void verlet_project(Verlet *verlet) {
    launch(verlet, false);
}

Sum verlet_take_work(Verlet *verlet, const Comm *comm) {
    Sum work = {0};
    if (verlet->arguments.rescaling)
        return bussi_take_work(&verlet->bussi);
    if (!verlet->arguments.work)
        return work;
    int64_t stripes[WORK_STRIPES];
    device_copy(verlet->device, stripes, verlet->arguments.work, sizeof stripes);
    verlet->device->backend->fill(verlet->arguments.work, 0, sizeof stripes);
    for (int stripe = 0; stripe < WORK_STRIPES; stripe++)
        work = sum_carry((Sum){work.whole, work.fraction + stripes[stripe]});
    comm_sum(comm, (int64_t *)&work, 2);
    return work;
}
