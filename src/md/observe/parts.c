#include "md/observe/parts.h"

#include <stdlib.h>

#include "base/memory.h"

PartAxes part_upload(Device *device, const Model *model, Part part) {
    if (!part.group && part.axes == ALL_AXES && !model->protocol.holds.count)
        return NULL;
    uint8_t *axes = allocate(model->kind_count, sizeof *axes);
    for (int kind = 0; kind < model->kind_count; kind++)
        axes[kind] = (uint8_t)axes_in_part(model, part, &model->kinds[kind]);
    PartAxes uploaded = device_upload(device, axes, model->kind_count, sizeof *axes);
    free(axes);
    return uploaded;
}

Inertia own_inertia_of(const Model *model, Part part) {
    Inertia inertia = {{0, 0, 0}, 0};
    for (int kind = 0; kind < model->kind_count; kind++) {
        const unsigned axes = axes_in_part(model, part, &model->kinds[kind]);
        for (int axis = 0; axis < 3; axis++)
            if (axes >> axis & 1)
                inertia.mass[axis] += (double)model->population[kind] * model->kinds[kind].mass;
    }
    for (int axis = 0; axis < 3; axis++)
        inertia.restrained_axes |= (unsigned)(inertia.mass[axis] == 0) << axis;
    return inertia;
}

Inertia inertia_of(const Model *model, Part part) {
    Inertia inertia = own_inertia_of(model, part);
    inertia.restrained_axes |= part.group ? ALL_AXES : model_restrained_axes(model);
    return inertia;
}

void queue_part_kinetics(Reduction *reduction, const VerletArguments *bodies, PartAxes axes,
                         bool is_observed) {
    PartArguments part = {.verlet = *bodies, .axes = axes, .is_observed = is_observed};
    LAUNCH(reduction->device, sum_kinetics, &part, body_threads(bodies));
    add_up_sums(reduction, SUM_OWN, KINETIC_SUMS);
}

bool temperature_ignores_drift(const Model *model) {
    return model->settings.thermostat == THERMOSTAT_BUSSI || model->settings.remove_drift ||
           model->protocol.baths.count;
}

static void add_thermometer(Thermometers *thermometers, Device *device, const Model *model, Part part,
                            int reading) {
    const double freedom = freedom_of(model, part);
    Inertia inertia = inertia_of(model, part);
    inertia.restrained_axes |= temperature_ignores_drift(model) ? 0 : ALL_AXES;
    thermometers->axes[thermometers->count] = part_upload(device, model, part);
    thermometers->arguments[thermometers->count++] =
        (ThermometerArguments){.inertia = inertia,
                               .per_energy = freedom > 0 ? 2 / (freedom * model_boltzmann(model)) : 0,
                               .reading = reading};
}

Thermometers thermometers_create(Device *device, const Model *model) {
    Thermometers thermometers = {0};
    for (int n = 0; n < model->protocol.baths.count; n++)
        add_thermometer(&thermometers, device, model, model->protocol.baths.list[n].part, n);
    if (model->protocol.holds.count)
        add_thermometer(&thermometers, device, model, WHOLE_SYSTEM, MOST_ITEMS);
    return thermometers;
}

void read_thermometers(Thermometers *thermometers, Reduction *reduction, const VerletArguments *bodies) {
    for (int n = 0; n < thermometers->count; n++) {
        queue_part_kinetics(reduction, bodies, thermometers->axes[n], true);
        LAUNCH(reduction->device, note_temperature, &thermometers->arguments[n], 1);
    }
}
