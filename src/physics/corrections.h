/* What the energies and the virial hold that does not depend on the positions: the tail of the Lennard-Jones
 * potential, each charge's energy in its own field, and the background that neutralises a net charge. Each is
 * either constant or goes as 1 / volume, so the same numbers serve every box that a barostat makes.
 * forces/setup/corrections.c computes them. */
#ifndef SLABMD_PHYSICS_CORRECTIONS_H
#define SLABMD_PHYSICS_CORRECTIONS_H

#include "physics/portable.h"

typedef struct {
    double lj, coulomb;
    double virial; /* its trace, which the axes share equally */
} CorrectionTerms;

typedef struct {
    double self_energy;         /* of the charges; a constant has no virial */
    CorrectionTerms per_volume; /* to be divided by the volume */
} Corrections;

INLINE CorrectionTerms corrections_at(const Corrections *corrections, double volume) {
    const CorrectionTerms *part = &corrections->per_volume;
    CorrectionTerms terms = {part->lj / volume, corrections->self_energy + part->coulomb / volume,
                             part->virial / volume};
    return terms;
}

/* Of the energy, from one volume to another. */
INLINE double correction_change(const Corrections *corrections, double old_volume, double volume) {
    CorrectionTerms was = corrections_at(corrections, old_volume), now = corrections_at(corrections, volume);
    return (now.lj - was.lj) + (now.coulomb - was.coulomb);
}

#endif
