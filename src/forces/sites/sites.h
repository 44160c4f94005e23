/* Virtual sites: rows without mass, which follow their parents and pass their forces on to them. To the other
 * forces a site is an atom like any other, and no integrator touches it. Nothing here needs a message.
 *
 * All calls but the first do nothing if `sites` is null. */
#ifndef SLABMD_FORCES_SITES_SITES_H
#define SLABMD_FORCES_SITES_SITES_H

#include "forces/setup/force_field.h"
#include "forces/sites/site_kernels.h"

typedef struct {
    Device *device;
    SiteArguments arguments;
    Buffer spread_force;
} Sites;

/* Null if the system has none. To be freed with free(). */
Sites *sites_create(Device *device, const Model *model, const ForceField *field);

/* After domain_plan(). The lists hold until an atom has moved by `max_displacement`. */
void sites_plan(Sites *sites, const AtomArrays *atoms, double max_displacement);

/* After anything has moved the parents. Ends the cycle if a site has gone too far for the lists. */
void place_sites(Sites *sites);

/* Once all other forces on the home atoms are complete. */
void spread_site_forces(Sites *sites);

/* Accumulates what the last spreading did to the virial. */
void measure_sites(Sites *sites);

#endif
