/* Appending to the files of earlier releases, which lack some of today's series and hashes. Nothing else in
 * slabmd needs to know what they lack. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "io/frames/series.h"

#define POSITIONS "/particles/trajectory/position/value"

enum { BLOCK_ATOMS = 1 << 14 };

/* ---- Series that an old file may lack ---- */

typedef enum { SUPPLY_ZERO, SUPPLY_INTERVAL, SUPPLY_BOX_FACE } Supply;

typedef struct {
    const char *name;
    Supply supply;
    int axis, side; /* of a face */
} Missing;

/* A checksum of 0 stands for an unknown one. A file without restraints' energy is of a system that has none.
 * A file with faces along z alone was written by z-slabs, whose other faces are those of the box. */
static const Missing missing_series[] = {
    {"/checksum", SUPPLY_ZERO, 0, 0},
    {"/observables/restraint/value", SUPPLY_ZERO, 0, 0},
    {"/observables/dt/value", SUPPLY_INTERVAL, 0, 0},
    {"/domains/x_low", SUPPLY_BOX_FACE, 0, 0},
    {"/domains/x_high", SUPPLY_BOX_FACE, 0, 1},
    {"/domains/y_low", SUPPLY_BOX_FACE, 1, 0},
    {"/domains/y_high", SUPPLY_BOX_FACE, 1, 1},
};

static const Missing *find_missing(const Series *series) {
    for (size_t n = 0; n < sizeof missing_series / sizeof *missing_series; n++)
        if (strcmp(missing_series[n].name, series->name) == 0)
            return &missing_series[n];
    return NULL;
}

bool legacy_can_supply(const Series *series) {
    return find_missing(series) != NULL;
}

/* The gap after the first frame is not used, because a run may have begun between two multiples of the
 * interval. */
static double interval_from_times(const Frames *frames, H5File *old, hsize_t frame) {
    if (frames->count < 2)
        return frames->interval;
    int64_t later = frame >= 2 ? (int64_t)frame : frames->count > 2 ? 2 : 1;
    double times[2] = {0};
    H5Table table = h5_table_open(old, "/time", ANY_SIZE, 1);
    h5_table_read(old, &table, later - 1, 2, ANY_NUMBER, times);
    h5_release(table.id);
    return times[1] - times[0];
}

static double supplied_value(const Missing *missing, const Frames *frames, H5File *old, hsize_t frame) {
    const Box *box = &frames->start->model->box;
    if (missing->supply == SUPPLY_BOX_FACE)
        return box->origin[missing->axis] + missing->side * box->edges[missing->axis];
    return missing->supply == SUPPLY_INTERVAL ? interval_from_times(frames, old, frame) : 0;
}

void legacy_supply(H5File *old, Frames *frames, const Series *series) {
    const Missing *missing = find_missing(series);
    hsize_t size[MAX_RANK], count = 1;
    for (int axis = 0; axis < series->rank; axis++)
        count *= size[axis] = axis ? series->shape[axis] : 1;
    double *row = allocate(count, sizeof *row);
    for (hsize_t frame = 0; missing && frame < (hsize_t)frames->count; frame++) {
        double value = supplied_value(missing, frames, old, frame);
        for (hsize_t n = 0; n < count; n++)
            row[n] = value;
        h5_transfer(&frames->file, series->id, series->name, (hsize_t[MAX_RANK]){frame}, size,
                    H5T_NATIVE_DOUBLE, row);
    }
    free(row);
}

/* ---- Hashes that an old file lacks, worked out from what it holds ---- */

/* Reads three numbers for each of `count` atoms, from the atom `first` on. */
typedef void (*ReadAtoms)(H5File *old, hsize_t frame, hsize_t first, hsize_t count, double (*values)[3]);

static void read_block(H5File *old, const char *name, const hsize_t *start, const hsize_t *count,
                       double *values) {
    hid_t dataset = H5Dopen2(old->id, name, H5P_DEFAULT);
    h5_check(old, dataset, name);
    h5_transfer(old, dataset, name, start, count, H5T_NATIVE_DOUBLE, values);
    h5_release(dataset);
}

static void read_positions(H5File *old, hsize_t frame, hsize_t first, hsize_t count, double (*values)[3]) {
    read_block(old, POSITIONS, (hsize_t[]){frame, first, 0}, (hsize_t[]){1, count, 3}, *values);
}

static void read_properties(H5File *old, hsize_t frame, hsize_t first, hsize_t count, double (*values)[3]) {
    (void)frame;
    static const char *const names[] = {"/system/species", "/system/mass", "/system/charge"};
    double *column = allocate(count, sizeof *column);
    for (int n = 0; n < 3; n++) {
        H5Table table = h5_table_open(old, names[n], ANY_SIZE, 1);
        h5_table_read_as(old, &table, (int64_t)first, (int64_t)count, H5T_NATIVE_DOUBLE, column);
        h5_release(table.id);
        for (hsize_t atom = 0; atom < count; atom++)
            values[atom][n] = column[atom];
    }
    free(column);
}

static uint64_t fingerprint_of_old(H5File *old, int64_t atoms, ReadAtoms read, hsize_t frame) {
    uint64_t sum = 0;
    double(*values)[3] = allocate(BLOCK_ATOMS, sizeof *values);
    for (int64_t first = 0; first < atoms && h5_ok(old); first += BLOCK_ATOMS) {
        int64_t count = atoms - first < BLOCK_ATOMS ? atoms - first : BLOCK_ATOMS;
        read(old, frame, first, count, values);
        for (int64_t n = 0; n < count; n++)
            sum += fingerprint_of_atom(first + n, values[n]);
    }
    free(values);
    return sum;
}

/* A fields file has no group /system, and so cannot be checked. */
bool legacy_has_same_atoms(H5File *old, const RunStart *start) {
    const Model *model = start->model;
    return !h5_has(old, "/system") ||
           (fingerprint_of_old(old, model->atoms, read_properties, 0) == start->fingerprints.properties &&
            h5_count_rows(old, "/system/bonds", 2) == model_bonds(model) &&
            h5_count_rows(old, "/system/constraints", 2) == model->term_count[STYLE_CONSTRAINT]);
}

Comparison legacy_compare_positions(H5File *old, hsize_t frame, const RunStart *start) {
    H5File probe = *old; /* the frame may have no positions, or damaged ones */
    uint64_t positions = fingerprint_of_old(&probe, start->model->atoms, read_positions, frame);
    if (!h5_ok(&probe))
        return STATE_UNKNOWN;
    return positions == start->fingerprints.positions ? STATE_SAME : STATE_OTHER;
}
