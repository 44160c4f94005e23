/* Open axes. The box stays periodic, but has so much empty room beyond the two faces that no atom comes
 * within a cutoff of an image. md/couple/boundary.c sees to it that this stays so. */
#ifndef SLABMD_MODEL_BOUNDARY_H
#define SLABMD_MODEL_BOUNDARY_H

#include "model/model.h"

#define DEFAULT_SLAB 3.0

/* In cutoffs: an atom is lost this far beyond a fixed face, or this near to the end of the room. */
#define LOST_MARGIN 0.5

/* The room that a face which follows the atoms wants on its far side. With less, the box grows. */
#define FOLLOWING_ROOM 4.0

/* Enlarges the box along its open axes, unless it has the room already, as a checkpoint's has. */
void boundary_pad(Model *model);

/* Gives a stage the box in which the stage before has left the atoms. Along an axis whose boundary the stage
 * changes, it keeps its own faces and room, and the atoms get new fractions. */
void boundary_take_over(Model *model, const Box *last, Share *share);

#endif
