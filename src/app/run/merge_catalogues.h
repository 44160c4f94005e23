#ifndef SLABMD_APP_RUN_MERGE_CATALOGUES_H
#define SLABMD_APP_RUN_MERGE_CATALOGUES_H

#include "comm/comm.h"
#include "model/catalogue.h"

/* Collective. Gives every rank the catalogue that the entries of all ranks make, if they are added rank by
 * rank. */
Catalogue merge_catalogues(const Comm *comm, const Catalogue *own);

#endif
