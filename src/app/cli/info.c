/* `slabmd info`. A system file is loaded just as `run` would load it, so one that is shown is also valid. */
#include <inttypes.h>

#include "app/cli/commands.h"
#include "app/engine_options.h"
#include "app/report/setup.h"
#include "app/report/terminal.h"
#include "app/run/load.h"
#include "app/run/outputs.h"
#include "app/run/study.h"
#include "comm/comm.h"
#include "io/describe.h"
#include "model/ewald.h"

static const Option options[] = {
    {"--overwrite", NULL, OPTION_FLAG, .help = "every command takes it; this one writes no file"}, {0}};

const Syntax info_syntax = {
    .name = "info",
    .summary = "show what a file holds, and its stored settings",
    .description = "Shows what a system file, checkpoint, trajectory or fields file holds. A system file or\n"
                   "checkpoint is checked as for a run.",
    .examples = "  slabmd info input/water.h5\n"
                "  slabmd info water.h5md\n",
    .operand = "FILE",
    .least_operands = 1,
    .most_operands = 1,
    .groups = {{.title = "Options", .options = options}}};

static void show_frames(const FileSummary *file) {
    show_contents(file->title, file->units, file->atoms, &file->box);
    say("Frames       %" PRId64 " of %s\n", file->frames, file->contents);
    if (file->frames > 0)
        say("Steps        %" PRId64 " to %" PRId64 ", time %g to %g %s\n", file->first_step, file->last_step,
            file->first_time, file->last_time, unit_names(file->units)->time);
    if (file->kind == FILE_FIELDS)
        say("Grid         %d x %d x %d\n", file->points[0], file->points[1], file->points[2]);
}

static void show_later_stage(const Model *model) {
    const Settings *settings = &model->settings;
    const UnitNames *unit = unit_names(model->units);
    say("Then         stage %d, %s: ", model->stage.number, model->stage.name);
    if (model->stage.task == TASK_MINIMIZE) {
        say("a minimisation of up to %" PRId64 " steps\n", settings->steps);
        return;
    }
    say("%" PRId64 " steps of %g %s", settings->steps, settings->dt, unit->time);
    if (settings->thermostat != THERMOSTAT_NONE)
        say(", %s at %g %s", thermostat_names[settings->thermostat], settings->temperature,
            unit->temperature);
    if (settings->barostat.kind != BAROSTAT_NONE)
        say(", %s barostat", barostat_names[settings->barostat.kind]);
    say("%s\n", model->restraints.count && settings->restraint_scale > 0 ? ", restrained" : "");
}

/* The stage in hand is shown in full. */
static void show_study(Study *study, Error *error) {
    Model *model = &study->stages->model;
    if (model->stage.number > 0)
        show_stage(&model->stage);
    if (ewald_choose(model, error))
        show_model(model);
    show_output_settings(&model->settings.outputs);
    say("Fingerprint  %016" PRIx64 "\n", fingerprints_of_system(study->comm, model, &study->share).system);
    for (int place = 1; place < study->count; place++)
        show_later_stage(&study->stages[place].model);
}

bool info_command(const Comm *comm, int count, char *const *arguments, Error *error) {
    Operands operands;
    FileSummary file = {0};
    if (options_parse(&info_syntax, count, arguments, &(bool){false}, &operands, error) && comm->rank == 0)
        describe_file(operands.words[0], &file, error);
    if (!comm_agree(comm, error))
        return false;
    comm_broadcast(comm, &file, sizeof file, 0);
    bool holds_frames = file.kind == FILE_TRAJECTORY || file.kind == FILE_FIELDS;
    Study study = {0};
    if (holds_frames || study_load(&study, comm, operands.words[0], (int[]){1, 1, 1}, error)) {
        say("File         %s, %s\n", printable(operands.words[0]), output_kind_names[file.kind]);
        if (holds_frames)
            show_frames(&file);
        else
            show_study(&study, error);
    }
    study_destroy(&study);
    return error->status == STATUS_OK;
}
