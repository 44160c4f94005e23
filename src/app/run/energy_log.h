/* --log: the energy table as CSV, written by one rank. Each row is flushed, so the file can be watched.
 *
 * The file is plain CSV, and so cannot say which run it belongs to. Instead a checkpoint stores a hash of the
 * log's last row, whose many digits no other run repeats. */
#ifndef SLABMD_APP_RUN_ENERGY_LOG_H
#define SLABMD_APP_RUN_ENERGY_LOG_H

#include <stdio.h>

#include "app/report/outcome.h"

#define ENERGY_LOG_START "step,time,potential,"

/* Start with `path` set, or null for no log, and `last_step` -1. */
typedef struct {
    const char *path;
    FILE *stream;
    int64_t last_step;  /* of the last row */
    uint64_t last_mark; /* the hash of that row */
    int64_t kept_bytes; /* of an old file that is continued */
    int64_t dropped;    /* its rows after the run's first step */
    uint64_t inode;     /* 0 for a pipe or a device */
    int readings;       /* the columns that a protocol adds */
    ReadingName reading_names[MOST_READINGS];
} EnergyLog;

/* Prepares to append to the file, and changes nothing. False, with STATUS_INPUT, if it is another run's, or
 * if rows would be dropped and the run does not start from the log's own checkpoint. `first` is the run's
 * first row, and `was_killed` tells whether the last job that wrote the file was. */
bool energy_log_examine(EnergyLog *log, const Model *model, const EnergyRow *first, bool was_killed,
                        Error *error);

/* These do nothing without a path. Starting continues the file if it was examined, and otherwise empties it.
 */
bool energy_log_start(EnergyLog *log, const Model *model, Error *error);
bool energy_log_add(EnergyLog *log, const EnergyRow *row, Error *error);
bool energy_log_sync(EnergyLog *log, Error *error);
bool energy_log_close(EnergyLog *log, Error *error);

/* Links the log to a checkpoint of `step`, in a job that began at `first_step`. */
void energy_log_link(const EnergyLog *log, int64_t first_step, int64_t step, Lineage *lineage);

#endif
