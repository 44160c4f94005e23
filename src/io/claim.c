#include "io/claim.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

enum { MOST_LINKS = 40 };

struct Claim {
    char *lock_name; /* null where there is nothing to lock, as for /dev/null */
    int descriptor;
};

static char *joined(const char *first, size_t first_length, const char *second) {
    size_t size = first_length + strlen(second) + 1;
    char *text = allocate(size, 1);
    snprintf(text, size, "%.*s%s", (int)first_length, first, second);
    return text;
}

static const char *base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static char *folder_name(const char *path) {
    return joined(path, base_name(path) - path, ".");
}

/* Where the path's symbolic links lead, whether or not a file is there, with a suffix added. */
static char *followed(const char *path, const char *suffix) {
    char *name = joined(path, strlen(path), ""), target[PATH_MAX];
    for (int links = 0; links < MOST_LINKS; links++) {
        ssize_t length = readlink(name, target, sizeof target - 1);
        if (length < 0)
            break;
        target[length] = '\0';
        char *next = joined(name, target[0] == '/' ? 0 : base_name(name) - name, target);
        free(name);
        name = next;
    }
    char *whole = joined(name, strlen(name), suffix);
    free(name);
    return whole;
}

static bool same_status(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool exist_as_one(const char *first, const char *second) {
    struct stat a, b;
    return stat(first, &a) == 0 && stat(second, &b) == 0 && same_status(&a, &b);
}

bool same_file(const char *first, const char *second) {
    char *a = followed(first, ""), *b = followed(second, "");
    char *folder_a = folder_name(a), *folder_b = folder_name(b);
    bool same =
        exist_as_one(a, b) || (exist_as_one(folder_a, folder_b) && strcmp(base_name(a), base_name(b)) == 0);
    free(a);
    free(b);
    free(folder_a);
    free(folder_b);
    return same;
}

static bool cannot_write(const char *path, int cause, Error *error) {
    return error_set(error,
                     cause == ENOSPC || cause == EDQUOT || cause == EIO ? STATUS_MACHINE : STATUS_INPUT,
                     "cannot write %s: %s", path, strerror(cause));
}

static bool lock(Claim *claim, const char *path, bool *unguarded, Error *error) {
    for (;;) {
        claim->descriptor = open(claim->lock_name, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
        if (claim->descriptor < 0)
            return cannot_write(path, errno, error);
        if (flock(claim->descriptor, LOCK_EX | LOCK_NB) != 0) {
            if (errno != EWOULDBLOCK) {
                *unguarded = true;
                return true;
            }
            close(claim->descriptor);
            return error_set(error, STATUS_INPUT, "%s is in use by another running job", path);
        }
        /* A job that ends removes its lock file, perhaps the very one that was just opened. */
        struct stat held, named;
        if (fstat(claim->descriptor, &held) != 0 ||
            (stat(claim->lock_name, &named) == 0 && same_status(&held, &named)))
            return true;
        close(claim->descriptor);
    }
}

Claim *claim_output(const char *path, bool *unguarded, Error *error) {
    struct stat status;
    bool exists = stat(path, &status) == 0;
    int cause = 0;
    if (exists && S_ISDIR(status.st_mode))
        cause = EISDIR;
    else if (exists ? access(path, W_OK) != 0 : errno != ENOENT || base_name(path)[0] == '\0')
        cause = errno;
    if (cause) {
        cannot_write(path, cause, error);
        return NULL;
    }
    Claim *claim = allocate(1, sizeof *claim);
    if (exists && !S_ISREG(status.st_mode))
        return claim;
    claim->lock_name = followed(path, ".lock");
    if (lock(claim, path, unguarded, error))
        return claim;
    free(claim->lock_name);
    free(claim);
    return NULL;
}

void claim_release(Claim *claim) {
    if (claim && claim->lock_name) {
        unlink(claim->lock_name);
        close(claim->descriptor);
        free(claim->lock_name);
    }
    free(claim);
}

char *draft_name(const char *path) {
    return followed(path, ".partial");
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
    char *draft = draft_name(path), *target = followed(path, ""), *folder = folder_name(target);
    struct stat status;
    int cause = stat(target, &status) == 0 && !S_ISREG(status.st_mode) ? EEXIST : sync_path(draft);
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
