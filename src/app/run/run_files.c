/* Naming and opening a run's files. */
#include <inttypes.h>
#include <stdlib.h>

#include "app/run/default_names.h"
#include "app/run/load.h"
#include "app/run/run_files_state.h"
#include "base/memory.h"
#include "io/system/field_sums_file.h"
#include "md/observe/fields.h"

/* ---- Naming ---- */

static unsigned if_unnamed(const RunFiles *files, OutputKind kind, bool is_written) {
    return is_written && !files->outputs->paths[kind] ? 1U << kind : 0;
}

/* A run that nobody has asked for any file also goes ahead where none can be written. */
static bool name_the_rest(RunFiles *files, Error *error) {
    const Model *model = files->stage->model;
    unsigned growing = if_unnamed(files, OUTPUT_TRAJECTORY, files->asked->trajectory_every > 0) |
                       if_unnamed(files, OUTPUT_LOG, files->asked->log_every > 0);
    unsigned kinds =
        growing | if_unnamed(files, OUTPUT_CHECKPOINT, !is_declined(files->options, OUTPUT_CHECKPOINT));
    bool renews_input = model->is_checkpoint && (growing || model->unfinished.steps_done > 0);
    Error cause = {0};
    if (!kinds || outputs_name_together(&(Naming){files->outputs, kinds, NULL}, 1, renews_input, &cause))
        return true;
    if (growing || files->asked->checkpoint_every > 0 || (renews_input && files->outputs->append))
        return error_set(error, cause.status, "%s", cause.message);
    say_warning("this run can keep no checkpoint, unless --checkpoint names a place for it: %s",
                cause.message);
    return true;
}

RunFiles *run_files_create(Stage *stage, const RunOptions *options, const Settings *stored,
                           const Share *share, Error *error) {
    const Comm *comm = stage->job->comm;
    Fingerprints fingerprints = fingerprints_of_system(comm, stage->model, share);
    RunFiles *files = allocate(1, sizeof *files);
    *files = (RunFiles){
        .stage = stage,
        .comm = comm,
        .outputs = &stage->job->outputs,
        .options = options,
        .asked = &stage->model->settings.outputs,
        .start = {.model = stage->model, .fingerprints = fingerprints},
        .checkpoints = {.stage = stage, .stored = *stored, .system = fingerprints.system, .saved_step = -1},
        .log.last_step = -1,
        .progress = {.last_frame = -1, .last_fields = -1}};
    if (comm->rank == 0)
        name_the_rest(files, error);
    if (comm_agree(comm, error))
        return files;
    run_files_destroy(files);
    return NULL;
}

void run_files_destroy(RunFiles *files) {
    if (!files)
        return;
    worker_destroy(files->writer);
    field_sums_destroy(&files->sums);
    free(files);
}

/* ---- Opening, on rank 0 ---- */

/* A run takes up the sums in its checkpoint if it appends, or finishes the run that made them. */
static bool lay_out_fields(RunFiles *files, Error *error) {
    const Model *model = files->stage->model;
    const Outputs *outputs = files->outputs;
    const bool is_averaged = files->options->fields_average > 0;
    const bool finishes_run =
        model->unfinished.steps_done > 0 && files->checkpoints.lineage.run == model->lineage.run;
    if (is_averaged &&
        model_room_may_double(model)) /* the samples are added up by their fraction of the box */
        return error_set(error, STATUS_INPUT,
                         "--fields-average cannot be used where faces follow the atoms, since the box may "
                         "double; fix the faces, or write single frames");
    int *points = files->progress.field_points;
    simulation_field_grid(files->stage->simulation, points);
    if (outputs->append && model->box_has_moved)
        fields_file_old_points(outputs->paths[OUTPUT_FIELDS], points);
    if (is_averaged && (outputs->append || finishes_run) &&
        !field_sums_read(outputs->input, model, &files->sums, error))
        return false;
    if (files->sums.counts)
        memcpy(points, files->sums.points, sizeof files->sums.points);
    files->fields = fields_file_create(outputs->paths[OUTPUT_FIELDS], &files->start, points, is_averaged);
    return !is_averaged || files->sums.counts || field_sums_create(&files->sums, model, points, error);
}

static bool is_continued(const RunFiles *files, OutputKind kind) {
    return files->outputs->append && output_holds_data(files->outputs, kind);
}

static bool examine_all(RunFiles *files, Error *error) {
    const Outputs *outputs = files->outputs;
    if (outputs->paths[OUTPUT_TRAJECTORY])
        files->trajectory = trajectory_create(outputs->paths[OUTPUT_TRAJECTORY], &files->start, files->asked,
                                              files->comm->size, &files->options->selection);
    if (outputs->paths[OUTPUT_FIELDS] && !lay_out_fields(files, error))
        return false;
    for (OutputKind kind = OUTPUT_TRAJECTORY; kind <= OUTPUT_FIELDS; kind++)
        if (is_continued(files, kind) && !frames_examine(frames_of(files, kind), error))
            return false;
    const EnergyRow first = energy_row_of(files->stage->simulation);
    files->log.path = outputs->paths[OUTPUT_LOG];
    return !is_continued(files, OUTPUT_LOG) ||
           energy_log_examine(&files->log, files->stage->model, &first,
                              file_lock_was_left(outputs->locks[OUTPUT_LOG]), error);
}

/* This is said even under --quiet. */
static void tell_of_dropping(const RunFiles *files, OutputKind kind, int64_t count) {
    if (count == 0)
        return;
    terminal_set_quiet(false);
    say("Note         --append drops the last %" PRId64 " %s%s of %s, to go on from step %" PRId64 "\n",
        count, kind == OUTPUT_LOG ? "row" : "frame", count == 1 ? "" : "s",
        printable(files->outputs->paths[kind]), files->stage->model->step);
    terminal_set_quiet(files->options->quiet);
}

static bool start_all(RunFiles *files, Error *error) {
    for (OutputKind kind = OUTPUT_TRAJECTORY; kind <= OUTPUT_FIELDS; kind++) {
        Frames *frames = frames_of(files, kind);
        if (!frames)
            continue;
        tell_of_dropping(files, kind, frames_dropped(frames));
        if (!frames_start(frames, error))
            return false;
        *(kind == OUTPUT_TRAJECTORY ? &files->progress.last_frame : &files->progress.last_fields) =
            frames_last_step(frames);
    }
    /* Samples that follow another frame than the file's last are in one of its frames already, or are not its
     * own. */
    int64_t last_fields = files->progress.last_fields;
    if (files->sums.counts && last_fields >= 0 && last_fields != files->sums.after_step)
        field_sums_clear(&files->sums, last_fields);

    tell_of_dropping(files, OUTPUT_LOG, files->log.dropped);
    return energy_log_start(&files->log, files->stage->model, error);
}

bool run_files_open(RunFiles *files, Error *error) {
    if (!checkpoints_open(&files->checkpoints, files->options, error) || !check_locks(files, error))
        return false;
    files->start.checksum = simulation_checksum(files->stage->simulation);
    files->start.run = run_begun_at(checkpoints_first_state(&files->checkpoints), files->stage->model->step);
    if (files->comm->rank == 0 && examine_all(files, error))
        start_all(files, error);
    comm_broadcast(files->comm, &files->progress, sizeof files->progress, 0);
    if (!comm_agree(files->comm, error))
        return false;
    if (files->options->fields_average > 0)
        sampler_start(&files->sampler, files->stage->simulation, &files->sums, files->progress.field_points,
                      files->options->fields_average);
    return true;
}

Model run_files_state(const RunFiles *files) {
    return checkpoint_model(&files->checkpoints);
}
