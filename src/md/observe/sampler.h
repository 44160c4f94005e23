/* Takes the samples of --fields-average. It is a Coupling, so the device does not stop for them. Each rank
 * keeps the sums of its own atoms, and hands them to rank 0 only when they are asked for or its brick
 * changes. Every call is collective. */
#ifndef SLABMD_MD_OBSERVE_SAMPLER_H
#define SLABMD_MD_OBSERVE_SAMPLER_H

#include "md/observe/field_sums.h"
#include "md/simulation.h"

typedef struct {
    Simulation *simulation;
    FieldSums *sums;
    SamplerArguments arguments;
} Sampler;

/* Samples at each multiple of `period` from now on. All ranks give the same points; only rank 0's sums are
 * read and written. Both they and the sampler must stay in place while the simulation takes steps. */
void sampler_start(Sampler *sampler, Simulation *simulation, FieldSums *sums, const int points[3],
                   int64_t period);

void sampler_take_sample(void *sampler);  /* of the present step */
void sampler_hand_over(Sampler *sampler); /* brings the sums up to date, and their tally on all ranks */
void sampler_restart(Sampler *sampler, int64_t step); /* after a frame, which follows a hand-over */

#endif
