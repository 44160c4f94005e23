/* Whether the run is still sound: the faults that kernels have met, in words, and the conservation of
 * energy. Any number of ranks reports the same. */
#ifndef SLABMD_MD_OBSERVE_VERDICT_H
#define SLABMD_MD_OBSERVE_VERDICT_H

#include "md/observe/observables.h"
#include "md/runner.h"

/* Collective, once the runner has returned false: the earliest kind of fault, between the lowest atoms.
 * Always returns false. */
bool describe_fault(const Runner *runner, int64_t first_step, Error *error);

typedef struct {
    int64_t first_step;
    int64_t next_step; /* at which it is judged */
    bool has_reference;
    double reference, largest_kinetic;
} Conservation;

/* A run with a thermostat is never judged. */
Conservation conservation_create(const Observables *observables, int64_t step);

/* Both false, with STATUS_UNSOUND, after a gross error. The first is for `next_step`, the second for any. */
bool conservation_judge(Conservation *past, const Observables *observables, int64_t step, Error *error);
bool conservation_holds(const Conservation *past, const Observables *observables, int64_t step, Error *error);

#endif
