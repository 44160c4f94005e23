/* The barostat, as two Couplings: the strain, and the probe one step later. md/couple/barostat_kernels.h has
 * the method. The new box takes effect after the drift, so no force is computed twice. */
#include "md/couple/barostat_kernels.h"
#include "md/couple/strain.h"
#include "md/integrate/baths.h"

/* A probe costs a step that measures, and without one the work is off by a fraction of kT. That is lost in
 * the energy of a large system, so where its couplings come close together, only every third one is probed.
 */
enum { LARGE_SYSTEM = 5000, SHORT_INTERVAL = 25, COUPLINGS_PER_RARE_PROBE = 3 };

typedef struct {
    const Couplings *couplings;
    BarostatArguments arguments;
} Barostat;

static void take_pressure(void *self) {
    Barostat *barostat = self;
    queue_pressure(barostat->couplings, &barostat->arguments.change);
}

static void change_box(void *self) {
    Barostat *barostat = self;
    LAUNCH(barostat->couplings->device, strain_box, &barostat->arguments, 1);
    queue_following_box(barostat->couplings, &barostat->arguments.change);
}

static void probe(void *self) {
    Barostat *barostat = self;
    take_pressure(barostat);
    LAUNCH(barostat->couplings->device, probe_stiffness, &barostat->arguments, 1);
}

static BarostatArguments arguments_for(const Couplings *couplings, int interval) {
    const Model *model = couplings->model;
    const Settings *settings = &model->settings;
    const BarostatSettings *asked = &settings->barostat;
    int dimensions = box_dimensions(&model->box);
    double unit = model_pressure_unit(model);
    const Bath *first_bath = model->protocol.baths.count ? model->protocol.baths.list : NULL;
    BarostatArguments arguments = {.change = strain_create(couplings),
                                   .last = device_allocate(couplings->device, 1, sizeof(Attempt)),
                                   .dimensions = dimensions,
                                   .coupled_axes = barostat_coupled_axes(asked, dimensions),
                                   .share = interval * settings->dt / barostat_time(asked, settings->dt),
                                   .boltzmann = model_boltzmann(model),
                                   .temperature = timetable_upload(couplings->device, model, first_bath),
                                   .seed = settings->seed};
    for (int axis = 0; axis < dimensions; axis++) {
        arguments.moves[axis] = asked->compressibility[axis] > 0;
        arguments.pressure[axis] = asked->pressure[axis] / unit;
    }
    return arguments;
}

void add_barostat(Couplings *couplings) {
    const Settings *settings = &couplings->model->settings;
    if (settings->barostat.kind == BAROSTAT_NONE)
        return;
    int interval = barostat_interval(&settings->barostat, settings->dt);
    int per_probe =
        couplings->model->atoms > LARGE_SYSTEM && interval < SHORT_INTERVAL ? COUPLINGS_PER_RARE_PROBE : 1;
    Barostat *barostat = couplings_allocate(couplings, sizeof *barostat);
    *barostat = (Barostat){couplings, arguments_for(couplings, interval)};
    couplings_add(couplings, (Coupling){.period = per_probe * interval,
                                        .phase = 1 % (per_probe * interval),
                                        .needs_virial = true,
                                        .act[ON_FULL_STEP] = probe,
                                        .self = barostat});
    couplings_add(couplings, (Coupling){.period = interval,
                                        .needs_virial = true,
                                        .act = {[BEFORE_DRIFT] = take_pressure, [AFTER_DRIFT] = change_box},
                                        .self = barostat});
}
