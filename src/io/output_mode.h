/* What to do when a file of frames, a trajectory or a fields file, exists already. */
#ifndef SLABMD_IO_OUTPUT_MODE_H
#define SLABMD_IO_OUTPUT_MODE_H

#include "base/error.h"

typedef enum {
    OUTPUT_CREATE,    /* refuse it */
    OUTPUT_OVERWRITE, /* replace it */
    OUTPUT_APPEND /* drop its frames after the model's step, and a damaged tail; a missing file is created */
} OutputMode;

/* False, with STATUS_INPUT, if the mode refuses the path. Opening checks this too; a command with several
 * outputs asks about all of them first, so that a refusal leaves nothing behind. */
bool output_mode_allows(OutputMode mode, const char *path, Error *error);

#endif
