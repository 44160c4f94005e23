/* The host's side of md/couple/rescaling_kernels.h. The last two calls are collective. */
#ifndef SLABMD_MD_COUPLE_RESCALING_H
#define SLABMD_MD_COUPLE_RESCALING_H

#include "md/couple/coupling.h"
#include "md/couple/rescaling_kernels.h"
#include "md/observe/parts.h"

static inline RescaleArguments rescaling_create(const Couplings *couplings, Part part) {
    return (RescaleArguments){.inertia = inertia_of(couplings->model, part),
                              .axes = part_upload(couplings->device, couplings->model, part),
                              .rescaling = device_allocate(couplings->device, 1, sizeof(Rescaling))};
}

static inline void queue_kinetics(const Couplings *couplings, const RescaleArguments *rescale) {
    queue_part_kinetics(couplings->reduction, couplings->bodies, rescale->axes, false);
}

static inline void queue_rescaling(const Couplings *couplings, RescaleArguments *rescale) {
    rescale->atoms = couplings->bodies->atoms;
    LAUNCH(couplings->device, rescale_velocities, rescale, rescale->atoms.capacity);
}

#endif
