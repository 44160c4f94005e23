/* What kind of slabmd file a path holds, and a summary of it. */
#ifndef SLABMD_IO_DESCRIBE_H
#define SLABMD_IO_DESCRIBE_H

#include "base/error.h"
#include "model/model.h"

typedef enum { FILE_SYSTEM, FILE_CHECKPOINT, FILE_TRAJECTORY, FILE_FIELDS } FileKind;

/* Of a system file or checkpoint only `kind` is set: load_file() tells the rest. */
typedef struct {
    FileKind kind;
    char title[256];
    Units units;
    Box box;
    int64_t atoms;
    int64_t frames, first_step, last_step;
    double first_time, last_time;
    char contents[256]; /* what a frame holds, such as "position, velocity" */
    int points[3];      /* of a fields file's grid */
} FileSummary;

/* Local. False, with STATUS_INPUT, for any other file. */
bool describe_file(const char *path, FileSummary *summary, Error *error);

/* The same, but it reads no more than it tells. */
bool describe_kind(const char *path, FileKind *kind, Error *error);

/* Such as "HDF5 1.10.8". */
const char *hdf5_library(void);

#endif
