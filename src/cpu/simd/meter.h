/* The energies and the virial of pairs, as one more stage of the force loops in a step that measures. It only
 * reads what the other stages have found, so it cannot change a force. */
#ifndef SLABMD_CPU_SIMD_METER_H
#define SLABMD_CPU_SIMD_METER_H

#include "cpu/simd/bundle.h"

enum { TERM_LJ, TERM_COULOMB, TERM_EDGE, TERM_VIRIAL, TERMS = TERM_VIRIAL + TENSOR_PARTS };
_Static_assert(SUM_VIRIAL - SUM_LJ == TERM_VIRIAL, "the terms are in the order of their sums");

/* So many bundles fit in the 32 bits of LaneSums, and no run may have more. */
enum { LONGEST_RUN = MOST_TERMS / LANES };

typedef struct {
    Words coarse, fine;
    int bundles;
    Sum total; /* of large terms, and of the lanes whenever they were full */
} LaneSums;

/* It starts as zeros, but for the first two. */
typedef struct Meter {
    const State *state;
    float force_unit;
    LaneSums sums[TERMS];
} Meter;

/* These take their terms in the pair unit. */
void PER_ISA(measure_virial)(Meter *meter, const Pairs *pairs, int count);
void PER_ISA(measure_term)(Meter *meter, int term, const Floats *energies, int count);

/* The virial, and the energies of Lennard-Jones and Coulomb. */
void PER_ISA(measure_run)(Meter *meter, const PairModel *shared, const Run *run);

/* Adds all to the State's sums. */
void PER_ISA(close_meter)(Meter *meter);

#endif
