/* All that a run writes as it goes: the log, frames, fields and checkpoints. The loop of a run knows them
 * only through these calls. Rank 0 alone touches the files. Every call is collective, unless it says
 * otherwise, and hands rank 0's Error to all ranks. */
#ifndef SLABMD_APP_RUN_RUN_FILES_H
#define SLABMD_APP_RUN_RUN_FILES_H

#include "app/run/run_options.h"

typedef struct RunFiles RunFiles;

/* Names and reserves the files that the command line has not named. It must see the atoms, and so comes
 * before stage_start(). `stored` are the input's settings, before any option changed them. Null on failure.
 */
RunFiles *run_files_create(Stage *stage, const RunOptions *options, const Settings *stored,
                           const Share *share, Error *error);
void run_files_destroy(RunFiles *files); /* local; takes null too */

/* The first call that may change a file. It changes none, unless all may be replaced or continued. */
bool run_files_open(RunFiles *files, Error *error);

/* Local. Writes the simulation's present energies to the log, if a row is due. The device need not be at
 * rest. */
void run_files_take_row(RunFiles *files);

/* Both local. The run must halt and call run_files_write() at the next step that has a frame or a checkpoint,
 * which is at most `limit`. It must also do so soon after any rank wants a halt, because its clock has made a
 * checkpoint overdue or a file has failed. */
int64_t run_files_next_halt(const RunFiles *files, int64_t step, int64_t limit);
bool run_files_want_halt(const RunFiles *files);

/* Writes whatever is due at the simulation's step. `was_interrupted`: a Listener has halted it there. The
 * writing may go on in the background, and its failure then comes from a later call. */
bool run_files_write(RunFiles *files, bool is_last, bool was_interrupted, Error *error);
bool run_files_catch_up(RunFiles *files, Error *error); /* waits for that writing */
bool run_files_close(RunFiles *files, Error *error);

/* After closing. If `error` is the failure of some output, saves the state, so that no step is lost. The
 * simulation's last steps must have succeeded. */
void run_files_rescue(RunFiles *files, Error *error);

bool run_files_have_checkpoint(const RunFiles *files); /* local: whether one has been written */
Model run_files_state(const RunFiles *files);          /* local: the model that a checkpoint would now hold */

#endif
