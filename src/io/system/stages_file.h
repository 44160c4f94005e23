/* The groups /stages, /stage and /study of a system file (docs/file-format.md). All calls are local. */
#ifndef SLABMD_IO_SYSTEM_STAGES_FILE_H
#define SLABMD_IO_SYSTEM_STAGES_FILE_H

#include "io/hdf5/h5.h"
#include "model/model.h"

enum { STAGE_IN_HAND = 0 }; /* a study's first stage, a checkpoint's own, or all of a file without stages */

/* Describes the stage, and has the file read from then on as that stage sees it. */
StageInfo stage_select(H5File *file, int number);

/* After that, and once the share's first id and count are known. `atoms` counts the file's own, of which the
 * system has `copies`. For a minimisation that was stopped, the entry has one change, which gives FIRE's
 * velocities. */
typedef struct {
    int64_t first, count, atoms, copies;
} EntryRows;

void stage_entry_read(H5File *file, const StageInfo *stage, EntryRows rows, StageEntry *entry);
void stage_entry_destroy(StageEntry *entry);

/* The input stays open for as long as checkpoints need its later stages, since one of them may replace it. */
typedef struct StudyFile StudyFile;

StudyFile *study_file_open(const char *path, Error *error);
void study_file_close(StudyFile *study); /* takes null too */

void stage_write(H5File *file, const StageInfo *stage);

#define DESCENT_VELOCITY "/stage/descent/add"

#endif
