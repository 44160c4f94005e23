/* A file is replaced by writing its draft, PATH.partial, and then publishing that: whenever the job dies,
 * PATH is either the old file or the new one. A symbolic link is followed, not replaced. The draft's name
 * belongs to whoever holds the file's lock (base/file_lock.h). */
#ifndef SLABMD_BASE_DRAFT_H
#define SLABMD_BASE_DRAFT_H

#include "base/error.h"

char *draft_name(const char *path); /* the caller frees it */
void draft_discard(const char *path);

/* Sends what has been written so far on its way to the disk, and lets the system reuse the pages that have
 * arrived. A large draft is then nearly there when it is published. */
void draft_start_writeback(const char *path);

/* The new file gets the permissions of the old one. After a failure (STATUS_MACHINE) the draft is gone. */
bool draft_publish(const char *path, Error *error);

#endif
