/* Output paths are claimed before the first step, so that a run neither learns at its end that it cannot
 * write nor shares a file with another job. The claim is a lock on PATH.lock, not on PATH: checkpoints are
 * replaced by renaming, and readers must be able to open a growing trajectory. The system drops the lock of a
 * job that is killed. */
#ifndef SLABMD_IO_CLAIM_H
#define SLABMD_IO_CLAIM_H

#include "base/error.h"

typedef struct Claim Claim;

/* Leaves `path` itself untouched. Null, with STATUS_INPUT, if it cannot be written or a running job has
 * claimed it. Where the file system has no locks the claim succeeds and sets `*unguarded`, which is otherwise
 * left as it is. */
Claim *claim_output(const char *path, bool *unguarded, Error *error);
void claim_release(Claim *claim); /* takes null too */

/* Whether two paths lead to one file, which need not exist yet. */
bool same_file(const char *first, const char *second);

/* A file is replaced by writing its draft, PATH.partial, and then publishing that: whenever the job dies,
 * PATH is either the old file or the new one. A symbolic link is followed, not replaced. The caller frees the
 * name. */
char *draft_name(const char *path);
bool draft_publish(const char *path, Error *error);

#endif
