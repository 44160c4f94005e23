#include "base/paths.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

enum { MOST_LINKS = 40 };

static char *joined(const char *first, size_t first_length, const char *second) {
    size_t size = first_length + strlen(second) + 1;
    char *text = allocate(size, 1);
    snprintf(text, size, "%.*s%s", (int)first_length, first, second);
    return text;
}

const char *path_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_folder(const char *path) {
    return joined(path, path_base_name(path) - path, ".");
}

char *path_followed(const char *path, const char *suffix) {
    char *name = joined(path, strlen(path), ""), target[PATH_MAX];
    for (int links = 0; links < MOST_LINKS; links++) {
        ssize_t length = readlink(name, target, sizeof target - 1);
        if (length < 0)
            break;
        target[length] = '\0';
        char *next = joined(name, target[0] == '/' ? 0 : path_base_name(name) - name, target);
        free(name);
        name = next;
    }
    char *whole = joined(name, strlen(name), suffix);
    free(name);
    return whole;
}

static bool leads_to(const char *path, const struct stat *file) {
    struct stat status;
    return stat(path, &status) == 0 && status.st_dev == file->st_dev && status.st_ino == file->st_ino;
}

static bool exist_as_one(const char *first, const char *second) {
    struct stat status;
    return stat(first, &status) == 0 && leads_to(second, &status);
}

bool path_is_same(const char *first, const char *second) {
    char *a = path_followed(first, ""), *b = path_followed(second, "");
    char *folder_a = path_folder(a), *folder_b = path_folder(b);
    bool same = exist_as_one(a, b) ||
                (exist_as_one(folder_a, folder_b) && strcmp(path_base_name(a), path_base_name(b)) == 0);
    free(a);
    free(b);
    free(folder_a);
    free(folder_b);
    return same;
}

bool path_is_open_as(const char *path, int descriptor) {
    struct stat status;
    return fstat(descriptor, &status) == 0 && leads_to(path, &status);
}

bool path_is_stream(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 &&
           (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode) || path_is_open_as(path, STDOUT_FILENO) ||
            path_is_open_as(path, STDERR_FILENO));
}

/* Opened anew, a log file would be written from its start. */
FILE *path_open_for_writing(const char *path) {
    fflush(stdout);
    for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (path_is_open_as(path, descriptor))
            return fdopen(dup(descriptor), "w");
    return fopen(path, "w");
}
