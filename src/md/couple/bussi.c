/* Bussi's thermostat, as a Coupling: one for the whole system, or one for each of some groups.
 * md/couple/bussi_kernels.h has the method. */
#include "md/couple/bussi_kernels.h"
#include "md/couple/rescaling.h"
#include "md/integrate/baths.h"

typedef struct {
    const Couplings *couplings;
    int count;
    BussiArguments baths[MOST_ITEMS];
} Bussi;

static void rescale_to_baths(void *self) {
    Bussi *bussi = self;
    for (BussiArguments *bath = bussi->baths; bath < bussi->baths + bussi->count; bath++) {
        queue_kinetics(bussi->couplings, &bath->rescale);
        LAUNCH(bussi->couplings->device, draw_rescaling, bath, 1);
        queue_rescaling(bussi->couplings, &bath->rescale);
    }
}

/* About five times in a time constant. These intervals divide those of the other couplings and of most
 * output, so that few steps have extra work. */
static int interval_for(double coupling_time, double dt) {
    double steps = coupling_time / (5 * dt) * (1 + 1e-9);
    return steps >= 100 ? 100 : steps >= 50 ? 50 : steps >= 20 ? 20 : 10;
}

void add_bussi_thermostat(Couplings *couplings) {
    const Model *model = couplings->model;
    const Settings *settings = &model->settings;
    Bath baths[MOST_ITEMS];
    const int count = baths_with(model, BATH_BUSSI, baths);
    double shortest = INFINITY;
    for (int n = 0; n < count; n++)
        shortest = fmin(shortest, baths[n].coupling_time);
    const int interval = interval_for(shortest, settings->dt);

    Bussi *bussi = couplings_allocate(couplings, sizeof *bussi);
    bussi->couplings = couplings;
    for (int n = 0; n < count; n++) {
        const int64_t freedom = llround(freedom_of(model, baths[n].part));
        if (freedom > 0)
            bussi->baths[bussi->count++] =
                (BussiArguments){.rescale = rescaling_create(couplings, baths[n].part),
                                 .freedom = freedom,
                                 .memory = exp(-interval * settings->dt / baths[n].coupling_time),
                                 .boltzmann = model_boltzmann(model),
                                 .temperature = timetable_upload(couplings->device, model, &baths[n]),
                                 .seed = settings->seed,
                                 .first_number = (uint32_t)n << 24};
    }
    if (bussi->count)
        couplings_add(couplings,
                      (Coupling){.period = interval, .act[ON_FULL_STEP] = rescale_to_baths, .self = bussi});
}
