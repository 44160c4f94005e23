#include "md/couple/coupling.h"

#include <stdlib.h>

/* Those that strain the box are first, since they must see what their last strain did before a thermostat
 * changes the velocities. */
void couplings_init(Couplings *couplings, const Model *model, Forces *forces, const Verlet *verlet) {
    *couplings = (Couplings){.model = model,
                             .device = forces->device,
                             .reduction = forces->lists.reduction,
                             .forces = forces,
                             .bodies = &verlet->arguments,
                             .clusters = verlet->clusters};
    add_deformation(couplings);
    add_barostat(couplings);
    add_drift_removal(couplings);
    add_bussi_thermostat(couplings);
    add_boundary_watch(couplings);
}

void couplings_destroy(Couplings *couplings) {
    while (couplings->owned_count)
        free(couplings->owned[--couplings->owned_count]);
}

void couplings_plan(const Couplings *couplings, double max_displacement) {
    for (const Coupling *coupling = couplings->list; coupling < couplings->list + couplings->count;
         coupling++)
        if (coupling->plan)
            coupling->plan(coupling->self, max_displacement);
}

void couple(const Couplings *couplings, unsigned due, CouplingPoint point) {
    for (int n = 0; n < couplings->count; n++) {
        const Coupling *coupling = &couplings->list[n];
        if (!(due >> n & 1) || !coupling->act[point])
            continue;
        enter_phase(couplings->device, PHASE_INTEGRATE);
        coupling->act[point](coupling->self);
    }
}
