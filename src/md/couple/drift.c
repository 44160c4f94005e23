#include "md/couple/drift.h"

#include "md/couple/drift_kernels.h"

enum { DRIFT_INTERVAL = 100 }; /* steps */

typedef struct {
    const Couplings *couplings;
    int count;
    RescaleArguments parts[MOST_ITEMS]; /* the whole system, or some groups */
    CentreArguments centre;
} DriftRemoval;

void queue_drift_removal(const Couplings *couplings, RescaleArguments *rescale) {
    queue_kinetics(couplings, rescale);
    LAUNCH(couplings->device, choose_drift_removal, rescale, 1);
    queue_rescaling(couplings, rescale);
}

void queue_centre(const Couplings *couplings) {
    CentreArguments centre = {.verlet = *couplings->bodies};
    LAUNCH(couplings->device, sum_centre, &centre, centre.verlet.atoms.capacity);
    add_up_sums(couplings->reduction, SUM_OWN, 3);
}

static void stop_centre(void *self) {
    DriftRemoval *removal = self;
    for (int n = 0; n < removal->count; n++)
        queue_drift_removal(removal->couplings, &removal->parts[n]);
}

static void put_centre_back(void *self) {
    DriftRemoval *removal = self;
    const Couplings *couplings = removal->couplings;
    removal->centre.verlet = *couplings->bodies;
    queue_centre(couplings);
    LAUNCH(couplings->device, return_to_centre, &removal->centre, couplings->bodies->atoms.capacity);
}

/* Langevin's noise sets the centre moving again at once. So there the whole system's is also put back, in the
 * drift that leads to the step of the removal. */
void add_drift_removal(Couplings *couplings) {
    const Model *model = couplings->model;
    const Settings *settings = &model->settings;
    if (!settings->remove_drift && !model->protocol.drift_groups.count)
        return;
    DriftRemoval *removal = couplings_allocate(couplings, sizeof *removal);
    *removal = (DriftRemoval){
        .couplings = couplings,
        .centre = {.mass = model_mass(model), .restrained_axes = model_restrained_axes(model)}};
    if (settings->remove_drift)
        removal->parts[removal->count++] = rescaling_create(couplings, WHOLE_SYSTEM);
    FOR_EACH (const DriftGroup, drift, model->protocol.drift_groups) {
        RescaleArguments *part = &removal->parts[removal->count++];
        *part = rescaling_create(couplings, drift->part);
        part->inertia = own_inertia_of(model, drift->part);
    }
    couplings_add(couplings,
                  (Coupling){.period = DRIFT_INTERVAL, .act[ON_FULL_STEP] = stop_centre, .self = removal});
    if (settings->remove_drift && settings->thermostat == THERMOSTAT_LANGEVIN)
        couplings_add(couplings, (Coupling){.period = DRIFT_INTERVAL,
                                            .phase = DRIFT_INTERVAL - 1,
                                            .act[AFTER_DRIFT] = put_centre_back,
                                            .self = removal});
}
