#include "md/couple/drift.h"

#include "md/couple/drift_kernels.h"

enum { DRIFT_INTERVAL = 100 }; /* steps */

typedef struct {
    const Couplings *couplings;
    RescaleArguments rescale;
} DriftRemoval;

void queue_drift_removal(const Couplings *couplings, RescaleArguments *rescale) {
    queue_kinetics(couplings);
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
    queue_drift_removal(removal->couplings, &removal->rescale);
}

static void put_centre_back(void *self) {
    const DriftRemoval *removal = self;
    const Couplings *couplings = removal->couplings;
    CentreArguments centre = {.verlet = *couplings->bodies, .inertia = removal->rescale.inertia};
    queue_centre(couplings);
    LAUNCH(couplings->device, return_to_centre, &centre, centre.verlet.atoms.capacity);
}

/* Langevin's noise sets the centre moving again at once. So there it is also put back, in the drift that
 * leads to the step of the removal. */
void add_drift_removal(Couplings *couplings) {
    const Settings *settings = &couplings->model->settings;
    if (!settings->remove_drift)
        return;
    DriftRemoval *removal = couplings_allocate(couplings, sizeof *removal);
    *removal = (DriftRemoval){couplings, rescaling_create(couplings)};
    couplings_add(couplings,
                  (Coupling){.period = DRIFT_INTERVAL, .act[ON_FULL_STEP] = stop_centre, .self = removal});
    if (settings->thermostat == THERMOSTAT_LANGEVIN)
        couplings_add(couplings, (Coupling){.period = DRIFT_INTERVAL,
                                            .phase = DRIFT_INTERVAL - 1,
                                            .act[AFTER_DRIFT] = put_centre_back,
                                            .self = removal});
}
