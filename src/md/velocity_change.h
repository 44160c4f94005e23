/* Changes to the velocities of atoms that are between two simulations. */
#ifndef SLABMD_MD_VELOCITY_CHANGE_H
#define SLABMD_MD_VELOCITY_CHANGE_H

#include "comm/comm.h"
#include "model/model.h"

/* Collective, with the same bits on any number of ranks. False, with STATUS_UNSOUND, if atoms that are at
 * rest are to be scaled to some energy. */
bool change_velocities(const Comm *comm, const Model *model, const VelocityChange *change, Share *share,
                       Error *error);

#endif
