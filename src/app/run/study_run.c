#include "app/run/study_run.h"

#include <stdlib.h>

#include "app/report/setup.h"
#include "app/run/dynamics.h"
#include "app/run/study_files.h"
#include "base/hash.h"
#include "base/memory.h"
#include "model/tiling.h"

typedef struct {
    Job *job;
    const RunOptions *asked;
    Study *study;
    int first, last;   /* the places in the study of the stages to be run */
    StudyOptions kept; /* those of the command line, on top of those that a checkpoint has kept */
    bool caps_steps;   /* --steps is the most that a stage takes */
    int drawing;       /* the place of the stage to which --new-velocities applies */
} Course;

static bool is_run(const Course *course, int place) {
    return course->study->stages[place].model.stage.task == TASK_RUN;
}

static bool choose_stages(Course *course, Error *error) {
    const Study *study = course->study;
    const char *name = course->asked->stage;
    course->first = study->count > 1 && study->stages[0].model.stage.is_done;
    course->last = study->count - 1;
    if (name)
        course->first = course->last = study_find(study, name, course->job->outputs.input, error);
    course->caps_steps = !name && study->count > 1;
    if (course->caps_steps && !isnan(course->asked->overrides.strain_rate))
        error_set(error, STATUS_INPUT, "--strain-rate is for one stage of a study; choose it with --stage");
    for (course->drawing = course->first; course->drawing >= 0 && course->drawing < course->last;
         course->drawing++)
        if (is_run(course, course->drawing))
            break;
    uint64_t hash = HASH_NUMBERS(0, course->first, course->last);
    return comm_agree(course->job->comm, error) && job_check_options_agree(course->job, hash, error);
}

/* The options of a stage that is run alone hold for it alone. */
static void merge_options(Course *course) {
    const Overrides *given = &course->asked->overrides;
    StudyOptions *kept = &course->kept;
    *kept = course->study->stages[0].model.stage.options;
    settings_change(&kept->changes.values, &given->changes);
    kept->changes.rows |= given->changes.rows;
    kept->friction = given->friction >= 0 ? given->friction : kept->friction;
    kept->ewald_tolerance = given->ewald_tolerance >= 0 ? given->ewald_tolerance : kept->ewald_tolerance;
    for (int place = 0; !course->asked->stage && place < course->study->count; place++)
        course->study->stages[place].model.stage.options = *kept;
}

/* ---- The options of one stage ---- */

static void drop_change(SettingChanges *changes, size_t offset) {
    for (int row = 0; settings_table[row].name; row++)
        if (settings_table[row].offset == offset)
            changes->rows &= ~(UINT64_C(1) << row);
}

static void cap_steps(SettingChanges *changes, Model *model) {
    const int64_t done = model->unfinished.steps_done, most = changes->values.steps;
    if (IS_CHANGED(changes, steps) && most < model->settings.steps)
        model->settings.steps = most > done ? most : done;
    drop_change(changes, offsetof(Settings, steps));
}

/* A checkpoint's own stage has had the options that the checkpoint keeps. */
static RunOptions options_for(const Course *course, int place, Model *model) {
    RunOptions options = *course->asked;
    Overrides *overrides = &options.overrides;
    if (place > 0) {
        overrides->changes = course->kept.changes;
        overrides->friction = course->kept.friction;
        overrides->ewald_tolerance = course->kept.ewald_tolerance;
    }
    if (course->caps_steps || !IS_CHANGED(&course->asked->overrides.changes, steps))
        cap_steps(&overrides->changes, model);
    if (place > 0 && !model->is_replicated)
        overrides->copies[0] = overrides->copies[1] = overrides->copies[2] = 1;
    overrides->new_velocities &= place == course->drawing;
    overrides->may_be_idle = true;
    return options;
}

/* Applies the options to a copy of the stage's model, and finds which files the stage will write. */
static bool rehearse(const Course *course, int place, bool is_strict, OutputSettings *outputs, Error *error) {
    const PlannedStage *stage = &course->study->stages[place];
    Model model = stage->model;
    RunOptions options = options_for(course, place, &model);
    if (is_strict) { /* only the command line is judged */
        options.overrides.changes.rows &= course->asked->overrides.changes.rows;
        options.overrides.friction = course->asked->overrides.friction;
        options.overrides.ewald_tolerance = course->asked->overrides.ewald_tolerance;
        options.overrides.may_be_idle = false;
    }
    if (stage->entry.new_velocities && model.settings.temperature < 0)
        return error_set(error, STATUS_INPUT,
                         "%s: @new_velocities needs a temperature in the stage's settings",
                         course->job->outputs.input);
    model.has_velocities &= !stage->entry.new_velocities;
    bool is_sound = run_options_apply(&options, course->job, &model, error);
    *outputs = model.settings.outputs;
    return is_sound;
}

/* An option is a mistake only if no stage has a use for it. */
static bool plan_files(const Course *course, StageFiles *files, Error *error) {
    Error complaint = {0};
    bool is_of_use = false;
    for (int place = course->first; place <= course->last; place++) {
        const StageInfo *stage = &course->study->stages[place].model.stage;
        StageFiles *own = &files[place - course->first];
        own->stage = stage;
        complaint = (Error){0};
        is_of_use = is_of_use || rehearse(course, place, true, &own->asked, &complaint);
        if (!rehearse(course, place, false, &own->asked, error)) {
            study_blame(stage, error);
            return false;
        }
    }
    return is_of_use || error_set(error, complaint.status, "%s", complaint.message);
}

/* ---- Running ---- */

/* Whether a stage only takes more steps of the run before it. */
static bool merely_goes_on(const PlannedStage *stage, const PlannedStage *before) {
    const Model *model = &stage->model;
    return model->stage.task == TASK_RUN && before->model.stage.task == TASK_RUN &&
           stage->entry.first_step < 0 && !stage->entry.new_velocities && stage->entry.change_count == 0 &&
           stage->fingerprint == before->fingerprint;
}

static void run_stages(const Course *course, StageFiles *files, Error *error) {
    Job *job = course->job;
    Study *study = course->study;
    Ending ending = {.model = study->stages[0].model, .share = &study->share};
    ending.model.is_replicated = !tiling_is_trivial(course->asked->overrides.copies);
    for (int place = course->first; place <= course->last && !ending.was_stopped; place++) {
        PlannedStage *stage = &study->stages[place];
        Model *model = &stage->model;
        bool goes_on = place > course->first && merely_goes_on(stage, stage - 1);
        ending.steps_before = goes_on ? ending.steps_before + ending.model.step - stage[-1].model.step : 0;
        ending.is_last = place == course->last;
        terminal_set_quiet(course->asked->quiet);
        say("\n");
        show_stage(&model->stage);
        if (study_enter(study, stage, place > 0 ? &ending.model : NULL, error)) {
            RunOptions options = options_for(course, place, model);
            stage_files_hand_to(&files[place - course->first], &job->outputs);
            if (is_run(course, place))
                run_dynamics(job, &options, model, &study->share, &ending, error);
            else
                minimize_stage(job, &options, stage, &ending, error);
        }
        study_blame(&model->stage, error);
        if (error->status != STATUS_OK)
            return;
    }
}

/* A study that has kept its state once, or is asked to, keeps it at the end of every stage. So its checkpoint
 * is never behind a file that has been closed. */
static bool is_checkpoint_promised(const Course *course, const StageFiles *files) {
    const Model *in_hand = &course->study->stages[0].model;
    bool is_promised = output_is_named(&course->job->outputs, OUTPUT_CHECKPOINT) ||
                       (in_hand->is_checkpoint && course->study->count > 1) ||
                       course->last < course->study->count - 1;
    for (int n = 0; n <= course->last - course->first; n++)
        is_promised |= files[n].asked.checkpoint_every > 0;
    return is_promised;
}

bool run_study(Job *job, const RunOptions *options, Study *study, Error *error) {
    Course course = {.job = job, .asked = options, .study = study};
    if (!choose_stages(&course, error))
        return false;
    merge_options(&course);
    const int count = course.last - course.first + 1;
    StageFiles *files = allocate(count, sizeof *files);
    if (plan_files(&course, files, error) &&
        stage_files_reserve(files, count, job, options, study->stages[0].model.is_checkpoint, error)) {
        job->checkpoint_clock.is_promised = is_checkpoint_promised(&course, files);
        terminal_set_quiet(options->quiet);
        job_show_setup(job);
        run_stages(&course, files, error);
    }
    stage_files_release(files, count, &job->outputs);
    free(files);
    return error->status == STATUS_OK;
}
