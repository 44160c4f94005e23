#include "io/system/field_sums_file.h"

#define SUMS "/state/field_sums"

void field_sums_write(H5File *file, const FieldSums *sums) {
    if (!sums->counts || sums->tally.samples == 0)
        return;
    H5Stream stream = h5_stream_open(file, SUMS, H5T_NATIVE_INT64, (int64_t)field_sums_size(sums), 0);
    for (size_t n = 0; n < field_sums_size(sums); n++)
        h5_stream_put(&stream, &sums->counts[n]);
    h5_stream_close(&stream);
    h5_set(file, SUMS "@points", H5T_NATIVE_INT, 3, sums->points);
    h5_set(file, SUMS "@edges", H5T_NATIVE_DOUBLE, 3, sums->tally.edges);
    h5_set(file, SUMS "@tilt", H5T_NATIVE_DOUBLE, 3, sums->tally.tilt);
    h5_set_integer(file, SUMS "@samples", sums->tally.samples);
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
    sums->tally.samples = (int64_t)h5_number(file, SUMS "@samples", WHOLE(1, MOST_STEPS), REQUIRED);
    sums->after_step = (int64_t)h5_number(file, SUMS "@after_step", WHOLE(-1, MOST_STEPS), REQUIRED);
    h5_numbers(file, SUMS "@edges", POSITIVE, 3, sums->tally.edges);
    h5_numbers(file, SUMS "@tilt", ANY_NUMBER, 3, sums->tally.tilt);
    H5Table table = h5_table_open(file, SUMS, (int64_t)field_sums_size(sums), 1);
    h5_transfer(file, table.id, SUMS, (hsize_t[]){0, 0}, (hsize_t[]){table.rows, 1}, H5T_NATIVE_INT64,
                sums->counts);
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
