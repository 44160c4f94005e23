/* Files without a name, which vanish when they are closed or the job ends. */
#ifndef SLABMD_BASE_SCRATCH_H
#define SLABMD_BASE_SCRATCH_H

#include <stdio.h>

/* Opens one for reading and writing, in the first place that can take `bytes` bytes: the folder that TMPDIR
 * names, /tmp, or memory. Null, with errno set, if none can. */
FILE *scratch_open(double bytes);

#endif
