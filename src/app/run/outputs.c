#include "app/run/outputs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/report/terminal.h"
#include "app/run/energy_log.h"
#include "base/draft.h"
#include "base/paths.h"

#define OUTPUT_UNKNOWN OUTPUT_KINDS

const char *const output_options[] = {
    [OUTPUT_SYSTEM] = "-o",       [OUTPUT_CHECKPOINT] = "--checkpoint", [OUTPUT_TRAJECTORY] = "--trajectory",
    [OUTPUT_FIELDS] = "--fields", [OUTPUT_REPORT] = "--report",         [OUTPUT_TRACE] = "--trace",
    [OUTPUT_LOG] = "--log"};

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

bool output_holds_data(const Outputs *outputs, OutputKind kind) {
    const char *path = outputs->paths[kind];
    struct stat status;
    return path && !path_is_stream(path) && stat(path, &status) == 0 && status.st_size > 0;
}

bool output_refuse(const Outputs *outputs, OutputKind kind, const char *contents, Error *error) {
    return error_set(error, STATUS_INPUT, "%s %s would replace %s; choose another name, or %s",
                     output_options[kind], outputs->paths[kind], contents,
                     outputs->append ? "remove the file (--overwrite cannot go with --append)"
                                     : "give --overwrite");
}

/* A file of frames that is to be continued is examined later, with more to say about what is wrong. */
static bool check_contents(const Outputs *outputs, OutputKind kind, Error *error) {
    bool has_frames = kind == OUTPUT_TRAJECTORY || kind == OUTPUT_FIELDS,
         grows = has_frames || kind == OUTPUT_LOG;
    if (outputs->overwrite || !output_holds_data(outputs, kind) || (has_frames && outputs->append))
        return true;
    OutputKind found = output_kind_of(outputs->paths[kind]);
    if (found != kind)
        return output_refuse(outputs, kind, output_kind_names[found], error);
    return !grows || outputs->append ||
           error_set(error, STATUS_INPUT,
                     "%s exists; give --append to continue it or --overwrite to replace it",
                     outputs->paths[kind]);
}

/* Whether writing `output` would touch `other`, directly or as its draft or its lock file. */
static bool collides(const char *output, const char *other) {
    char *draft = draft_name(output), *lock = file_lock_name(output);
    bool collision = path_is_same(output, other) || path_is_same(draft, other) || path_is_same(lock, other);
    free(draft);
    free(lock);
    return collision;
}

bool output_spares(const Outputs *outputs, OutputKind kind, const char *input, Error *error) {
    const char *path = outputs->paths[kind];
    FileKind found;
    if (!input || !collides(path, input) ||
        (kind == OUTPUT_CHECKPOINT && outputs->may_renew_input && path_is_same(path, input) &&
         describe_kind(input, &found, error) && found == FILE_CHECKPOINT))
        return true;
    return error_set(
        error, STATUS_INPUT, "%s %s would replace the input; choose another name%s", output_options[kind],
        path,
        kind == OUTPUT_CHECKPOINT ? " (a checkpoint may replace only the checkpoint that it continues)" : "");
}

static bool check_collisions(const Outputs *outputs, OutputKind kind, Error *error) {
    const char *path = outputs->paths[kind];
    if (path_is_stream(path))
        return true;
    for (OutputKind other = 0; other < OUTPUT_KINDS; other++) {
        const char *theirs = outputs->paths[other];
        if (other != kind && theirs && (collides(path, theirs) || collides(theirs, path)))
            return error_set(error, STATUS_INPUT, "%s %s and %s %s would write the same file",
                             output_options[kind], path, output_options[other], theirs);
    }
    return output_spares(outputs, kind, outputs->input, error);
}

static bool check_stream(const char *path, OutputKind kind, Error *error) {
    if (kind != OUTPUT_REPORT && kind != OUTPUT_TRACE && kind != OUTPUT_LOG)
        return error_set(error, STATUS_INPUT,
                         "%s %s: HDF5 needs an ordinary file, not a device, a pipe or standard output",
                         output_options[kind], path);
    return path_is_open_as(path, STDOUT_FILENO) || path_is_open_as(path, STDERR_FILENO) ||
           access(path, W_OK) == 0 ||
           error_set(error, STATUS_INPUT, "cannot write %s: Permission denied", path);
}

bool output_reserve(Outputs *outputs, OutputKind kind, unsigned flags, Error *error) {
    if (path_is_stream(outputs->paths[kind]))
        return check_stream(outputs->paths[kind], kind, error);
    if (!check_collisions(outputs, kind, error))
        return false;
    outputs->locks[kind] = file_lock_take(outputs->paths[kind], flags, error);
    return outputs->locks[kind] && check_contents(outputs, kind, error);
}

bool outputs_reserve(Outputs *outputs, const Comm *comm, Error *error) {
    bool lacks_locks = false;
    for (OutputKind kind = 0; comm->rank == 0 && kind < OUTPUT_KINDS && error->status == STATUS_OK; kind++)
        if (outputs->paths[kind] &&
            output_reserve(outputs, kind, outputs->overwrite ? LOCK_OVERWRITES : 0, error))
            lacks_locks |= outputs->locks[kind] && !file_lock_holds(outputs->locks[kind]);
    if (lacks_locks && error->status == STATUS_OK)
        say_warning(
            "this file system has no locks: if the job is killed, remove its .lock files before going "
            "on from another host");
    return comm_agree(comm, error);
}

bool output_is_ours(Outputs *outputs, OutputKind kind, Error *error) {
    return !outputs->locks[kind] || !file_lock_is_lost(outputs->locks[kind]) ||
           error_set(error, STATUS_MACHINE, "cannot write %s: another job has taken it over",
                     outputs->paths[kind]);
}

void output_release(Outputs *outputs, OutputKind kind) {
    file_lock_release(outputs->locks[kind]);
    free(outputs->default_names[kind]);
    outputs->locks[kind] = NULL;
    outputs->paths[kind] = outputs->default_names[kind] = NULL;
}

void outputs_release(Outputs *outputs) {
    for (OutputKind kind = 0; kind < OUTPUT_KINDS; kind++)
        output_release(outputs, kind);
}
