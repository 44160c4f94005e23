#include "base/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/paths.h"

char *draft_name(const char *path) {
    return path_followed(path, ".partial");
}

void draft_discard(const char *path) {
    char *draft = draft_name(path);
    unlink(draft);
    free(draft);
}

/* This is only advice, and draft_publish() finds whatever goes wrong. */
void draft_start_writeback(const char *path) {
    char *draft = draft_name(path);
    int descriptor = open(draft, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED);
        close(descriptor);
    }
    free(draft);
}

/* Some file systems cannot sync, and say so with EINVAL. */
static int sync_path(const char *path) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    int cause = descriptor < 0 || (fsync(descriptor) != 0 && errno != EINVAL) ? errno : 0;
    if (descriptor >= 0)
        close(descriptor);
    return cause;
}

bool draft_publish(const char *path, Error *error) {
    char *draft = draft_name(path), *target = path_followed(path, ""), *folder = path_folder(target);
    struct stat old;
    bool replaces = stat(target, &old) == 0;
    int cause = replaces && !S_ISREG(old.st_mode) ? EEXIST : sync_path(draft);
    if (!cause && replaces)
        chmod(draft, old.st_mode & 0777); /* some file systems have no permissions */
    if (!cause && rename(draft, target) != 0)
        cause = errno;
    if (cause)
        unlink(draft);
    else
        sync_path(folder); /* at worst a power cut brings the old file back */
    free(draft);
    free(target);
    free(folder);
    return !cause || error_set(error, STATUS_MACHINE, "cannot write %s: %s", path, strerror(cause));
}
