/* What the embedded-atom method keeps of each atom within a step, home and halo alike. */
#ifndef SLABMD_DOMAIN_EMBEDDING_H
#define SLABMD_DOMAIN_EMBEDDING_H

#include "physics/position.h"

typedef struct {
    int64_t *density;   /* in fixed point, and zero at the start of a step */
    Position *position; /* a copy, with the slope tag of physics/tabulated.h */

} EmbeddingArrays;

#endif
