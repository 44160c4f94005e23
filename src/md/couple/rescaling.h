/* The host's side of md/couple/rescaling_kernels.h. The last two calls are collective. */
#ifndef SLABMD_MD_COUPLE_RESCALING_H
#define SLABMD_MD_COUPLE_RESCALING_H

#include "md/couple/coupling.h"
#include "md/couple/rescaling_kernels.h"
#include "md/observe/observables.h"

static inline RescaleArguments rescaling_create(const Couplings *couplings) {
    return (RescaleArguments){.inertia = inertia_of(couplings->model),
                              .rescaling = device_allocate(couplings->device, 1, sizeof(Rescaling))};
}

static inline void queue_kinetics(const Couplings *couplings) {
    VerletArguments bodies = *couplings->bodies;
    LAUNCH(couplings->device, sum_kinetics, &bodies, body_threads(&bodies));
    add_up_sums(couplings->reduction, SUM_OWN, KINETIC_SUMS);
}

static inline void queue_rescaling(const Couplings *couplings, RescaleArguments *rescale) {
    rescale->motion = couplings->bodies->atoms.motion;
    LAUNCH(couplings->device, rescale_velocities, rescale, couplings->bodies->atoms.capacity);
}

#endif
