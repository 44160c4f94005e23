/* The host's side of md/observe/part_kernels.h. */
#ifndef SLABMD_MD_OBSERVE_PARTS_H
#define SLABMD_MD_OBSERVE_PARTS_H

#include "comm/reduction.h"
#include "md/observe/part_kernels.h"
#include "model/freedom.h"

PartAxes part_upload(Device *device, const Model *model, Part part); /* lasts as long as the device */

/* For a thermostat or a thermometer. Only the whole system can drift; the motion of a group's centre is heat.
 */
Inertia inertia_of(const Model *model, Part part);

/* For finding the velocity of the part's own centre, along each of its axes. */
Inertia own_inertia_of(const Model *model, Part part);

/* Collective. Leaves the part's KINETIC_SUMS in the totals, from SUM_OWN on. */
void queue_part_kinetics(Reduction *reduction, const VerletArguments *bodies, PartAxes axes,
                         bool is_observed);

/* The temperatures of physics/readings.h. A run without baths and holds has none. */
typedef struct {
    int count;
    PartAxes axes[MOST_ITEMS + 1];
    ThermometerArguments arguments[MOST_ITEMS + 1];
} Thermometers;

Thermometers thermometers_create(Device *device, const Model *model);
void read_thermometers(Thermometers *thermometers, Reduction *reduction, const VerletArguments *bodies);

/* Whether the whole system's temperature leaves out the drift, as a thermostat does that leaves that alone.
 */
bool temperature_ignores_drift(const Model *model);

#endif
