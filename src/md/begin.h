/* What a protocol takes from the state in which a run begins. */
#ifndef SLABMD_MD_BEGIN_H
#define SLABMD_MD_BEGIN_H

#include "comm/comm.h"
#include "model/model.h"

/* Collective. Starts the clocks of the items that have not begun, gives held atoms their velocities, and puts
 * the faces that follow the atoms in place. It changes nothing in a checkpoint. False, with STATUS_INPUT, if
 * an atom lies beyond an open face. */
bool begin_protocol(const Comm *comm, Model *model, Share *share, Error *error);

#endif
