/* What a checkpoint remembers of the run that made it, and of the files that were written with it. By this a
 * run tells its own checkpoint from a replica's, and --append tells a file's own checkpoint from any other.
 * None of the hashes depends on the clock, or on where a run was cut into jobs. */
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
    uint64_t run;  /* a hash of how the run began */
    uint64_t seal; /* a hash of that and of the checkpoint; once the checkpoint is edited, a new run begins */
    FileLink trajectory, fields, log;
    uint64_t log_inode; /* of a log that has no row yet by which to tell it from a replica's; else 0 */
} Lineage;

#endif
