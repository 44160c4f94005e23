#include "app/run/run_options.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "model/fingerprint.h"

enum { DEFAULT_FRAME_INTERVAL = 100, DEFAULT_TABLE_ROWS = 10 };
static const double LEAST_PRECISION = 1e-9;

/* The least of 1, 2, 5, 10, 20, ... that gives no more than the default number of rows. */
static int64_t table_interval(int64_t steps) {
    static const int leading[] = {1, 2, 5};
    for (int64_t power = 1;; power *= 10)
        for (int n = 0; n < 3; n++)
            if (leading[n] * power * DEFAULT_TABLE_ROWS >= steps)
                return leading[n] * power;
}

static bool select_atoms(RunOptions *options, const Model *model, Error *error) {
    const char *text = options->trajectory_atoms;
    const NamedGroup *group = text ? groups_find(&model->groups, text) : model->groups.trajectory;
    options->selection = (Selection){0, options->listed_rows};
    if (group && selection_size(&group->rows, 0) < model->atoms)
        options->selection = group->rows;
    if (group || !text || strcmp(text, "all") == 0)
        return true;
    if (!isalpha((unsigned char)text[0]))
        return selection_parse(&options->selection, "--trajectory-atoms", text, model->atoms, error);
    char names[256] = "all";
    for (int n = 0; n < model->groups.count; n++)
        snprintf(names + strlen(names), sizeof names - strlen(names), ", %s", model->groups.list[n].name);
    return error_set(
        error, STATUS_INPUT,
        "--trajectory-atoms %s: expected rows such as 0-99,150, or one of the input's groups: %s", text,
        names);
}

static bool settle_trajectory(RunOptions *options, const Outputs *outputs, Model *model, Error *error) {
    OutputSettings *settings = &model->settings.outputs;
    const char *rows = options->trajectory_atoms;
    if (output_is_named(outputs, OUTPUT_TRAJECTORY) && !settings->trajectory_every)
        settings->trajectory_every = DEFAULT_FRAME_INTERVAL;
    if (is_declined(options, OUTPUT_TRAJECTORY))
        settings->trajectory_every = 0;
    else if (!settings->trajectory_every && !options->overrides.may_be_idle &&
             (rows || IS_CHANGED(&options->overrides.changes, outputs.write)))
        return error_set(error, STATUS_INPUT, "%s needs --trajectory FILE",
                         rows ? "--trajectory-atoms" : "--write");
    else if (!settings->trajectory_every && !options->overrides.may_be_idle &&
             IS_CHANGED(&options->overrides.changes, outputs.trajectory_precision))
        return error_set(error, STATUS_INPUT, "--trajectory-precision needs --trajectory FILE");
    if (settings->trajectory_precision > 0 && settings->trajectory_precision < LEAST_PRECISION)
        return error_set(error, STATUS_INPUT,
                         "a trajectory's precision of %g is below the limit of %g; 0 keeps all digits",
                         settings->trajectory_precision, LEAST_PRECISION);
    if (!settings->trajectory_every)
        settings->write = 0;
    else if (!settings->write)
        settings->write = WRITE_POSITION;
    return select_atoms(options, model, error);
}

/* The log has the terminal's rows, unless it has an interval of its own. --energy-every overrides the file's.
 */
static void settle_energies(RunOptions *options, const Outputs *outputs, Settings *settings) {
    int64_t *log_every = &settings->outputs.log_every;
    bool has_log = (output_is_named(outputs, OUTPUT_LOG) || *log_every) && !is_declined(options, OUTPUT_LOG);
    bool has_own_interval =
        IS_CHANGED(&options->overrides.changes, outputs.log_every) || (*log_every && !options->energy_every);
    if (!options->energy_every)
        options->energy_every = table_interval(settings->steps);
    *log_every = !has_log ? 0 : has_own_interval ? *log_every : options->energy_every;
}

/* A run that is being finished goes on with the outputs that it had, even if it is not told of them again.
 * Only a new trajectory that the command line names is of all atoms. */
static void take_up_outputs(RunOptions *options, const Outputs *outputs, Model *model) {
    const UnfinishedRun *run = &model->unfinished;
    if (run->steps_done == 0 || IS_CHANGED(&options->overrides.changes, steps))
        return;
    model->settings.outputs = run->outputs;
    if (!options->trajectory_atoms && run->trajectory_atoms[0] &&
        (outputs->append || !output_is_named(outputs, OUTPUT_TRAJECTORY)))
        options->trajectory_atoms = run->trajectory_atoms;
}

/* For a list of rows that is too long to keep, the run that finishes this one writes all atoms. */
static void note_outputs(const RunOptions *options, Model *model) {
    UnfinishedRun *run = &model->unfinished;
    const char *rows = options->trajectory_atoms;
    run->outputs = model->settings.outputs;
    if (!rows || !run->outputs.trajectory_every || strlen(rows) >= sizeof run->trajectory_atoms)
        rows = "";
    memmove(run->trajectory_atoms, rows, strlen(rows) + 1);
}

static bool settle_all(RunOptions *options, const Outputs *outputs, Model *model, Error *error) {
    take_up_outputs(options, outputs, model);
    if (!overrides_apply(&options->overrides, outputs->input, model, error))
        return false;
    if (options->overrides.may_be_idle && options->warmup >= model_last_step(model) - model->step)
        options->warmup = 0;
    if (!check_warmup(options->warmup, model_last_step(model) - model->step, error))
        return false;
    if (model->box.is_flat && outputs->paths[OUTPUT_FIELDS])
        return error_set(error, STATUS_INPUT, "--fields needs three dimensions, and %s has two",
                         outputs->input);
    if (is_declined(options, OUTPUT_CHECKPOINT))
        model->settings.outputs.checkpoint_every = 0;
    settle_energies(options, outputs, &model->settings);
    return settle_trajectory(options, outputs, model, error);
}

/* Of all that would make ranks compute different things, or wait for each other at different steps. */
static uint64_t hash_run(const RunOptions *options, const Outputs *outputs, const Model *model) {
    const OutputSettings *every = &model->settings.outputs;
    const int64_t numbers[] = {model->atoms,
                               model->has_velocities,
                               model_last_step(model),
                               every->trajectory_every,
                               every->log_every,
                               every->checkpoint_every,
                               options->energy_every,
                               options->fields_every,
                               options->fields_average,
                               options->warmup,
                               options->declined,
                               output_is_named(outputs, OUTPUT_CHECKPOINT),
                               outputs->paths[OUTPUT_FIELDS] != NULL,
                               outputs->paths[OUTPUT_TRACE] != NULL};
    uint64_t hash = fingerprint_of_state(model, 0, 0);
    for (size_t n = 0; n < sizeof numbers / sizeof *numbers; n++)
        hash = hash_word(hash, numbers[n]);
    return hash;
}

bool run_options_apply(RunOptions *options, const Job *job, Model *model, Error *error) {
    settle_all(options, &job->outputs, model, error);
    note_outputs(options, model);
    return comm_agree(job->comm, error) &&
           job_check_options_agree(job, hash_run(options, &job->outputs, model), error);
}
