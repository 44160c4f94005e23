#include "base/scratch.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

static int open_in(const char *folder, double bytes) {
    char name[PATH_MAX];
    struct statvfs disk;
    if (!folder || statvfs(folder, &disk) != 0 || (double)disk.f_bavail * (double)disk.f_frsize < bytes ||
        snprintf(name, sizeof name, "%s/slabmd-XXXXXX", folder) >= PATH_MAX)
        return -1;
    int descriptor = mkostemp(name, O_CLOEXEC);
    if (descriptor >= 0)
        unlink(name);
    return descriptor;
}

FILE *scratch_open(double bytes) {
    int descriptor = open_in(getenv("TMPDIR"), bytes);
    if (descriptor < 0)
        descriptor = open_in(P_tmpdir, bytes);
    if (descriptor < 0)
        descriptor = memfd_create("slabmd", MFD_CLOEXEC);
    FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, "w+");
    if (!stream && descriptor >= 0)
        close(descriptor);
    return stream;
}
