/* Frames of grid fields (docs/file-format.md), written by one rank. The calls behave as their namesakes in
 * io/frames/trajectory.h do. */
#ifndef SLABMD_IO_FRAMES_FIELDS_FILE_H
#define SLABMD_IO_FRAMES_FIELDS_FILE_H

#include "io/frames/frames.h"

typedef struct FieldsFile FieldsFile;

/* `points` is what simulation_field_grid() gives. */
FieldsFile *fields_file_create(const char *path, const RunStart *start, const int points[3],
                               bool is_averaged);
/* Replaces `points` with those of an existing file, if it has any. */
void fields_file_old_points(const char *path, int points[3]);
Frames *fields_file_frames(FieldsFile *fields);

void fields_file_begin_frame(FieldsFile *fields, FrameStamp stamp, const Box *box, int64_t samples);
void fields_file_add(void *fields, int field, int z, const float *plane); /* a PlaneSink */
bool fields_file_end_frame(FieldsFile *fields, Error *error);

bool fields_file_close(FieldsFile *fields, Error *error);

#endif
