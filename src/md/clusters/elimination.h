/* Makes the Pattern of a piece: chooses the order of elimination, and writes out the updates. */
#ifndef SLABMD_MD_CLUSTERS_ELIMINATION_H
#define SLABMD_MD_CLUSTERS_ELIMINATION_H

#include "md/clusters/pattern.h"

enum { MOST_UPDATES = 1 << 23 }; /* of one piece; a protein's has about 4,000 */

/* To be freed. Null if the links are so entangled that they would pass the limit. */
Pattern *pattern_create(int atoms, int core, const PieceLink *links, int link_count);

#endif
