/* Prepares CHARMM's correction maps for bicubic interpolation. */
#ifndef SLABMD_FORCES_SETUP_CMAP_H
#define SLABMD_FORCES_SETUP_CMAP_H

#include "physics/parameters.h"

/* The nodes of a size x size map, with derivatives from periodic splines through its energies. */
void cmap_nodes(const double *energies, int size, CmapNode *nodes);

#endif
