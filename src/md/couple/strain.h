/* The host's side of md/couple/strain_kernels.h. The last two calls are collective. */
#ifndef SLABMD_MD_COUPLE_STRAIN_H
#define SLABMD_MD_COUPLE_STRAIN_H

#include "forces/setup/corrections.h"
#include "md/clusters/clusters.h"
#include "md/couple/coupling.h"
#include "md/couple/strain_kernels.h"

static inline StrainArguments strain_create(const Couplings *couplings) {
    return (StrainArguments){.last = device_allocate(couplings->device, 1, sizeof(Strain)),
                             .corrections = corrections_of(couplings->model, couplings->forces->lists.field)};
}

/* For present_pv(), in a step that measures. */
static inline void queue_pressure(const Couplings *couplings, StrainArguments *strain) {
    strain->verlet = *couplings->bodies;
    LAUNCH(couplings->device, sum_pv, &strain->verlet, body_threads(&strain->verlet));
    clusters_add_virial(couplings->clusters, SUM_OWN, 3);
    add_up_sums(couplings->reduction, SUM_OWN, 3);
}

/* After a kernel has called apply_strain(). */
static inline void queue_following_box(const Couplings *couplings, StrainArguments *strain) {
    LAUNCH(couplings->device, strain_bodies, strain, body_threads(&strain->verlet));
    clusters_follow_box(couplings->clusters);
    forces_follow_box(couplings->forces);
}

#endif
