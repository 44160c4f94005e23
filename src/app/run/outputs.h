/* The files that a command is to write: their names, their locks, and what they may replace. Without
 * --overwrite, that is an empty file or one of the output's own kind. A trajectory, fields file or log
 * replaces nothing, and app/run/checkpoints.h has the further rules for a checkpoint. Rank 0 alone touches
 * the files. */
#ifndef SLABMD_APP_RUN_OUTPUTS_H
#define SLABMD_APP_RUN_OUTPUTS_H

#include "base/file_lock.h"
#include "comm/comm.h"
#include "io/describe.h"

typedef enum {
    OUTPUT_SYSTEM = FILE_SYSTEM,
    OUTPUT_CHECKPOINT = FILE_CHECKPOINT,
    OUTPUT_TRAJECTORY = FILE_TRAJECTORY,
    OUTPUT_FIELDS = FILE_FIELDS,
    OUTPUT_REPORT,
    OUTPUT_TRACE,
    OUTPUT_LOG,
    OUTPUT_KINDS
} OutputKind;

extern const char *const output_kind_names[]; /* such as "a checkpoint" */
extern const char *const output_options[];    /* such as "--checkpoint" */

/* Options fill in the first part. A command writes at most one file of each kind. */
typedef struct {
    const char *paths[OUTPUT_KINDS]; /* null for a kind that is not written */
    bool append, overwrite;
    const char *input;    /* null if the command reads no file */
    bool may_renew_input; /* the checkpoint may replace the input, if that is a checkpoint too */

    FileLock *locks[OUTPUT_KINDS];
    char *default_names[OUTPUT_KINDS]; /* on rank 0, the paths that app/run/default_names.h has chosen */
} Outputs;

/* Collective. Locks the outputs, and checks that each can be written, and would replace neither the input,
 * nor another output, nor a file that must stay. Release them even after a failure. */
bool outputs_reserve(Outputs *outputs, const Comm *comm, Error *error);
void outputs_release(Outputs *outputs);

/* The rest is local, and for rank 0. These two do the same for one output; `flags` are those of a file lock.
 */
bool output_reserve(Outputs *outputs, OutputKind kind, unsigned flags, Error *error);
void output_release(Outputs *outputs, OutputKind kind);

/* False, with STATUS_INPUT, if the output would replace this input. Reserving it asks the same of the job's
 * own. */
bool output_spares(const Outputs *outputs, OutputKind kind, const char *input, Error *error);

/* False, with STATUS_MACHINE, if another job has taken the output over since it was reserved. */
bool output_is_ours(Outputs *outputs, OutputKind kind, Error *error);

/* Whether the command line has named it. The answer is the same on all ranks. */
static inline bool output_is_named(const Outputs *outputs, OutputKind kind) {
    return outputs->paths[kind] && !outputs->default_names[kind];
}

/* Whether the output is an ordinary file that is there already, and not empty. */
bool output_holds_data(const Outputs *outputs, OutputKind kind);

/* Refuses the output because of what its path holds, and says how to get on. Always returns false. */
bool output_refuse(const Outputs *outputs, OutputKind kind, const char *contents, Error *error);

#endif
