/* Bussi's thermostat, as a Coupling. md/couple/bussi_kernels.h has the method. */
#include "md/couple/bussi_kernels.h"
#include "md/couple/rescaling.h"

typedef struct {
    const Couplings *couplings;
    BussiArguments arguments;
} Bussi;

static void rescale_to_bath(void *self) {
    Bussi *bussi = self;
    queue_kinetics(bussi->couplings);
    LAUNCH(bussi->couplings->device, draw_rescaling, &bussi->arguments, 1);
    queue_rescaling(bussi->couplings, &bussi->arguments.rescale);
}

/* About five times in a time constant. These intervals divide those of the other couplings and of most
 * output, so that few steps have extra work. */
static int interval_for(const Settings *settings) {
    double steps = settings->coupling_time / (5 * settings->dt) * (1 + 1e-9);
    return steps >= 100 ? 100 : steps >= 50 ? 50 : steps >= 20 ? 20 : 10;
}

void add_bussi_thermostat(Couplings *couplings) {
    const Model *model = couplings->model;
    const Settings *settings = &model->settings;
    if (settings->thermostat != THERMOSTAT_BUSSI || degrees_of_freedom(model) <= 0)
        return;
    int interval = interval_for(settings);
    Bussi *bussi = couplings_allocate(couplings, sizeof *bussi);
    *bussi = (Bussi){couplings,
                     {.rescale = rescaling_create(couplings),
                      .freedom = degrees_of_freedom(model),
                      .memory = exp(-interval * settings->dt / settings->coupling_time),
                      .boltzmann = model_boltzmann(model),
                      .temperature = thermostat_ramp(settings),
                      .seed = settings->seed}};
    couplings_add(couplings,
                  (Coupling){.period = interval, .act[ON_FULL_STEP] = rescale_to_bath, .self = bussi});
}
