/* Constant pressure by stochastic cell rescaling (Bernetti and Bussi, 2020).
 *
 * At each coupling the host measures the pressure and chooses a new box. The next drift carries the atoms
 * into it, and the lists are rebuilt, so no force is computed twice. All of it follows from integer sums and
 * the step, so every rank finds the same box. Every call is collective, and does nothing in a run without a
 * barostat. */
#ifndef SLABMD_MD_COUPLE_BAROSTAT_H
#define SLABMD_MD_COUPLE_BAROSTAT_H

#include "md/couple/barostat_kernels.h"
#include "md/observe/observables.h"
#include "md/runner.h"

typedef struct {
    Model *model; /* whose box and PME grid follow the run */
    Runner *runner;
    Observables *observables;
    int interval;  /* steps between couplings; 0 without a barostat */
    double bodies; /* whose motion adds to the pressure */

    /* The coupling that is under way. */
    int64_t step; /* or -1 */
    Box new_box;
    StrainArguments arguments;
    double strain[3]; /* the logarithm of each axis's factor */
    double push[3];   /* minus the energy's slope under each strain, before the coupling */
    int weight;       /* of the slope after it, which is measured unless this is 0 */

    Vec3d last_drive;
    int swings; /* couplings in a row that have overshot */
} Barostat;

/* Local: whether the box is more than two cutoffs wide, and by more than rounding. */
bool barostat_has_room(const Model *model, const Box *box);

Barostat barostat_create(Model *model, Runner *runner, Observables *observables);

/* The three parts of a stretch of steps. The first lowers `pause` to the next step at which the barostat
 * needs the host. It returns false, with STATUS_UNSOUND, if the box cannot go on. */
bool barostat_before_drift(Barostat *barostat, int64_t *pause, Error *error);
void barostat_after_drift(Barostat *barostat);
void barostat_at_pause(Barostat *barostat);

#endif
