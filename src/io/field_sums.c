#include "io/field_sums.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/memory_limit.h"
#include "md/observe/fields.h"

#define SUMS "/state/field_sums"

static size_t plane_size(const FieldSums *sums) {
    return (size_t)sums->points[0] * sums->points[1];
}

static size_t whole_size(const FieldSums *sums) {
    return plane_size(sums) * sums->points[2] * sums->field_count;
}

static double *plane_of(const FieldSums *sums, int field, int z) {
    return sums->values + ((size_t)(field - sums->first_field) * sums->points[2] + z) * plane_size(sums);
}

bool field_sums_create(FieldSums *sums, const Model *model, const int points[3], Error *error) {
    int first = model->coulomb.method == COULOMB_NONE ? FIELD_DENSITY : 0;
    *sums = (FieldSums){.points = {points[0], points[1], points[2]},
                        .first_field = first,
                        .field_count = FIELD_DENSITY + model->type_count - first,
                        .after_step = -1};
    double count = (double)sums->field_count * points[0] * points[1] * points[2];
    if (!check_memory(count, "sums for --fields-average", count * sizeof(double), 1, error))
        return false;
    sums->values = allocate(whole_size(sums), sizeof *sums->values);
    return true;
}

void field_sums_destroy(FieldSums *sums) {
    free(sums->values);
    *sums = (FieldSums){0};
}

void field_sums_add(void *sums, int field, int z, const float *plane) {
    double *values = plane_of(sums, field, z);
    for (size_t k = 0, count = plane_size(sums); k < count; k++)
        values[k] += plane[k];
}

void field_sums_mean(const FieldSums *sums, int field, int z, float *plane) {
    const double *values = plane_of(sums, field, z);
    for (size_t k = 0; k < plane_size(sums); k++)
        plane[k] = (float)(values[k] / (double)sums->samples);
}

void field_sums_clear(FieldSums *sums, int64_t after_step) {
    memset(sums->values, 0, whole_size(sums) * sizeof *sums->values);
    sums->samples = 0;
    sums->after_step = after_step;
}

void field_sums_write(H5File *file, const FieldSums *sums) {
    if (!sums->values || sums->samples == 0)
        return;
    H5Stream stream = h5_stream_open(file, SUMS, H5T_NATIVE_DOUBLE, (int64_t)whole_size(sums), 0);
    for (size_t n = 0; n < whole_size(sums); n++)
        h5_stream_put(&stream, &sums->values[n]);
    h5_stream_close(&stream);
    h5_set(file, SUMS "@points", H5T_NATIVE_INT, 3, sums->points);
    h5_set_integer(file, SUMS "@samples", sums->samples);
    h5_set_integer(file, SUMS "@after_step", sums->after_step);
}

static void read_stored_sums(H5File *file, const Model *model, FieldSums *sums) {
    double points[3];
    if (h5_number(file, "/state@step", ANY_NUMBER, 0) != (double)model->step)
        h5_refuse(file, "it was replaced while it was being read");
    h5_numbers(file, SUMS "@points", WHOLE(4, 1 << 20), 3, points);
    if (!h5_ok(file) ||
        !field_sums_create(sums, model, (int[]){(int)points[0], (int)points[1], (int)points[2]},
                           &file->error))
        return;
    sums->samples = (int64_t)h5_number(file, SUMS "@samples", WHOLE(1, MOST_STEPS), REQUIRED);
    sums->after_step = (int64_t)h5_number(file, SUMS "@after_step", WHOLE(-1, MOST_STEPS), REQUIRED);
    H5Table table = h5_table_open(file, SUMS, (int64_t)whole_size(sums), 1);
    h5_table_read(file, &table, 0, table.rows, ANY_NUMBER, sums->values);
    h5_release(table.id);
}

bool field_sums_read(const char *path, const Model *model, FieldSums *sums, Error *error) {
    H5File file;
    *sums = (FieldSums){0};
    h5_open(&file, path);
    file.finished = true;
    if (h5_has(&file, SUMS))
        read_stored_sums(&file, model, sums);
    h5_close(&file);
    return h5_report(&file, error);
}
