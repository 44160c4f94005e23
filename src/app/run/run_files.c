#include "app/run/run_files.h"

#include <inttypes.h>
#include <stdlib.h>

#include "app/run/checkpoints.h"
#include "app/run/default_names.h"
#include "app/run/energy_log.h"
#include "app/run/load.h"
#include "base/memory.h"
#include "io/frames/fields_file.h"
#include "io/frames/trajectory.h"
#include "md/observe/fields.h"

struct RunFiles {
    Stage *stage;
    const Comm *comm;
    Outputs *outputs;
    const RunOptions *options;
    const OutputSettings *asked;
    RunStart start;
    Checkpoints checkpoints;

    /* These four are in use on rank 0 only. */
    EnergyLog log;
    Trajectory *trajectory;
    FieldsFile *fields;
    FieldSums sums;

    /* What all ranks must know, to agree on what is due. */
    struct {
        int64_t last_frame, last_fields; /* the step that each file has reached, or -1 */
        int64_t samples;                 /* of the fields, since their last frame */
        int field_points[3];             /* the same in all frames, whatever a barostat does */
    } progress;
};

/* Null on all ranks but the first, and where the run writes no such file. */
static Frames *frames_of(RunFiles *files, OutputKind kind) {
    return kind == OUTPUT_TRAJECTORY ? trajectory_frames(files->trajectory)
                                     : fields_file_frames(files->fields);
}

static EnergyRow row_of(const Simulation *simulation) {
    return (EnergyRow){simulation_step(simulation), simulation_time(simulation),
                       simulation_energies(simulation)};
}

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
    if (!kinds ||
        (files->outputs->append ? outputs_name_as_before(files->outputs, kinds, renews_input, &cause)
                                : outputs_name_anew(files->outputs, kinds, &cause)))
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
    if (files)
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
    int *points = files->progress.field_points;
    simulation_field_grid(files->stage->simulation, points);
    if (outputs->append && model->box_has_moved)
        fields_file_old_points(outputs->paths[OUTPUT_FIELDS], points);
    if (is_averaged && (outputs->append || finishes_run) &&
        !field_sums_read(outputs->input, model, &files->sums, error))
        return false;
    if (files->sums.values)
        memcpy(points, files->sums.points, sizeof files->sums.points);
    files->fields = fields_file_create(outputs->paths[OUTPUT_FIELDS], &files->start, points, is_averaged);
    return !is_averaged || files->sums.values || field_sums_create(&files->sums, model, points, error);
}

static bool is_continued(const RunFiles *files, OutputKind kind) {
    return files->outputs->append && output_holds_data(files->outputs, kind);
}

static bool examine_all(RunFiles *files, Error *error) {
    const Outputs *outputs = files->outputs;
    if (outputs->paths[OUTPUT_TRAJECTORY])
        files->trajectory =
            trajectory_create(outputs->paths[OUTPUT_TRAJECTORY], &files->start, files->asked->write,
                              files->asked->trajectory_every, files->comm->size, &files->options->selection);
    if (outputs->paths[OUTPUT_FIELDS] && !lay_out_fields(files, error))
        return false;
    for (OutputKind kind = OUTPUT_TRAJECTORY; kind <= OUTPUT_FIELDS; kind++)
        if (is_continued(files, kind) && !frames_examine(frames_of(files, kind), error))
            return false;
    const EnergyRow first = row_of(files->stage->simulation);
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
    if (files->sums.values && last_fields >= 0 && last_fields != files->sums.after_step)
        field_sums_clear(&files->sums, last_fields);
    files->progress.samples = files->sums.samples;
    tell_of_dropping(files, OUTPUT_LOG, files->log.dropped);
    return energy_log_start(&files->log, error);
}

static bool check_locks(RunFiles *files, Error *error) {
    for (OutputKind kind = 0; kind < OUTPUT_KINDS; kind++)
        output_is_ours(files->outputs, kind, error);
    return comm_agree(files->comm, error);
}

bool run_files_open(RunFiles *files, Error *error) {
    if (!checkpoints_open(&files->checkpoints, files->options, error) || !check_locks(files, error))
        return false;
    files->start.checksum = simulation_checksum(files->stage->simulation);
    files->start.run = run_begun_at(checkpoints_first_state(&files->checkpoints), files->stage->model->step);
    if (files->comm->rank == 0 && examine_all(files, error))
        start_all(files, error);
    comm_broadcast(files->comm, &files->progress, sizeof files->progress, 0);
    return comm_agree(files->comm, error);
}

/* ---- Writing ---- */

int64_t run_files_next_step(const RunFiles *files, int64_t step, int64_t limit) {
    const int64_t intervals[] = {files->asked->log_every, files->asked->trajectory_every,
                                 files->asked->checkpoint_every, files->options->fields_every,
                                 files->options->fields_average};
    for (size_t n = 0; n < sizeof intervals / sizeof *intervals; n++)
        limit = next_multiple(step, intervals[n], limit);
    return limit;
}

bool run_files_are_overdue(const RunFiles *files) {
    return checkpoint_is_overdue(&files->checkpoints);
}

/* A continued file gets no extra entry where the runs meet, and so equals that of one long run. */
static bool is_due(const RunFiles *files, int64_t interval, int64_t reached) {
    int64_t step = simulation_step(files->stage->simulation);
    return interval > 0 && step > reached &&
           (falls_on(step, interval) || (step == files->stage->model->step && reached < 0));
}

static FrameStamp stamp_of(const Simulation *simulation) {
    return (FrameStamp){simulation_step(simulation), simulation_time(simulation),
                        simulation_checksum(simulation)};
}

/* Each of the next three writes what is due of one file. Their Errors are rank 0's alone. */
static void write_row(RunFiles *files, bool is_last, Error *error) {
    const EnergyRow row = row_of(files->stage->simulation);
    if (is_last || is_due(files, files->asked->log_every, files->log.last_step))
        energy_log_add(&files->log, &row, error);
}

static void write_frame(RunFiles *files, Error *error) {
    Simulation *simulation = files->stage->simulation;
    Outcome *outcome = files->stage->outcome;
    if (!is_due(files, files->asked->trajectory_every, files->progress.last_frame))
        return;
    files->progress.last_frame = simulation_step(simulation);
    outcome_survey(outcome, simulation);
    if (files->trajectory)
        trajectory_begin_frame(files->trajectory, &(FrameHeader){.stamp = stamp_of(simulation),
                                                                 .energies = simulation_energies(simulation),
                                                                 .ranks = outcome->ranks,
                                                                 .domains = outcome->domains,
                                                                 .halo_width = outcome->halo_width});
    simulation_collect(simulation, trajectory_add, files->trajectory);
    if (files->trajectory)
        trajectory_end_frame(files->trajectory, error);
}

/* Takes a sample if one is due, and says whether a frame is. A run that ends between two frames writes the
 * mean of what it has. */
static bool sample_fields(RunFiles *files, bool is_last) {
    Simulation *simulation = files->stage->simulation;
    const int64_t step = simulation_step(simulation);
    bool would_be_empty = is_last && files->progress.last_fields < 0 && files->progress.samples == 0;
    if ((step > files->stage->model->step && falls_on(step, files->options->fields_average)) ||
        would_be_empty) {
        simulation_collect_fields(simulation, files->progress.field_points, field_sums_add, &files->sums);
        files->sums.samples = ++files->progress.samples;
    }
    return files->progress.samples > 0 && (is_last || falls_on(step, files->options->fields_every));
}

static void write_fields(RunFiles *files, bool is_last, Error *error) {
    Simulation *simulation = files->stage->simulation;
    const int64_t step = simulation_step(simulation), every = files->options->fields_every;
    const bool is_averaged = files->options->fields_average > 0;
    if (!files->outputs->paths[OUTPUT_FIELDS] || step <= files->progress.last_fields ||
        !(is_averaged ? sample_fields(files, is_last)
          : every     ? is_due(files, every, files->progress.last_fields)
                      : is_last))
        return;
    files->progress.last_fields = step;
    files->progress.samples = 0;
    if (files->fields)
        fields_file_begin_frame(files->fields, stamp_of(simulation));
    if (!is_averaged)
        simulation_collect_fields(simulation, files->progress.field_points, fields_file_add, files->fields);
    else if (files->fields)
        fields_file_add_mean(files->fields, &files->sums);
    if (files->fields && fields_file_end_frame(files->fields, error) && is_averaged)
        field_sums_clear(&files->sums, step);
}

/* Tells the checkpoints how far each file has got. One that has failed still has its finished frames. */
static void link_files(RunFiles *files) {
    Lineage *lineage = &files->checkpoints.lineage;
    const int64_t step = simulation_step(files->stage->simulation);
    if (files->trajectory)
        lineage->trajectory = frames_link(frames_of(files, OUTPUT_TRAJECTORY), step);
    if (files->fields)
        lineage->fields = frames_link(frames_of(files, OUTPUT_FIELDS), step);
    energy_log_link(&files->log, files->stage->model->step, step, lineage);
}

/* A checkpoint that reached the disk before the frames did would leave a gap after a power cut. */
static bool write_checkpoint(RunFiles *files, bool is_last, Error *error) {
    for (OutputKind kind = OUTPUT_TRAJECTORY; kind <= OUTPUT_FIELDS; kind++)
        if (frames_of(files, kind))
            frames_sync(frames_of(files, kind), error);
    energy_log_sync(&files->log, error);
    link_files(files);
    return comm_agree(files->comm, error) &&
           checkpoint_write(&files->checkpoints, &files->sums, is_last, error);
}

/* One file's failure does not keep the others from getting this step. */
bool run_files_write(RunFiles *files, bool is_last, bool was_interrupted, Error *error) {
    if (!check_locks(files, error))
        return false;
    bool has_checkpoint = checkpoint_is_due(&files->checkpoints, is_last, was_interrupted);
    Error failure = {0};
    write_row(files, is_last, &failure);
    /* A run may end at any checkpoint, so each gets a verdict: no bad state replaces a good one. */
    if ((is_last || has_checkpoint) && !simulation_conclude(files->stage->simulation, error))
        return false;
    write_frame(files, &failure);
    write_fields(files, is_last, &failure);
    *error = failure;
    return comm_agree(files->comm, error) && (!has_checkpoint || write_checkpoint(files, is_last, error));
}

/* ---- Ending ---- */

bool run_files_close(RunFiles *files, Error *error) {
    if (files->stage->simulation)
        link_files(files);
    trajectory_close(files->trajectory, error);
    fields_file_close(files->fields, error);
    energy_log_close(&files->log, error);
    files->trajectory = NULL;
    files->fields = NULL;
    return comm_agree(files->comm, error);
}

void run_files_rescue(RunFiles *files, Error *error) {
    if (error->status == STATUS_MACHINE)
        checkpoint_rescue(&files->checkpoints, &files->sums, error);
}

bool run_files_have_checkpoint(const RunFiles *files) {
    return files->checkpoints.saved_step >= 0;
}
