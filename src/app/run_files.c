#include "app/run_files.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "app/load.h"
#include "base/paths.h"
#include "io/system_file.h"
#include "md/observe/fields.h"

static const OutputKind kinds[PATH_COUNT] = {
    [FOR_TRAJECTORY] = OUTPUT_TRAJECTORY, [FOR_FIELDS] = OUTPUT_FIELDS, [FOR_CHECKPOINT] = OUTPUT_CHECKPOINT,
    [FOR_REPORT] = OUTPUT_REPORT,         [FOR_TRACE] = OUTPUT_TRACE,   [FOR_LOG] = OUTPUT_LOG};

static bool may_replace_input(const RunRequest *request, PathUse use, Error *error) {
    FileKind kind;
    bool replicated = request->overrides.copies[0] > 1 || request->overrides.copies[1] > 1 ||
                      request->overrides.copies[2] > 1;
    if (use == FOR_CHECKPOINT && !replicated && path_is_same(request->paths[use], request->input) &&
        describe_kind(request->input, &kind, error) && kind == FILE_CHECKPOINT)
        return true;
    return error_set(
        error, STATUS_INPUT, "%s %s would replace the input; choose another name%s", path_options[use],
        request->paths[use],
        use == FOR_CHECKPOINT ? " (a checkpoint may replace only the checkpoint that it continues)" : "");
}

static bool check_collisions(const RunRequest *request, PathUse use, Error *error) {
    const char *path = request->paths[use];
    if (path_is_stream(path))
        return true;
    if (output_collides(path, request->input) && !may_replace_input(request, use, error))
        return false;
    for (PathUse other = 0; other < PATH_COUNT; other++)
        if (other != use && request->paths[other] && output_collides(path, request->paths[other]))
            return error_set(error, STATUS_INPUT, "%s %s and %s %s would write the same file",
                             path_options[use], path, path_options[other], request->paths[other]);
    return true;
}

static bool reserve_all(RunFiles *files, Error *error) {
    const RunRequest *request = files->request;
    for (PathUse use = 0; use < PATH_COUNT; use++)
        if (request->paths[use] && !check_collisions(request, use, error))
            return false;
    for (PathUse use = 0; use < PATH_COUNT; use++)
        if (request->paths[use] && !output_reserve(&files->outputs[use], error))
            return false;
    return true;
}

bool run_files_reserve(RunFiles *files, const Comm *comm, const RunRequest *request, Error *error) {
    *files = (RunFiles){.comm = comm, .request = request};
    for (PathUse use = 0; use < PATH_COUNT; use++)
        files->outputs[use] = (Output){.option = path_options[use],
                                       .path = request->paths[use],
                                       .kind = kinds[use],
                                       .overwrite = request->overwrite,
                                       .append = request->append};
    if (files->comm->rank == 0)
        reserve_all(files, error);
    return comm_agree(files->comm, error);
}

void run_files_release(RunFiles *files) {
    for (PathUse use = 0; use < PATH_COUNT; use++)
        output_release(&files->outputs[use]);
}

/* The earliest step at which the run is planned to write a checkpoint. */
static int64_t first_checkpoint_step(const RunRequest *request, const Model *model) {
    int64_t last = model_last_step(model);
    return request->max_time > 0 ? model->step
                                 : next_multiple(model->step, model->settings.outputs.checkpoint_every, last);
}

/* The old checkpoint is loaded, as only that shows its system for certain: users may edit one. */
static bool check_old_checkpoint(RunFiles *files, Error *error) {
    const Output *output = &files->outputs[FOR_CHECKPOINT];
    const Model *model = files->start.model;
    Model old;
    Share share;
    Error cause = {0};
    char contents[sizeof cause.message + 64];
    if (!load_file(files->comm, output->path, (int[]){1, 1, 1}, &old, &share, &cause)) {
        snprintf(contents, sizeof contents, "a checkpoint that cannot be read (%s)", cause.message);
        return output_refuse(output, contents, error);
    }
    bool is_same =
        fingerprints_of_system(files->comm, &old, &share).system == files->start.fingerprints.system &&
        (old.box_has_moved || model->box_has_moved || box_is_same(&old.box, &model->box));
    files->old_checkpoint_step = old.step;
    free(share.atoms);
    model_destroy(&old);
    if (!is_same)
        return output_refuse(output, "a checkpoint of another system", error);
    snprintf(contents, sizeof contents, "a checkpoint of the later step %" PRId64,
             files->old_checkpoint_step);
    return files->old_checkpoint_step <= first_checkpoint_step(files->request, model) ||
           output_refuse(output, contents, error);
}

bool run_files_compare(RunFiles *files, const Model *model, const Share *share, Error *error) {
    const RunRequest *request = files->request;
    const char *checkpoint = request->paths[FOR_CHECKPOINT];
    RunStart *start = &files->start;
    *start = (RunStart){.model = model, .fingerprints = fingerprints_of_system(files->comm, model, share)};
    bool would_replace = false;
    if (files->comm->rank == 0) {
        would_replace = checkpoint && !request->overwrite && output_holds_data(checkpoint) &&
                        !path_is_same(checkpoint, request->input);
    }
    comm_broadcast(files->comm, &would_replace, sizeof would_replace, 0);
    return comm_agree(files->comm, error) && (!would_replace || check_old_checkpoint(files, error));
}

/* Null on all ranks but the first, and where the run writes no such file. */
static Frames *frames_of(RunFiles *files, PathUse use) {
    return use == FOR_TRAJECTORY ? trajectory_frames(files->trajectory) : fields_file_frames(files->fields);
}

static bool open_frames(RunFiles *files, Simulation *simulation, Error *error) {
    const RunRequest *request = files->request;
    if (request->paths[FOR_TRAJECTORY])
        files->trajectory = trajectory_create(
            request->paths[FOR_TRAJECTORY], &files->start, files->start.model->settings.outputs.write,
            files->start.model->settings.outputs.trajectory_every, files->comm->size, &request->selection);
    if (request->paths[FOR_FIELDS]) {
        int *points = files->field_points;
        simulation_field_grid(simulation, points);
        if (request->append && files->start.model->box_has_moved)
            fields_file_old_points(request->paths[FOR_FIELDS], points);
        files->fields = fields_file_create(request->paths[FOR_FIELDS], &files->start, points,
                                           request->fields_average > 0);
        if (request->fields_average > 0 && !fields_file_make_room(files->fields, error))
            return false;
    }
    EnergyRow first = {simulation_step(simulation), simulation_time(simulation),
                       simulation_energies(simulation)};
    if (!energy_log_examine(&files->log, request->paths[FOR_LOG], &first, files->start.model->is_checkpoint,
                            request->append, request->overwrite, error))
        return false;
    for (PathUse use = FOR_TRAJECTORY; use <= FOR_FIELDS; use++)
        if (request->append && request->paths[use] && output_holds_data(request->paths[use]) &&
            !frames_examine(frames_of(files, use), error))
            return false;
    for (PathUse use = FOR_TRAJECTORY; use <= FOR_FIELDS; use++) {
        Frames *frames = frames_of(files, use);
        int64_t dropped = frames ? frames_dropped(frames) : 0;
        if (dropped > 0)
            say("Note         --append drops the last %" PRId64 " frame%s of %s, to go on from step %" PRId64
                "\n",
                dropped, dropped == 1 ? "" : "s", printable(request->paths[use]), files->start.model->step);
        if (frames && !frames_start(frames, error))
            return false;
    }
    if (files->log.dropped > 0)
        say("Note         --append drops the rows of %s after step %" PRId64 "\n", printable(files->log.path),
            first.step);
    return energy_log_start(&files->log, error);
}

bool run_files_open(RunFiles *files, Simulation *simulation, Error *error) {
    files->start.checksum = simulation_checksum(simulation);
    int64_t reached[] = {[FOR_TRAJECTORY] = -1, [FOR_FIELDS] = -1};
    if (files->comm->rank == 0 && open_frames(files, simulation, error))
        for (PathUse use = FOR_TRAJECTORY; use <= FOR_FIELDS; use++)
            if (frames_of(files, use))
                reached[use] = frames_last_step(frames_of(files, use));
    comm_broadcast(files->comm, reached, sizeof reached, 0);
    files->last_frame = reached[FOR_TRAJECTORY];
    files->last_fields = reached[FOR_FIELDS];
    return comm_agree(files->comm, error);
}

bool run_files_close(RunFiles *files, Error *error) {
    trajectory_close(files->trajectory, error);
    fields_file_close(files->fields, error);
    energy_log_close(&files->log, error);
    files->trajectory = NULL;
    files->fields = NULL;
    return comm_agree(files->comm, error);
}

static FrameStamp stamp_of(Simulation *simulation) {
    return (FrameStamp){simulation_step(simulation), simulation_time(simulation),
                        simulation_checksum(simulation)};
}

static bool write_frame(RunFiles *files, Simulation *simulation, Outcome *outcome, Error *error) {
    FrameStamp stamp = stamp_of(simulation);
    files->last_frame = stamp.step;
    outcome_survey(outcome, simulation);
    if (files->trajectory)
        trajectory_begin_frame(files->trajectory, &(FrameHeader){.stamp = stamp,
                                                                 .energies = simulation_energies(simulation),
                                                                 .ranks = outcome->ranks,
                                                                 .domains = outcome->domains,
                                                                 .halo_width = outcome->halo_width});
    simulation_collect(simulation, trajectory_add, files->trajectory);
    if (files->trajectory)
        trajectory_end_frame(files->trajectory, error);
    return comm_agree(files->comm, error);
}

static void collect_fields(RunFiles *files, Simulation *simulation, PlaneSink sink) {
    comm_broadcast(files->comm, files->field_points, sizeof files->field_points, 0);
    simulation_collect_fields(simulation, files->field_points, sink, files->fields);
}

static bool write_fields(RunFiles *files, Simulation *simulation, Error *error) {
    FrameStamp stamp = stamp_of(simulation);
    files->last_fields = stamp.step;
    if (files->fields)
        fields_file_begin_frame(files->fields, stamp);
    if (!files->request->fields_average)
        collect_fields(files, simulation, fields_file_add);
    else if (files->fields)
        fields_file_add_mean(files->fields, files->samples);
    files->samples = 0;
    if (files->fields)
        fields_file_end_frame(files->fields, error);
    return comm_agree(files->comm, error);
}

static bool write_checkpoint(RunFiles *files, Simulation *simulation, const Model *model, Error *error) {
    const char *path = files->request->paths[FOR_CHECKPOINT];
    Model moment = *model;
    moment.is_checkpoint = true;
    moment.settings = settings_to_keep(model, &files->stored);
    moment.step = simulation_step(simulation);
    moment.time = simulation_time(simulation);
    moment.origin = model_time_origin(model);
    moment.history = simulation_history(simulation);
    moment.steps_done =
        moment.step < model_last_step(model) ? model->steps_done + moment.step - model->step : 0;
    if (moment.step < files->old_checkpoint_step) { /* only a signal ends a run this early */
        say_warning("no checkpoint is written, as %s holds the later step %" PRId64, path,
                    files->old_checkpoint_step);
        return true;
    }
    for (PathUse use = FOR_TRAJECTORY; use <= FOR_FIELDS; use++) {
        Frames *frames = frames_of(files, use);
        /* A checkpoint that reached the disk before the frames did would leave a gap after a power cut. */
        if (frames && frames_sync(frames, error))
            *(use == FOR_TRAJECTORY ? &moment.lineage.trajectory : &moment.lineage.fields) =
                frames_link(frames, moment.step);
    }
    if (!comm_agree(files->comm, error))
        return false;
    SystemWriter *writer = files->comm->rank == 0 ? system_writer_begin(path, &moment) : NULL;
    simulation_collect(simulation, system_writer_add, writer);
    if (writer)
        system_writer_commit(writer, error);
    return comm_agree(files->comm, error);
}

/* A continued file gets no extra frame where the runs meet, and so equals that of one long run. */
static bool frame_is_due(int64_t step, int64_t first_step, int64_t interval, int64_t reached) {
    return interval > 0 && step > reached &&
           (falls_on(step, interval) || (step == first_step && reached < 0));
}

/* Takes a sample for the mean if one is due, and says whether a frame is. A run that ends between two frames
 * writes the mean of what it has, so that no sample is lost. */
static bool prepare_fields(RunFiles *files, Simulation *simulation, bool is_last) {
    const RunRequest *request = files->request;
    int64_t step = simulation_step(simulation), first_step = files->start.model->step;
    if (!request->paths[FOR_FIELDS] || step <= files->last_fields)
        return false;
    if (!request->fields_average)
        return request->fields_every
                   ? frame_is_due(step, first_step, request->fields_every, files->last_fields)
                   : is_last;
    bool would_be_empty = is_last && files->last_fields < 0 && files->samples == 0;
    if ((step > first_step && falls_on(step, request->fields_average)) || would_be_empty) {
        collect_fields(files, simulation, fields_file_sum);
        files->samples++;
    }
    return files->samples > 0 && (is_last || falls_on(step, request->fields_every));
}

static bool write_row(RunFiles *files, const Outcome *outcome, Error *error) {
    if (!files->request->paths[FOR_LOG])
        return true;
    energy_log_add(&files->log, &outcome->last_row, error);
    return comm_agree(files->comm, error);
}

bool run_files_write(RunFiles *files, Simulation *simulation, Outcome *outcome, bool is_last, Error *error) {
    const RunRequest *request = files->request;
    int64_t step = simulation_step(simulation), first_step = outcome->model->step;
    bool frame = frame_is_due(step, first_step, files->start.model->settings.outputs.trajectory_every,
                              files->last_frame);
    bool fields = prepare_fields(files, simulation, is_last);
    bool checkpoint = request->paths[FOR_CHECKPOINT] &&
                      (is_last || (step > first_step &&
                                   falls_on(step, files->start.model->settings.outputs.checkpoint_every)));
    if (!write_row(files, outcome, error))
        return false;
    /* A run may end at any checkpoint, so each gets a verdict: no bad state replaces a good one. */
    if ((is_last || checkpoint) && !simulation_conclude(simulation, error))
        return false;
    return (!frame || write_frame(files, simulation, outcome, error)) &&
           (!fields || write_fields(files, simulation, error)) &&
           (!checkpoint || write_checkpoint(files, simulation, outcome->model, error));
}
