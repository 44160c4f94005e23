/* What a checkpoint remembers of the run that made it, and of the files that were written with it. By this
 * --append tells a file's own checkpoint from any other. */
#ifndef SLABMD_MODEL_LINEAGE_H
#define SLABMD_MODEL_LINEAGE_H

#include <stdint.h>

enum {
    MARK_NONE,   /* the run has never written such a file */
    MARK_UNKNOWN /* the checkpoint, or the one that it goes back to, does not say */
};

/* A run that writes no such file passes on the link that it started with. */
typedef struct {
    uint64_t mark; /* a hash that identifies the file as far as it had got, or one of the above */
    int64_t step;  /* of the checkpoint that the link was made for */
} FileLink;

/* All zero for a system file. */
typedef struct {
    FileLink trajectory, fields;
} Lineage;

#endif
