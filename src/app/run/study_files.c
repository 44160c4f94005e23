#include "app/run/study_files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "app/run/default_names.h"
#include "base/memory.h"
#include "base/paths.h"

static const OutputKind own_kinds[] = {OUTPUT_TRAJECTORY, OUTPUT_FIELDS, OUTPUT_LOG, OUTPUT_TRACE};
static const OutputKind *const own_kinds_end = own_kinds + sizeof own_kinds / sizeof *own_kinds;

static void move_output(Outputs *from, Outputs *to, OutputKind kind) {
    to->paths[kind] = from->paths[kind];
    to->locks[kind] = from->locks[kind];
    to->default_names[kind] = from->default_names[kind];
    from->paths[kind] = from->default_names[kind] = NULL;
    from->locks[kind] = NULL;
}

/* The caller frees the result. */
static char *with_stage_name(const char *path, const char *stage) {
    const char *name = path_base_name(path), *dot = strrchr(name, '.');
    const char *ending = dot && dot > name ? dot : name + strlen(name);
    char *derived = NULL;
    if (asprintf(&derived, "%.*s.%s%s", (int)(ending - path), path, stage, ending) < 0)
        fail_machine("out of memory for a file's name");
    return derived;
}

/* Only rank 0 knows which paths are streams, and only it needs the right ones. */
static void name_after(StageFiles *files, const Outputs *named, const Comm *comm, Error *error) {
    for (const OutputKind *kind = own_kinds; kind < own_kinds_end; kind++) {
        const char *path = named->paths[*kind];
        if (path && !path_is_stream(path))
            path = files->derived[*kind] = with_stage_name(path, files->stage->name);
        files->outputs.paths[*kind] = path;
        if (path && comm->rank == 0 && error->status == STATUS_OK)
            output_reserve(&files->outputs, *kind, named->overwrite ? LOCK_OVERWRITES : 0, error);
    }
}

static void share_out_names(StageFiles *files, int count, Job *job, Error *error) {
    Outputs *named = &job->outputs;
    int last_run = count - 1;
    while (last_run >= 0 && files[last_run].stage->task != TASK_RUN)
        last_run--;
    for (int n = 0; n < count; n++) {
        Outputs *own = &files[n].outputs;
        *own = (Outputs){.append = named->append, .overwrite = named->overwrite, .input = named->input};
        own->paths[OUTPUT_CHECKPOINT] =
            named->paths[OUTPUT_CHECKPOINT]; /* so that nothing collides with them */
        own->paths[OUTPUT_REPORT] = named->paths[OUTPUT_REPORT];
        if (n < last_run && files[n].stage->task == TASK_RUN)
            name_after(&files[n], named, job->comm, error);
    }
    for (const OutputKind *kind = own_kinds; kind < own_kinds_end; kind++) {
        if (last_run >= 0)
            move_output(named, &files[last_run].outputs, *kind);
    }
}

/* On rank 0. A study that nobody has asked for any file also goes ahead where none can be written. */
static void name_the_rest(StageFiles *files, int count, Outputs *common, bool keeps_state, bool renews_input,
                          Error *error) {
    Naming *namings = allocate(count + 1, sizeof *namings);
    bool is_needed = renews_input && common->append;
    for (int n = 0; n < count; n++) {
        const StageFiles *own = &files[n];
        bool runs = own->stage->task == TASK_RUN;
        bool frames = runs && own->asked.trajectory_every > 0 && !own->outputs.paths[OUTPUT_TRAJECTORY];
        bool rows = runs && own->asked.log_every > 0 && !own->outputs.paths[OUTPUT_LOG];
        namings[n] =
            (Naming){&files[n].outputs, frames << OUTPUT_TRAJECTORY | rows << OUTPUT_LOG, own->stage->name};
        is_needed |= frames || rows || own->asked.checkpoint_every > 0 || (!runs && n == count - 1);
    }
    namings[count] =
        (Naming){common, (keeps_state && !common->paths[OUTPUT_CHECKPOINT]) << OUTPUT_CHECKPOINT, NULL};
    Error cause = {0};
    if (!outputs_name_together(namings, count + 1, renews_input, &cause) && is_needed)
        *error = cause;
    free(namings);
}

/* Whether the old checkpoint lies on the study's way could be told only by going there. */
static void claim_checkpoint(Job *job, Error *error) {
    const Outputs *outputs = &job->outputs;
    if (output_is_named(outputs, OUTPUT_CHECKPOINT) && !outputs->overwrite &&
        output_holds_data(outputs, OUTPUT_CHECKPOINT) &&
        !path_is_same(outputs->paths[OUTPUT_CHECKPOINT], outputs->input))
        output_refuse(outputs, OUTPUT_CHECKPOINT, "a checkpoint that this study does not start from", error);
}

bool stage_files_reserve(StageFiles *files, int count, Job *job, const RunOptions *options,
                         bool input_is_checkpoint, Error *error) {
    job->checkpoint_clock.is_claimed = count > 1 || files[0].stage->task != TASK_RUN;
    if (job->comm->rank == 0 && job->checkpoint_clock.is_claimed)
        claim_checkpoint(job, error);
    share_out_names(files, count, job, error);
    if (job->comm->rank == 0 && error->status == STATUS_OK)
        name_the_rest(files, count, &job->outputs, !is_declined(options, OUTPUT_CHECKPOINT),
                      input_is_checkpoint, error);
    return comm_agree(job->comm, error);
}

void stage_files_hand_to(StageFiles *files, Outputs *job_outputs) {
    for (const OutputKind *kind = own_kinds; kind < own_kinds_end; kind++) {
        output_release(job_outputs, *kind);
        move_output(&files->outputs, job_outputs, *kind);
    }
}

void stage_files_release(StageFiles *files, int count, Outputs *job_outputs) {
    for (const OutputKind *kind = own_kinds; kind < own_kinds_end; kind++) {
        output_release(job_outputs, *kind);
        for (int n = 0; n < count; n++) {
            output_release(&files[n].outputs, *kind);
            free(files[n].derived[*kind]);
        }
    }
}
