/* Frames of grid fields (docs/file-format.md), written by one rank. The calls behave as their namesakes in
 * io/trajectory.h do. */
#ifndef SLABMD_IO_FIELDS_FILE_H
#define SLABMD_IO_FIELDS_FILE_H

#include "io/output_mode.h"
#include "system/model.h"

typedef struct FieldsFile FieldsFile;

/* `points` is what simulation_field_grid() gives. */
FieldsFile *fields_file_open(const char *path, const Model *model, OutputMode mode, const int points[3],
                             Error *error);
int64_t fields_file_last_step(const FieldsFile *fields);

void fields_file_begin_frame(FieldsFile *fields, int64_t step, double time);
void fields_file_add(void *fields, int field, int z, const float *plane); /* a PlaneSink */
bool fields_file_end_frame(FieldsFile *fields, Error *error);

bool fields_file_sync(FieldsFile *fields, Error *error);
bool fields_file_close(FieldsFile *fields, Error *error);

#endif
