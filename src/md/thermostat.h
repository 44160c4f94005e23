/* What the host does to all velocities at once, between stretches of steps: drawing them, removing their
 * drift, and its share of the thermostats, which otherwise are part of the integrator. Every call is
 * collective. */
#ifndef SLABMD_MD_THERMOSTAT_H
#define SLABMD_MD_THERMOSTAT_H

#include "md/observe/observables.h"

/* Maxwell's distribution, less the total momentum. */
void draw_velocities(const Model *model, const Comm *comm, Share *share);

/* Fits drawn velocities to the constraints, and scales them to exactly the temperature. */
void set_temperature(Observables *observables);

void remove_drift(Observables *observables);

/* The next step after this one at which a stretch must end for the calls below; or INT64_MAX. */
int64_t thermostat_next_pause(const Settings *settings, int64_t step);
void thermostat_before_stretch(Observables *observables, int64_t from_step, int64_t to_step);
void thermostat_after_drift(Observables *observables, int64_t step); /* the first of a stretch, into `step` */
void thermostat_at_pause(Observables *observables, int64_t step);

#endif
