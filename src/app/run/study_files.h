/* A study has one checkpoint and one report, and each of its runs has a trajectory, a fields file, a log and
 * a timeline of its own. All are reserved before the first step.
 *
 * A name on the command line is that of the last run's file, and an earlier run puts its own name before the
 * ending: run.nvt.h5md, then run.h5md. A default name always has the stage's: study.nvt.h5md, study.md.h5md.
 */
#ifndef SLABMD_APP_RUN_STUDY_FILES_H
#define SLABMD_APP_RUN_STUDY_FILES_H

#include "app/run/run_options.h"

/* The caller sets the first two members, and leaves the rest zero. */
typedef struct {
    const StageInfo *stage;
    OutputSettings asked; /* with the options applied */
    Outputs outputs;
    char *derived[OUTPUT_KINDS]; /* the paths that are made from those of the command line */
} StageFiles;

/* Collective. Takes the stages' files out of the job's outputs, and gives the job its checkpoint. Release
 * them even after a failure. */
bool stage_files_reserve(StageFiles *files, int count, Job *job, const RunOptions *options,
                         bool input_is_checkpoint, Error *error);
void stage_files_release(StageFiles *files, int count, Outputs *job_outputs);

/* Local. Lets go of the files of the stage before, and makes this stage's the job's. */
void stage_files_hand_to(StageFiles *files, Outputs *job_outputs);

#endif
