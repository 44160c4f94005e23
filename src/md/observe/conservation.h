/* Whether a run still conserves its energy, allowing for the work of its thermostat and barostat. This
 * catches a time step that is too long, which a thermostat would otherwise hide. */
#ifndef SLABMD_MD_OBSERVE_CONSERVATION_H
#define SLABMD_MD_OBSERVE_CONSERVATION_H

#include "md/observe/observables.h"

/* `conserved` at some step. */
typedef struct {
    int64_t step;
    double energy;
} Reference;

typedef struct {
    int64_t first_step;
    Reference reference; /* what later steps are compared with */
    Reference successor; /* which takes its place at the next judgement, under a thermostat */
    double largest_kinetic;
    double first_allowance; /* what the first step may change besides */
} Conservation;

/* At the run's first step. */
Conservation conservation_create(const Observables *observables, int64_t step);

/* The first step from this one on at which it is judged. These do not depend on the output. */
int64_t conservation_next_step(const Conservation *past, int64_t step);

/* Both false, with STATUS_UNSOUND, after a gross error. The first is for those steps, the second for any. */
bool conservation_judge(Conservation *past, const Observables *observables, int64_t step, Error *error);
bool conservation_holds(const Conservation *past, const Observables *observables, int64_t step, Error *error);

#endif
