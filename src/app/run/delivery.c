/* Writing a run's files. Rows of the log are written as they come. For a frame or a checkpoint the run halts
 * only until rank 0 has a snapshot of the atoms. A thread of its own then writes them while the run goes on,
 * and the next halt learns how that went. So a failure is found late, but the snapshot is still there to be
 * rescued. */
#include "app/run/run_files_state.h"
#include "io/hdf5/h5.h"
#include "md/observe/fields.h"

int64_t run_files_next_halt(const RunFiles *files, int64_t step, int64_t limit) {
    const int64_t intervals[] = {files->asked->trajectory_every, files->asked->checkpoint_every,
                                 files->options->fields_every};
    for (size_t n = 0; n < sizeof intervals / sizeof *intervals; n++)
        limit = next_multiple(step, intervals[n], limit);
    return limit;
}

bool run_files_want_halt(const RunFiles *files) {
    return checkpoint_is_overdue(&files->checkpoints) || files->log_failure.status != STATUS_OK ||
           files->writer_has_failed;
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

/* ---- The log and the fields, which the main thread writes ---- */

static void write_row(RunFiles *files, bool is_last) {
    const EnergyRow row = energy_row_of(files->stage->simulation);
    Error *failure = &files->log_failure;
    if (failure->status == STATUS_OK &&
        (is_last || is_due(files, files->asked->log_every, files->log.last_step)) &&
        output_is_ours(files->outputs, OUTPUT_LOG, failure))
        energy_log_add(&files->log, &row, failure);
}

void run_files_take_row(RunFiles *files) {
    write_row(files, false);
}

/* A run that ends between two frames writes the mean of what it has. */
static bool mean_is_due(RunFiles *files, bool is_last) {
    if (!is_last && !falls_on(simulation_step(files->stage->simulation), files->options->fields_every))
        return false;
    sampler_hand_over(&files->sampler);
    if (is_last && files->progress.last_fields < 0 &&
        files->sums.tally.samples == 0) { /* the file would be empty */
        sampler_take_sample(&files->sampler);
        sampler_hand_over(&files->sampler);
    }
    return files->sums.tally.samples > 0;
}

/* The Error is rank 0's alone. */
static void write_fields(RunFiles *files, bool is_last, Error *error) {
    Simulation *simulation = files->stage->simulation;
    const int64_t step = simulation_step(simulation), every = files->options->fields_every;
    const bool is_averaged = files->options->fields_average > 0;
    if (!files->outputs->paths[OUTPUT_FIELDS] || step <= files->progress.last_fields ||
        !(is_averaged ? mean_is_due(files, is_last)
          : every     ? is_due(files, every, files->progress.last_fields)
                      : is_last))
        return;
    files->progress.last_fields = step;
    const Box box = is_averaged ? mean_box(simulation, &files->sums.tally) : files->stage->model->box;
    if (files->fields)
        fields_file_begin_frame(files->fields, stamp_of(simulation), &box, files->sums.tally.samples);
    if (is_averaged)
        simulation_mean_fields(simulation, files->progress.field_points, &files->sums, fields_file_add,
                               files->fields);
    else
        simulation_collect_fields(simulation, files->progress.field_points, fields_file_add, files->fields);
    Error failure = {0};
    if (files->fields)
        fields_file_end_frame(files->fields, &failure);
    if (!comm_agree(files->comm, &failure))
        error_set(error, failure.status, "%s", failure.message);
    else if (is_averaged)
        sampler_restart(&files->sampler, step);
}

/* ---- Frames and checkpoints ---- */

/* Tells a checkpoint how far each file has got. One that has failed still has its finished frames. */
static void link_frames(RunFiles *files, Model *checkpoint) {
    if (files->trajectory)
        checkpoint->lineage.trajectory = frames_link(frames_of(files, OUTPUT_TRAJECTORY), checkpoint->step);
    if (files->fields)
        checkpoint->lineage.fields = frames_link(frames_of(files, OUTPUT_FIELDS), checkpoint->step);
}

/* Notes all but the atoms of the present step, for a checkpoint or a rescue. */
static void note_state(RunFiles *files, Delivery *delivery) {
    Simulation *simulation = files->stage->simulation;
    energy_log_link(&files->log, files->stage->model->step, simulation_step(simulation),
                    &files->checkpoints.lineage);
    delivery->model = checkpoint_model(&files->checkpoints);
    delivery->is_sound = simulation_conclude(simulation, &(Error){0});
}

static void note_frame(RunFiles *files, Delivery *delivery) {
    Simulation *simulation = files->stage->simulation;
    Outcome *outcome = files->stage->outcome;
    files->progress.last_frame = simulation_step(simulation);
    if (files->asked->write & WRITE_FORCE)
        simulation->collector.extra_forces = forces_borne_by_constraints(&simulation->forces);
    outcome_survey(outcome, simulation);
    delivery->header = (FrameHeader){.stamp = stamp_of(simulation),
                                     .box = files->stage->model->box,
                                     .energies = simulation_energies(simulation),
                                     .ranks = outcome->ranks,
                                     .domains = outcome->domains,
                                     .halo_width = outcome->halo_width};
}

static bool frame_has_forces(const RunFiles *files) {
    return files->delivery.has_frame && files->asked->write & WRITE_FORCE;
}

static void write_frame(RunFiles *files, Delivery *delivery) {
    if (files->trajectory)
        trajectory_begin_frame(files->trajectory, &delivery->header);
    collect_atoms(&files->stage->simulation->collector, frame_has_forces(files), trajectory_add,
                  files->trajectory);
    if (files->trajectory)
        trajectory_end_frame(files->trajectory, &delivery->failure);
}

/* A checkpoint that reached the disk before the frames did would leave a gap after a power cut. */
static void write_checkpoint(RunFiles *files, Delivery *delivery) {
    for (OutputKind kind = OUTPUT_TRAJECTORY; kind <= OUTPUT_FIELDS; kind++)
        if (frames_of(files, kind))
            frames_sync(frames_of(files, kind), &delivery->failure);
    energy_log_sync(&files->log, &delivery->failure);
    delivery->checkpoint_failure = delivery->failure;
    if (!checkpoint_would_be_behind(&files->checkpoints, delivery->model.step))
        stage_write_system(files->stage, OUTPUT_CHECKPOINT, &delivery->model, &files->sums,
                           &delivery->checkpoint_failure);
}

/* Either the writer does this from a snapshot, or all ranks do it together. */
static void deliver(RunFiles *files) {
    Delivery *delivery = &files->delivery;
    if (delivery->has_frame)
        write_frame(files, delivery);
    link_frames(files, &delivery->model);
    if (delivery->has_checkpoint)
        write_checkpoint(files, delivery);
}

static void deliver_in_background(void *context) {
    RunFiles *files = context;
    h5_enter_thread();
    deliver(files);
    files->writer_has_failed = files->delivery.failure.status || files->delivery.checkpoint_failure.status;
}

bool run_files_catch_up(RunFiles *files, Error *error) {
    Delivery *delivery = &files->delivery;
    if (!files->is_pending)
        return true;
    worker_wait(files->writer);
    files->is_pending = false;
    if (!comm_agree(files->comm, &delivery->failure))
        return error_set(error, delivery->failure.status, "%s", delivery->failure.message);
    if (delivery->has_checkpoint &&
        !checkpoint_conclude(&files->checkpoints, delivery->model.step, delivery->is_last,
                             &delivery->checkpoint_failure, error))
        return false;
    drop_snapshot(&files->stage->simulation->collector);
    return true;
}

/* The main thread goes on adding to the sums of averaged fields, so no other may write or rescue them. */
static bool start_delivery(RunFiles *files, bool may_go_on, Error *error) {
    files->is_pending = true;
    if (may_go_on && !files->options->fields_average &&
        take_snapshot(&files->stage->simulation->collector, frame_has_forces(files))) {
        if (files->comm->rank == 0) {
            files->writer = files->writer ? files->writer : worker_create();
            worker_start(files->writer, deliver_in_background, files);
        }
        return true;
    }
    deliver(files);
    return run_files_catch_up(files, error);
}

/* One file's failure does not keep the others from getting this step. */
bool run_files_write(RunFiles *files, bool is_last, bool was_interrupted, Error *error) {
    if (!run_files_catch_up(files, error) || !check_locks(files, error))
        return false;
    Delivery *delivery = &files->delivery;
    *delivery =
        (Delivery){.has_frame = is_due(files, files->asked->trajectory_every, files->progress.last_frame),
                   .has_checkpoint = checkpoint_is_due(&files->checkpoints, is_last, was_interrupted),
                   .is_last = is_last};
    write_row(files, is_last);
    /* A run may end at any checkpoint, so each gets a verdict: no bad state replaces a good one. */
    if ((is_last || delivery->has_checkpoint) && !simulation_conclude(files->stage->simulation, error))
        return false;
    delivery->failure = files->log_failure;
    write_fields(files, is_last, &delivery->failure);
    note_state(files, delivery);
    if (delivery->has_frame)
        note_frame(files, delivery);
    if (delivery->has_checkpoint) {
        checkpoint_restart_clock(&files->stage->job->checkpoint_clock, files->options);
        if (files->options->fields_average)
            sampler_hand_over(&files->sampler);
    }
    return start_delivery(
        files, (delivery->has_frame || delivery->has_checkpoint) && !is_last && !was_interrupted, error);
}

/* ---- Ending ---- */

/* A snapshot that is still there is that of a failed delivery. A rescue then takes its state, so that no
 * frame is missing when the run goes on. */
bool run_files_close(RunFiles *files, Error *error) {
    Simulation *simulation = files->stage->simulation;
    run_files_catch_up(files, error);
    if (simulation && !simulation->collector.has_snapshot) {
        note_state(files, &files->delivery);
        link_frames(files, &files->delivery.model);
    }
    trajectory_close(files->trajectory, error);
    fields_file_close(files->fields, error);
    energy_log_close(&files->log, error);
    files->trajectory = NULL;
    files->fields = NULL;
    return comm_agree(files->comm, error);
}

void run_files_rescue(RunFiles *files, Error *error) {
    if (error->status != STATUS_MACHINE || !files->delivery.is_sound)
        return;
    if (files->sampler.simulation)
        sampler_hand_over(&files->sampler);
    checkpoint_rescue(&files->checkpoints, &files->delivery.model, &files->sums, error);
}

bool run_files_have_checkpoint(const RunFiles *files) {
    return files->checkpoints.saved_step >= 0;
}
