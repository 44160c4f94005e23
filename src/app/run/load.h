/* From a file or a generator to a Model and this rank's Share of the atoms. The calls are collective, and an
 * Error comes back the same on all ranks, with nothing left to free. */
#ifndef SLABMD_APP_RUN_LOAD_H
#define SLABMD_APP_RUN_LOAD_H

#include "base/error.h"
#include "comm/comm.h"
#include "model/fingerprint.h"
#include "model/generate.h"

/* `copies` tiles the system; {1, 1, 1} leaves it as it is. */
bool load_file(const Comm *comm, const char *path, const int copies[3], Model *model, Share *share,
               Error *error);

/* The same for one stage of a study, with the way into it; app/run/study.h loads them all. Only the stage in
 * hand gets the atoms' names. */
bool load_stage(const Comm *comm, const char *path, int stage, const int copies[3], Model *model,
                Share *share, StageEntry *entry, Error *error);

bool load_check_box(const Model *model, Error *error); /* local: whether it has room for the cutoff */

/* The order's rank and ranks are filled in here. About as many atoms as it asks for are made in a box
 * as near to cubic as the kind allows, which is then made stretch[axis] times as long. Every atom gets its
 * own velocity. */
bool load_generated(const Comm *comm, Order order, const int stretch[3], uint64_t seed, Model *model,
                    Share *share, Error *error);

Fingerprints fingerprints_of_system(const Comm *comm, const Model *model, const Share *share);

#endif
