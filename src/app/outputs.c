#include "app/outputs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/energy_log.h"
#include "app/terminal.h"
#include "base/draft.h"
#include "base/memory.h"
#include "base/paths.h"

const char *const output_kind_names[] = {
    [OUTPUT_SYSTEM] = "a system file",    [OUTPUT_CHECKPOINT] = "a checkpoint",
    [OUTPUT_TRAJECTORY] = "a trajectory", [OUTPUT_FIELDS] = "a fields file",
    [OUTPUT_REPORT] = "a report",         [OUTPUT_TRACE] = "a timeline",
    [OUTPUT_LOG] = "an energy log",       [OUTPUT_UNKNOWN] = "a file of another kind"};

/* Reports and timelines are known by their first key, and by words that soon follow it. */
static OutputKind kind_of_text(const char *path) {
    char head[8192] = "", key[16] = "";
    FILE *file = fopen(path, "rb");
    if (!file)
        return OUTPUT_UNKNOWN;
    head[fread(head, 1, sizeof head - 1, file)] = '\0';
    fclose(file);
    if (strncmp(head, ENERGY_LOG_START, strlen(ENERGY_LOG_START)) == 0)
        return OUTPUT_LOG;
    if (sscanf(head, " { \"%15[^\"]", key) != 1)
        return OUTPUT_UNKNOWN;
    if (strcmp(key, "verdict") == 0 && strstr(head, "\"ranks_per_device\""))
        return OUTPUT_REPORT;
    return strcmp(key, "traceEvents") == 0 && strstr(head, "\"rank 0 on ") ? OUTPUT_TRACE : OUTPUT_UNKNOWN;
}

static OutputKind output_kind_of(const char *path) {
    FileKind kind;
    return describe_kind(path, &kind, &(Error){0}) ? (OutputKind)kind : kind_of_text(path);
}

bool output_collides(const char *output, const char *other) {
    char *draft = draft_name(output), *lock = file_lock_name(output);
    bool collision = path_is_same(output, other) || path_is_same(draft, other) || path_is_same(lock, other);
    free(draft);
    free(lock);
    return collision;
}

bool output_holds_data(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && status.st_size > 0;
}

bool output_refuse(const Output *output, const char *contents, Error *error) {
    return error_set(error, STATUS_INPUT, "%s %s would replace %s; choose another name, or %s",
                     output->option, output->path, contents,
                     output->append ? "remove the file (--overwrite cannot go with --append)"
                                    : "give --overwrite");
}

static bool check_contents(const Output *output, Error *error) {
    bool has_frames = output->kind == OUTPUT_TRAJECTORY || output->kind == OUTPUT_FIELDS;
    if (output->overwrite || !output_holds_data(output->path) || (has_frames && output->append))
        return true;
    OutputKind found = output_kind_of(output->path);
    if (found != output->kind)
        return output_refuse(output, output_kind_names[found], error);
    return !has_frames ||
           error_set(error, STATUS_INPUT,
                     "%s exists; give --append to continue it or --overwrite to replace it", output->path);
}

bool output_reserve(Output *output, Error *error) {
    static bool has_warned;
    if (path_is_stream(output->path)) {
        if (output->kind != OUTPUT_REPORT && output->kind != OUTPUT_TRACE && output->kind != OUTPUT_LOG)
            return error_set(error, STATUS_INPUT,
                             "%s %s: HDF5 needs an ordinary file, not a device, a pipe or standard output",
                             output->option, output->path);
        return path_is_open_as(output->path, STDOUT_FILENO) || path_is_open_as(output->path, STDERR_FILENO) ||
               access(output->path, W_OK) == 0 ||
               error_set(error, STATUS_INPUT, "cannot write %s: Permission denied", output->path);
    }
    output->lock = file_lock_take(output->path, output->overwrite ? LOCK_OVERWRITES : 0, error);
    if (!output->lock || !check_contents(output, error))
        return false;
    if (!file_lock_holds(output->lock) && !has_warned) {
        say_warning(
            "this file system has no locks: if the job is killed, remove its .lock files before going "
            "on from another host");
        has_warned = true;
    }
    return true;
}

void output_release(Output *output) {
    file_lock_release(output->lock);
    output->lock = NULL;
}

Fingerprints fingerprints_of_system(const Comm *comm, const Model *model, const Share *share) {
    Fingerprints sums = {0}, mine = fingerprints_of_share(model, share);
    Fingerprints *all = allocate(comm->size, sizeof *all);
    comm_allgather(comm, &mine, sizeof mine, all);
    for (int rank = 0; rank < comm->size; rank++) {
        sums.system += all[rank].system;
        sums.properties += all[rank].properties;
        sums.positions += all[rank].positions;
    }
    free(all);
    return sums;
}
