/* Observing a step without stopping the device. Kernels add up integers, which are the same on any number of
 * ranks, and store the totals in the host's memory. The host reads them when it learns that the step was
 * taken. */
#ifndef SLABMD_MD_OBSERVE_OBSERVER_H
#define SLABMD_MD_OBSERVE_OBSERVER_H

#include "comm/reduction.h"
#include "md/integrate/verlet.h"
#include "md/observe/observer_kernels.h"
#include "md/observe/parts.h"

typedef struct {
    Reduction *reduction;
    Verlet *verlet;
    PublishArguments publish;
    Thermometers thermometers;
} Observer;

Observer observer_create(Reduction *reduction, Verlet *verlet, const Model *model);
void observer_destroy(Observer *observer);

/* Collective. Queues an observation of the full step, after forces that have measured. It changes no atom. */
void observe(Observer *observer);

/* That of a segment which has been run. */
const Observation *observation_of(const Observer *observer, uint32_t segment);

#endif
