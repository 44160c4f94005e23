/* The faults that kernels have met, in words. Any number of ranks reports the same. */
#ifndef SLABMD_MD_OBSERVE_FAULTS_H
#define SLABMD_MD_OBSERVE_FAULTS_H

#include "forces/forces.h"

/* Collective, once the device has halted with a fault in its status: the earliest kind, between the lowest
 * atoms. `force_step` is the step of the last forces, and `first_step` the run's first. Always returns false.
 */
bool describe_fault(const Forces *forces, int64_t force_step, int64_t first_step, Error *error);

#endif
