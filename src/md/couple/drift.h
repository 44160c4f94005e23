/* The centre of mass's motion. Both calls are collective. */
#ifndef SLABMD_MD_COUPLE_DRIFT_H
#define SLABMD_MD_COUPLE_DRIFT_H

#include "md/couple/rescaling.h"

void queue_drift_removal(const Couplings *couplings, RescaleArguments *rescale);

/* Leaves mass times the centre's place in the totals, from SUM_OWN on. */
void queue_centre(const Couplings *couplings);

#endif
