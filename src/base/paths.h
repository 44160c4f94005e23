/* Where a path leads. */
#ifndef SLABMD_BASE_PATHS_H
#define SLABMD_BASE_PATHS_H

#include <stdbool.h>
#include <stdio.h>

/* Where the path's symbolic links lead, whether or not a file is there, with a suffix added. The caller frees
 * the result of this call and of the next. */
char *path_followed(const char *path, const char *suffix);
char *path_folder(const char *path);

const char *path_base_name(const char *path); /* what follows the last slash */

/* Whether two paths lead to one file, which need not exist yet. */
bool path_is_same(const char *first, const char *second);

/* Whether the path leads to the file that the descriptor has open. */
bool path_is_open_as(const char *path, int descriptor);

/* A pipe, a device such as /dev/null, or wherever standard output or standard error goes. These are written
 * to as they are, and never replaced. */
bool path_is_stream(const char *path);

FILE *path_open_for_writing(const char *path); /* as fopen() with "w", and right for those too */

#endif
