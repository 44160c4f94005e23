/* Runs the stages of a study one after another, each as a command of its own would. Collective. */
#ifndef SLABMD_APP_RUN_STUDY_RUN_H
#define SLABMD_APP_RUN_STUDY_RUN_H

#include "app/run/run_options.h"
#include "app/run/study.h"

/* Runs all stages that are left, or else the one that the options choose. */
bool run_study(Job *job, const RunOptions *options, Study *study, Error *error);

/* One of them, which has been entered (study_minimize.c). The atoms are in the ending's share. */
bool minimize_stage(Job *job, const RunOptions *options, PlannedStage *stage, Ending *ending, Error *error);

#endif
