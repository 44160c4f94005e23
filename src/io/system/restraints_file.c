#include "io/system/restraints_file.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/memory_limit.h"

#define GROUP "/forcefield/restraints"

enum { ROWS_PER_ATOM = 16, ROWS_ANYWAY = 1 << 16 };

static int count_restraints(H5File *file, int64_t atoms) {
    H5Table table = h5_table_open(file, GROUP "/atom", ANY_SIZE, 1);
    h5_release(table.id);
    double rows = (double)table.rows,
           most = fmin(fmax(ROWS_PER_ATOM * (double)atoms, ROWS_ANYWAY), INT32_MAX);
    Error cause = {0};
    if (rows > most)
        h5_refuse(file, GROUP "/atom has %.0f rows; the limit for %lld atoms is %.0f", rows, (long long)atoms,
                  most);
    else if (!check_memory(rows, "restraints", 3 * rows * sizeof(Restraint), 1, &cause))
        h5_refuse(file, GROUP "/atom: %s", cause.message);
    return h5_ok(file) ? (int)table.rows : 0;
}

static void read_points(H5File *file, const char *name, const Box *box, int count, double (*points)[3]) {
    double far = 1e5 * box_least_width(box);
    h5_read_table(file, name, count, 3, ANY_NUMBER, *points);
    for (int n = 0; n < count && h5_ok(file); n++)
        for (int axis = 0; axis < 3; axis++)
            h5_check_range(file, name, n, points[n][axis] - box->origin[axis],
                           (Interval){-far, far, false, "a point within 10^5 box edges of the origin"});
}

/* The offset is rounded, so that it comes back from a checkpoint with the same bits. */
static Restraint restraint_of(const Box *box, int32_t atom, const double point[3], const double anchor[3],
                              const double k[3]) {
    Restraint row = {.anchor.tag = atom};
    int64_t bits[3];
    box_to_bits(box, anchor, (double[3]){0}, bits);
    for (int axis = 0; axis < 3; axis++) {
        row.anchor.at[axis] = high_part(bits[axis]);
        if (axis < box_dimensions(box)) { /* nothing leaves the plane of a flat box */
            row.offset[axis] = 0x1p-28 * (double)llround(0x1p28 * (point[axis] - anchor[axis]));
            row.k[axis] = k[axis];
        }
    }
    return row;
}

void restraints_read(H5File *file, Model *model) {
    if (!h5_has(file, GROUP))
        return;
    h5_allow_only(file, GROUP, NAMES("atom", "position", "anchor", "k"));
    int count = count_restraints(file, model->atoms);
    if (!count)
        return;
    double *atom = allocate(count, sizeof *atom);
    double(*position)[3] = allocate(count, sizeof *position), (*k)[3] = allocate(count, sizeof *k);
    double(*anchor)[3] = allocate(count, sizeof *anchor);
    h5_read_table(file, GROUP "/atom", count, 1, WHOLE(0, model->atoms - 1), atom);
    read_points(file, GROUP "/position", &model->box, count, position);
    h5_read_table(file, GROUP "/k", count, 3, NOT_NEGATIVE, *k);
    if (h5_has(file, GROUP "/anchor"))
        read_points(file, GROUP "/anchor", &model->box, count, anchor);
    else if (h5_ok(file))
        restraints_choose_anchors(&model->box, model_cutoff(model), count, position, anchor);

    Restraint *rows = allocate(count, sizeof *rows);
    for (int n = 0; n < count && h5_ok(file); n++)
        rows[n] = restraint_of(&model->box, (int32_t)atom[n], position[n], anchor[n], k[n]);
    model->restraints = (Restraints){.count = count, .rows = rows};
    restraints_settle(&model->restraints);
    free(atom);
    free(position);
    free(anchor);
    free(k);
}

/* An anchor is written as the middle of its position unit, so no rounding can move it to another. */
void restraints_write(H5File *file, const Restraints *restraints, const Box *box) {
    if (!restraints->count)
        return;
    H5Stream atoms = h5_stream_open(file, GROUP "/atom", H5T_NATIVE_INT32, restraints->count, 0);
    H5Stream positions = h5_stream_open(file, GROUP "/position", H5T_NATIVE_DOUBLE, restraints->count, 3);
    H5Stream anchors = h5_stream_open(file, GROUP "/anchor", H5T_NATIVE_DOUBLE, restraints->count, 3);
    H5Stream constants = h5_stream_open(file, GROUP "/k", H5T_NATIVE_DOUBLE, restraints->count, 3);
    for (const Restraint *row = restraints->rows; row < restraints->rows + restraints->count; row++) {
        int64_t bits[3];
        double position[3];
        int32_t image[3];
        for (int axis = 0; axis < 3; axis++)
            bits[axis] = join_parts(row->anchor.at[axis], LOW_MASK / 2);
        box_from_bits(box, bits, position, image);
        h5_stream_put(&atoms, &row->anchor.tag);
        h5_stream_put(&anchors, position);
        for (int axis = 0; axis < 3; axis++)
            position[axis] += row->offset[axis];
        h5_stream_put(&positions, position);
        h5_stream_put(&constants, row->k);
    }
    h5_stream_close(&atoms);
    h5_stream_close(&positions);
    h5_stream_close(&anchors);
    h5_stream_close(&constants);
}
