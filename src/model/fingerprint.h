/* Hashes by which slabmd knows a system again. Each is a sum over atoms that wraps round, so the ranks' parts
 * add up to the same on any rank count. Trajectories store `system`: its value must stay the same for every
 * system that can be written today. */
#ifndef SLABMD_MODEL_FINGERPRINT_H
#define SLABMD_MODEL_FINGERPRINT_H

#include "model/model.h"

typedef struct {
    /* Of what a run cannot change: units, each atom's type, mass, charge and terms, and the force field, but
     * for PME's mesh. So a system file and all its checkpoints share it. */
    uint64_t system;
    /* These two can be worked out from a trajectory that stores no fingerprint. */
    uint64_t properties, positions;
} Fingerprints;

/* Local: this share's part of each sum. */
Fingerprints fingerprints_of_share(const Model *model, const Share *share);

/* Of all that decides where a run goes from a state: the system's fingerprint, the atoms' checksum, the box,
 * PME's mesh, the frictions and the settings. */
uint64_t fingerprint_of_state(const Model *model, uint64_t system, uint64_t checksum);

/* The run that goes on from the model, whose state has this fingerprint. It is the checkpoint's own run if
 * nothing has been changed since that was written, and otherwise a new one. */
uint64_t run_from_state(const Model *model, uint64_t state);
uint64_t run_begun_at(uint64_t state, int64_t step);
uint64_t run_seal(uint64_t run, uint64_t state);

/* The box is no part of a system's fingerprint, as it is a part of the state. */
bool box_is_same(const Box *a, const Box *b);

/* One atom's part. `values` are its type, mass and charge, or its coordinates inside the box. */
uint64_t fingerprint_of_atom(int64_t id, const double values[3]);

#endif
