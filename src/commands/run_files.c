#include "commands/run_files.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "domain/comm.h"
#include "io/describe.h"
#include "io/system_file.h"

static OutputMode output_mode(const RunRequest *request) {
    return request->append ? OUTPUT_APPEND : request->overwrite ? OUTPUT_OVERWRITE : OUTPUT_CREATE;
}

static bool may_replace_input(const RunRequest *request, PathUse use, Error *error) {
    FileSummary input;
    bool replicated = request->copies[0] > 1 || request->copies[1] > 1 || request->copies[2] > 1;
    if (use == FOR_CHECKPOINT && !replicated && describe_file(request->input, &input, error) &&
        input.kind == FILE_CHECKPOINT)
        return true;
    return error_set(
        error, STATUS_INPUT, "%s %s would replace the input; choose another name%s", path_options[use],
        request->paths[use],
        use == FOR_CHECKPOINT ? " (a checkpoint may replace only the checkpoint that it continues)" : "");
}

/* Whether writing `output` would destroy `other`, directly or through its draft. */
static bool collides(const char *output, const char *other) {
    char *draft = draft_name(output);
    bool collision = same_file(output, other) || same_file(draft, other);
    free(draft);
    return collision;
}

static bool check_path(const RunRequest *request, PathUse use, Error *error) {
    const char *path = request->paths[use];
    struct stat status;
    if (stat(path, &status) == 0 && (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode)))
        return use == FOR_REPORT || use == FOR_TRACE ||
               error_set(error, STATUS_INPUT, "%s %s: HDF5 needs an ordinary file, not a device or a pipe",
                         path_options[use], path);
    if (collides(path, request->input) && !may_replace_input(request, use, error))
        return false;
    for (PathUse other = 0; other < PATH_COUNT; other++)
        if (other != use && request->paths[other] && collides(path, request->paths[other]))
            return error_set(error, STATUS_INPUT, "%s %s and %s %s would write the same file",
                             path_options[use], path, path_options[other], request->paths[other]);
    return true;
}

static bool claim_all(RunFiles *files, Error *error) {
    const RunRequest *request = files->request;
    for (PathUse use = 0; use < PATH_COUNT; use++)
        if (request->paths[use] && !check_path(request, use, error))
            return false;
    bool unguarded = false;
    for (PathUse use = 0; use < PATH_COUNT; use++) {
        const char *path = request->paths[use];
        if (!path)
            continue;
        files->claims[use] = claim_output(path, &unguarded, error);
        bool holds_frames = use == FOR_TRAJECTORY || use == FOR_FIELDS;
        if (!files->claims[use] || (holds_frames && !output_mode_allows(output_mode(request), path, error)))
            return false;
    }
    if (unguarded)
        say_warning(
            "this file system has no locks, so a second job writing the same files cannot be detected");
    return true;
}

bool run_files_claim(RunFiles *files, const RunRequest *request, Error *error) {
    *files = (RunFiles){.request = request};
    if (comm_rank() == 0)
        claim_all(files, error);
    return comm_agree(error);
}

void run_files_release(RunFiles *files) {
    for (PathUse use = 0; use < PATH_COUNT; use++)
        claim_release(files->claims[use]);
}

bool run_files_open(RunFiles *files, const Model *model, const Simulation *simulation, Error *error) {
    const RunRequest *request = files->request;
    if (comm_rank() == 0 && request->paths[FOR_TRAJECTORY])
        files->trajectory = trajectory_open(request->paths[FOR_TRAJECTORY], model, output_mode(request),
                                            request->elements, error);
    if (comm_rank() == 0 && request->paths[FOR_FIELDS] && error->status == STATUS_OK) {
        int points[3];
        simulation_field_grid(simulation, points);
        files->fields =
            fields_file_open(request->paths[FOR_FIELDS], model, output_mode(request), points, error);
    }
    int64_t reached[2] = {files->trajectory ? trajectory_last_step(files->trajectory) : -1,
                          files->fields ? fields_file_last_step(files->fields) : -1};
    comm_broadcast(reached, sizeof reached, 0);
    files->last_frame = reached[0];
    files->last_fields = reached[1];
    return comm_agree(error);
}

bool run_files_close(RunFiles *files, Error *error) {
    trajectory_close(files->trajectory, error);
    fields_file_close(files->fields, error);
    files->trajectory = NULL;
    files->fields = NULL;
    return comm_agree(error);
}

static bool write_frame(RunFiles *files, Simulation *simulation, Outcome *outcome, Error *error) {
    files->last_frame = simulation_step(simulation);
    outcome_survey(outcome, simulation);
    if (files->trajectory)
        trajectory_begin_frame(files->trajectory, &(FrameHeader){.step = simulation_step(simulation),
                                                                 .time = simulation_time(simulation),
                                                                 .energies = simulation_energies(simulation),
                                                                 .ranks = outcome->ranks,
                                                                 .domains = outcome->domains,
                                                                 .halo_width = outcome->halo_width});
    simulation_collect(simulation, trajectory_add, files->trajectory);
    if (files->trajectory)
        trajectory_end_frame(files->trajectory, error);
    return comm_agree(error);
}

static bool write_fields(RunFiles *files, Simulation *simulation, Error *error) {
    files->last_fields = simulation_step(simulation);
    if (files->fields)
        fields_file_begin_frame(files->fields, simulation_step(simulation), simulation_time(simulation));
    simulation_collect_fields(simulation, fields_file_add, files->fields);
    if (files->fields)
        fields_file_end_frame(files->fields, error);
    return comm_agree(error);
}

static bool write_checkpoint(RunFiles *files, Simulation *simulation, const Model *model, Error *error) {
    /* A checkpoint that reached the disk before the frames did would leave a gap after a power cut. */
    if (files->trajectory)
        trajectory_sync(files->trajectory, error);
    if (files->fields)
        fields_file_sync(files->fields, error);
    if (!comm_agree(error))
        return false;
    SystemWriter *writer = NULL;
    if (comm_rank() == 0)
        writer = system_writer_begin(files->request->paths[FOR_CHECKPOINT], model,
                                     &(Moment){simulation_step(simulation), simulation_time(simulation)});
    simulation_collect(simulation, system_writer_add, writer);
    if (writer)
        system_writer_commit(writer, error);
    return comm_agree(error);
}

/* A continued file gets no extra frame where the runs meet, and so equals that of one long run. */
static bool frame_is_due(int64_t step, int64_t first_step, int64_t interval, int64_t reached) {
    return interval > 0 && step > reached &&
           (falls_on(step, interval) || (step == first_step && reached < 0));
}

bool run_files_write(RunFiles *files, Simulation *simulation, Outcome *outcome, bool is_last, Error *error) {
    const RunRequest *request = files->request;
    int64_t step = simulation_step(simulation), first_step = outcome->model->step;
    bool frame = frame_is_due(step, first_step, request->trajectory_every, files->last_frame);
    bool fields = request->fields_every
                      ? frame_is_due(step, first_step, request->fields_every, files->last_fields)
                      : request->paths[FOR_FIELDS] && is_last && step > files->last_fields;
    bool checkpoint = request->paths[FOR_CHECKPOINT] &&
                      (is_last || (step > first_step && falls_on(step, request->checkpoint_every)));
    /* A run may end at any checkpoint, so each gets a verdict: no bad state replaces a good one. */
    if ((is_last || checkpoint) && !simulation_conclude(simulation, error))
        return false;
    return (!frame || write_frame(files, simulation, outcome, error)) &&
           (!fields || write_fields(files, simulation, error)) &&
           (!checkpoint || write_checkpoint(files, simulation, outcome->model, error));
}
