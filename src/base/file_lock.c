#include "base/file_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/draft.h"
#include "base/memory.h"
#include "base/paths.h"
#include "base/worker.h"

#define SIGNATURE "slabmd process "

enum { SIGNATURE_SIZE = 320 };

/* A job counts as dead once it has missed three beats. A lock file that is far older is not even watched; the
 * margin is for clocks that differ between the file server and this node. */
enum { BEAT_SECONDS = 2, WATCH_SECONDS = 7, LONG_DEAD_SECONDS = 600 };

struct FileLock {
    char *name;
    int descriptor;
    bool holds;     /* flock() has succeeded */
    bool is_signed; /* and so has a heartbeat; a user's file of the lock's name is not */
    Worker *heart;
    sem_t released;
    bool was_left, is_lost;
    double next_look;
};

char *file_lock_name(const char *path) {
    return path_followed(path, ".lock");
}

static bool cannot_write(const char *path, int cause, Error *error) {
    return error_set(error,
                     cause == ENOSPC || cause == EDQUOT || cause == EIO ? STATUS_MACHINE : STATUS_INPUT,
                     "cannot write %s: %s", path, strerror(cause));
}

static bool check_writable(const char *path, Error *error) {
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && S_ISDIR(status.st_mode))
        return cannot_write(path, EISDIR, error);
    if (exists && !S_ISREG(status.st_mode))
        return error_set(error, STATUS_INPUT, "cannot write %s: it is not a plain file", path);
    if (exists ? access(path, W_OK) != 0 : errno != ENOENT || path[strlen(path) - 1] == '/')
        return cannot_write(path, errno, error);
    return true;
}

/* slabmd's lock files are empty, or signed. Any other file of that name is locked, but never changed. */
static bool read_lock_file(const char *name, char text[SIGNATURE_SIZE]) {
    int descriptor = open(name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    ssize_t length = read(descriptor, text, SIGNATURE_SIZE - 1);
    close(descriptor);
    text[length > 0 ? length : 0] = '\0';
    return length == 0 || strncmp(text, SIGNATURE, strlen(SIGNATURE)) == 0;
}

static bool is_lock_file(const char *name) {
    return read_lock_file(name, (char[SIGNATURE_SIZE]){0});
}

/* ---- The heartbeat ---- */

static void beat(void *context) {
    FileLock *lock = context;
    while (sem_timedwait(&lock->released, &(struct timespec){time(NULL) + BEAT_SECONDS, 0}) != 0)
        futimens(lock->descriptor, NULL); /* if this fails, the next beat tries again */
}

static void start_beating(FileLock *lock) {
    if (sem_init(&lock->released, 0, 0) != 0)
        fail_machine("cannot start a thread to keep %s fresh", lock->name);
    lock->heart = worker_create();
    worker_start(lock->heart, beat, lock);
}

/* Opening the file makes NFS ask the server, where stat() alone may answer from a cache. */
static bool fresh_status(const char *name, struct stat *status) {
    int descriptor = open(name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    bool found = descriptor >= 0 && fstat(descriptor, status) == 0;
    if (descriptor >= 0)
        close(descriptor);
    return found;
}

static bool has_heartbeat(const char *name, const char *signature, unsigned flags) {
    static char dead[SIGNATURE_SIZE]; /* a job leaves several lock files, and is waited for only once */
    struct stat first, now;
    if (strcmp(signature, dead) == 0 || !fresh_status(name, &first) ||
        time(NULL) - first.st_mtime > LONG_DEAD_SECONDS)
        return false;
    if (flags & LOCK_AT_ONCE)
        return true;
    for (double end = wall_clock() + WATCH_SECONDS; wall_clock() < end;) {
        nanosleep(&(struct timespec){0, 100000000}, NULL);
        if (!fresh_status(name, &now))
            return false;
        if (now.st_mtime != first.st_mtime)
            return true;
    }
    snprintf(dead, sizeof dead, "%s", signature);
    return false;
}

/* ---- Signatures ---- */

/* The end of a signature that was made here, such as " on node17". */
static void name_this_host(char text[SIGNATURE_SIZE]) {
    char host[HOST_NAME_MAX + 1] = "";
    snprintf(text, SIGNATURE_SIZE, " on %s",
             gethostname(host, HOST_NAME_MAX) == 0 ? host : "an unknown host");
}

static bool check_signer_is_gone(const FileLock *lock, const char *signature, const char *path,
                                 unsigned flags, Error *error) {
    if (!signature[0])
        return true;
    char here[SIGNATURE_SIZE], *place = NULL;
    name_this_host(here);
    pid_t process = (pid_t)strtol(signature + strlen(SIGNATURE), &place, 10);
    bool was_here = strcmp(place, here) == 0;
    if (lock->holds)
        return was_here || !has_heartbeat(lock->name, signature, flags) ||
               error_set(error, STATUS_INPUT, "%s is in use by another running job (%s)", path, signature);
    return (was_here && kill(process, 0) != 0 && errno == ESRCH) ||
           error_set(error, STATUS_INPUT,
                     "%s may be in use by another running job (%s), and the file system has no locks; if "
                     "that job has ended, remove %s",
                     path, signature, lock->name);
}

static bool sign(FileLock *lock, const char *path, Error *error) {
    char here[SIGNATURE_SIZE];
    name_this_host(here);
    if (dprintf(lock->descriptor, SIGNATURE "%ld%s", (long)getpid(), here) < 0 ||
        (fsync(lock->descriptor) != 0 && errno != EINVAL)) {
        cannot_write(path, errno, error);
        unlink(lock->name);
        return false;
    }
    lock->is_signed = true;
    start_beating(lock);
    return true;
}

/* ---- Taking a lock, and giving it back ---- */

static bool check_neighbours(const char *path, const char *lock_name, bool overwrite, Error *error) {
    struct stat status;
    if (lstat(lock_name, &status) == 0 && !S_ISREG(status.st_mode))
        return error_set(error, STATUS_INPUT, "cannot write %s: its lock file %s is not a plain file", path,
                         lock_name);
    char *draft = draft_name(path);
    bool exists = lstat(draft, &status) == 0;
    bool is_free = !exists || (!S_ISDIR(status.st_mode) && (overwrite || is_lock_file(lock_name)));
    if (!is_free)
        error_set(error, STATUS_INPUT,
                  "%s is written by way of %s, which exists and may be yours; move it away", path, draft);
    free(draft);
    return is_free;
}

typedef enum { TAKEN, REFUSED, TRY_AGAIN } Attempt;

/* Only the job that has created a lock file signs it. One that takes over removes the old file first, by
 * which the old owner, should it wake, can tell that it has lost the lock. */
static Attempt claim(FileLock *lock, bool is_new, const char *path, unsigned flags, Error *error) {
    lock->holds = flock(lock->descriptor, LOCK_EX | LOCK_NB) == 0;
    if (!lock->holds && errno == EWOULDBLOCK) {
        error_set(error, STATUS_INPUT, "%s is in use by another running job", path);
        return REFUSED;
    }
    if (!path_is_open_as(lock->name, lock->descriptor)) /* a job that has just ended has removed it */
        return TRY_AGAIN;
    if (is_new)
        return sign(lock, path, error) ? TAKEN : REFUSED;
    char signature[SIGNATURE_SIZE];
    if (!read_lock_file(lock->name, signature))
        return TAKEN;
    if (!check_signer_is_gone(lock, signature, path, flags, error))
        return REFUSED;
    lock->was_left = true;
    if (!path_is_open_as(lock->name, lock->descriptor) || unlink(lock->name) == 0 || errno == ENOENT)
        return TRY_AGAIN;
    cannot_write(path, errno, error);
    return REFUSED;
}

static bool acquire(FileLock *lock, const char *path, unsigned flags, Error *error) {
    const int mode = O_RDWR | O_NOFOLLOW | O_CLOEXEC;
    Attempt attempt = TRY_AGAIN;
    while (attempt == TRY_AGAIN) {
        lock->descriptor = open(lock->name, mode | O_CREAT | O_EXCL, 0666);
        bool is_new = lock->descriptor >= 0, exists = !is_new && errno == EEXIST;
        if (exists)
            lock->descriptor = open(lock->name, mode);
        if (lock->descriptor < 0 && exists && errno == ENOENT)
            continue;
        if (lock->descriptor < 0)
            return cannot_write(path, errno, error);
        attempt = claim(lock, is_new, path, flags, error);
        if (attempt != TAKEN)
            close(lock->descriptor);
    }
    return attempt == TAKEN;
}

FileLock *file_lock_take(const char *path, unsigned flags, Error *error) {
    FileLock *lock = allocate(1, sizeof *lock);
    lock->name = file_lock_name(path);
    if (check_writable(path, error) && check_neighbours(path, lock->name, flags & LOCK_OVERWRITES, error) &&
        acquire(lock, path, flags, error)) {
        draft_discard(path);
        return lock;
    }
    free(lock->name);
    free(lock);
    return NULL;
}

bool file_lock_was_left(const FileLock *lock) {
    return lock->was_left;
}

bool file_lock_holds(const FileLock *lock) {
    return lock->holds;
}

bool file_lock_is_lost(FileLock *lock) {
    if (!lock->is_lost && wall_clock() >= lock->next_look) {
        lock->next_look = wall_clock() + 1;
        lock->is_lost = access(lock->name, F_OK) == 0 && !path_is_open_as(lock->name, lock->descriptor);
    }
    return lock->is_lost;
}

void file_lock_release(FileLock *lock) {
    if (!lock)
        return;
    if (lock->is_signed) {
        if (sem_post(&lock->released) != 0)
            fail_machine("cannot end the thread that keeps %s fresh", lock->name);
        worker_destroy(lock->heart);
        sem_destroy(&lock->released);
        if (path_is_open_as(lock->name, lock->descriptor))
            unlink(lock->name);
    }
    close(lock->descriptor);
    free(lock->name);
    free(lock);
}
