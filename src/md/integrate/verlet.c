#include "md/integrate/verlet.h"

#include <stdlib.h>

#include "base/memory.h"
#include "md/integrate/langevin.h"
#include "md/integrate/verlet_kernels.h"

static const Friction *upload_friction(Device *device, const Model *model) {
    Friction *friction = allocate(model->kind_count, sizeof *friction);
    for (int kind = 0; kind < model->kind_count; kind++)
        friction[kind] = langevin_friction(model, &model->kinds[kind]);
    const Friction *uploaded = device_upload(device, friction, model->kind_count, sizeof *friction);
    free(friction);
    return uploaded;
}

/* A triangle is no water if its satellites differ in mass, so there may be more other groups than it seems.
 */
static void plan(void *self, const ForceView *view) {
    Verlet *verlet = self;
    VerletArguments *arguments = &verlet->arguments;
    const ForceField *field = verlet->field;
    int capacity = view->lists.group_capacity;
    arguments->atoms = view->atoms;
    arguments->lists = view->lists;
    arguments->most_waters = (int)fmin((double)field->triangles, capacity);
    arguments->group_threads =
        greater((int)fmin((double)(field->groups - field->triangles), capacity), capacity / 32 + 1);
}

static void integrate(void *self, bool finishes, bool starts) {
    Verlet *verlet = self;
    Device *device = verlet->device;
    VerletArguments *arguments = &verlet->arguments;
    if (!finishes && !starts)
        return;
    enter_phase(device, PHASE_INTEGRATE);
    arguments->finishes = finishes;
    arguments->starts = starts;
    if (!arguments->lists.group_capacity) {
        LAUNCH(device, integrate_atoms, arguments, arguments->atoms.capacity);
        return;
    }
    arguments->state = device->state;
    if (device->backend->move_groups && device->backend->move_groups(arguments))
        return;
    device_use(device, HALO_QUEUE);
    LAUNCH(device, integrate_groups, arguments, 2 * arguments->group_threads);
    device_use(device, MAIN_QUEUE);
    LAUNCH(device, integrate_waters, arguments, arguments->most_waters);
    device_join(device, HALO_QUEUE);
}

static bool move_with_forces(void *self, Lists *lists) {
    Verlet *verlet = self;
    VerletArguments *arguments = &verlet->arguments;
    if (!arguments->atoms.force_is_stored || arguments->lists.group_capacity)
        return false;
    enter_phase(verlet->device, PHASE_PAIRS);
    arguments->state = verlet->device->state;
    arguments->finishes = arguments->starts = true;
    verlet->device->backend->pairs->move_with_forces(lists->pair_list, lists_view(lists), arguments);
    return true;
}

Integrator verlet_init(Verlet *verlet, const Model *model, const ForceField *field, Device *device) {
    const Settings *settings = &model->settings;
    *verlet = (Verlet){.device = device,
                       .field = field,
                       .arguments = {.kinds = field->tables.kinds,
                                     .dt = settings->dt,
                                     .fixed_per_force = field->tables.fixed_per_force,
                                     .half_kick = (float)(0.5 * settings->dt / field->tables.fixed_per_force),
                                     .has_holds = model->protocol.holds.count > 0,
                                     .seed = settings->seed}};
    for (int n = 0; n < model->kind_count; n++)
        verlet->arguments.has_largest_groups |= model->kinds[n].group.satellites == MAX_GROUP_ATOMS - 1;
    if (has_bath(model, BATH_LANGEVIN)) {
        verlet->arguments.warmth = model->protocol.baths.count ? (Ramp){0} : thermostat_ramp(settings);
        verlet->arguments.friction = upload_friction(device, model);
        verlet->arguments.work = device_allocate(device, WORK_STRIPES, sizeof(int64_t));
    }
    return (Integrator){
        .self = verlet, .plan = plan, .integrate = integrate, .move_with_forces = move_with_forces};
}
