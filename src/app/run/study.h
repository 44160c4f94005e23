/* The stages that a file has left, and the state that passes from each to the next. All stages are loaded at
 * the start, so a mistake in the last is found before the first step. Every call is collective, unless it
 * says otherwise. app/run/study_run.h runs them. */
#ifndef SLABMD_APP_RUN_STUDY_H
#define SLABMD_APP_RUN_STUDY_H

#include "comm/comm.h"
#include "model/model.h"

typedef struct {
    Model model;    /* with the box of the study's file, until the stage is entered */
    int32_t *kinds; /* of this rank's share of the atoms */
    StageEntry entry;
    uint64_t
        fingerprint; /* of the forces, the settings and all else that decides a run, as they were loaded */
} PlannedStage;

typedef struct {
    const Comm *comm;
    int count;
    PlannedStage *stages; /* from the one in hand on; a file without stages has just that */
    Share share;          /* the atoms, while no simulation has them */
    struct StudyFile *file;
} Study;

/* `copies` tiles the system. Destroy the study even after a failure. */
bool study_load(Study *study, const Comm *comm, const char *path, const int copies[3], Error *error);
void study_destroy(Study *study); /* local */

/* Makes a stage's model and the share ready to be simulated. `end` is the model that a checkpoint of the
 * stage before would hold, and the share has that stage's atoms. It is null for the stage in hand. */
bool study_enter(Study *study, PlannedStage *stage, const Model *end, Error *error);

/* As load_file(), but of a study it takes the last run, with the atoms that the file has now. */
bool load_last_run(const Comm *comm, const char *path, const int copies[3], Model *model, Share *share,
                   Error *error);

/* Local. Finds a stage by its name or its number. -1, with STATUS_INPUT, if there is none such. */
int study_find(const Study *study, const char *name, const char *path, Error *error);

/* Local. Names the stage in the message of a failure. */
void study_blame(const StageInfo *stage, Error *error);

#endif
