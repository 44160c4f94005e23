/* `slabmd info`. A system file is loaded just as `run` would load it, so one that is shown is also valid. */
#include <inttypes.h>
#include <stdlib.h>

#include "app/cli/commands.h"
#include "app/engine_options.h"
#include "app/report/setup.h"
#include "app/report/terminal.h"
#include "app/run/load.h"
#include "app/run/outputs.h"
#include "app/run/overrides.h"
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

bool info_command(const Comm *comm, int count, char *const *arguments, Error *error) {
    Operands operands;
    FileSummary file = {0};
    if (options_parse(&info_syntax, count, arguments, &(bool){false}, &operands, error) && comm->rank == 0)
        describe_file(operands.words[0], &file, error);
    if (!comm_agree(comm, error))
        return false;
    comm_broadcast(comm, &file, sizeof file, 0);
    bool holds_frames = file.kind == FILE_TRAJECTORY || file.kind == FILE_FIELDS;
    Model model;
    Share share;
    if (!holds_frames && !load_file(comm, operands.words[0], (int[]){1, 1, 1}, &model, &share, error))
        return false;
    say("File         %s, %s\n", printable(operands.words[0]), output_kind_names[file.kind]);
    if (holds_frames) {
        show_frames(&file);
        return true;
    }
    if (ewald_choose(&model, error))
        show_model(&model);
    show_output_settings(&model.settings.outputs);
    say("Fingerprint  %016" PRIx64 "\n", fingerprints_of_system(comm, &model, &share).system);
    free(share.atoms);
    model_destroy(&model);
    return error->status == STATUS_OK;
}
