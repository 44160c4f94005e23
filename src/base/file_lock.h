/* Outputs are locked before the first step, so that a run neither learns at its end that it cannot write nor
 * shares a file with another job. The lock is on PATH.lock, not on PATH: checkpoints are replaced by
 * renaming, and readers must be able to open a growing trajectory. The system drops the lock of a job that is
 * killed, and the PATH.lock that stays shows that PATH.partial is that job's and not the user's.
 *
 * On some cluster file systems flock() fails, and on others it succeeds but shuts out only its own node. So a
 * job also signs PATH.lock with its process and host, and a thread renews the file's time every two seconds.
 * A job that finds another host's signature watches for this heartbeat before it takes over. */
#ifndef SLABMD_BASE_FILE_LOCK_H
#define SLABMD_BASE_FILE_LOCK_H

#include "base/error.h"

typedef struct FileLock FileLock;

enum {
    LOCK_OVERWRITES = 1, /* PATH.partial is removed even if it may be the user's */
    LOCK_AT_ONCE = 2     /* give up, rather than wait for another host's heartbeat */
};

/* Leaves `path` itself untouched, and removes a killed job's draft of it. Null, with STATUS_INPUT, if the
 * path cannot be written or a running job has locked it. */
FileLock *file_lock_take(const char *path, unsigned flags, Error *error);
void file_lock_release(FileLock *lock); /* takes null too */

/* A job that is suspended has no heartbeat, and may wake to find that another has taken over. It must then
 * leave the file alone. This looks at most once a second, so it may be asked before every write. */
bool file_lock_is_lost(FileLock *lock);

bool file_lock_was_left(const FileLock *lock); /* by a job that was killed */
bool file_lock_holds(const FileLock *lock);    /* false where flock() fails */
char *file_lock_name(const char *path);        /* the caller frees it */

#endif
