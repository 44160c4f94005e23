/* The per-atom datasets, of which each rank reads only its own rows. The ranks compare notes after each
 * dataset, so that the fault reported is the one that a single rank would meet first. */
#include "io/system/system_reader.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "io/system/names_file.h"
#include "io/system/read_parts.h"
#include "io/system/same_input.h"
#include "io/system/stages_file.h"
#include "model/flat.h"

#define ATOMS "/particles/all/"

enum { BLOCK_ROWS = BLOCK_NUMBERS / 3 };

struct SystemReader {
    const Comm *comm;
    H5File file;
    const Model *model;
    Listing *listing;
    Box given; /* the file's, whose vectors its images count */
    bool may_be_charged;
};

SystemReader *system_reader_open(const Comm *comm, const char *path, int stage, Model *model, Error *error) {
    SystemReader *reader = allocate(1, sizeof *reader);
    reader->comm = comm;
    H5File *file = &reader->file;
    h5_open(file, path);
    file->finished = true;
    const StageInfo selected = stage_select(file, stage);
    read_model(file, model);
    model->stage = selected;
    /* H5MD lets this group hold anything, so only the likely slips are caught. */
    static const char *const slips[][2] = {{ATOMS "velocities", "velocity"},
                                           {ATOMS "charges", "charge"},
                                           {ATOMS "images", "image"},
                                           {ATOMS "type", "species"},
                                           {ATOMS "types", "species"}};
    for (size_t n = 0; n < sizeof slips / sizeof *slips; n++)
        if (h5_has(file, slips[n][0]))
            h5_refuse(file, "%s is unknown; the name is " ATOMS "%s", slips[n][0], slips[n][1]);
    reader->given = model->box;
    if (h5_ok(file) && !h5_has(file, "/state/position_bits")) /* those are fractions of the box as it is */
        box_reduce(&model->box);
    reader->may_be_charged = h5_has(file, "/forcefield/coulomb");
    if (same_input_so_far(comm, file))
        return reader;
    h5_report(file, error);
    system_reader_close(reader);
    return NULL;
}

bool system_reader_names(SystemReader *reader, Model *model, int64_t copies, Error *error) {
    if (reader->comm->rank == 0)
        names_read(&reader->file, model->atoms, copies, &model->names);
    comm_agree(reader->comm, &reader->file.error);
    return h5_report(&reader->file, error);
}

bool system_reader_entry(SystemReader *reader, const Model *model, int64_t copies, StageEntry *entry,
                         Error *error) {
    const Comm *comm = reader->comm;
    int64_t first = share_start(model->atoms, comm->rank, comm->size);
    EntryRows rows = {first, share_size(model->atoms, comm->rank, comm->size), model->atoms / copies, copies};
    stage_entry_read(&reader->file, &model->stage, rows, entry);
    comm_agree(comm, &reader->file.error);
    return h5_report(&reader->file, error);
}

void system_reader_close(SystemReader *reader) {
    if (reader)
        h5_close(&reader->file);
    free(reader);
}

/* Each of these takes one row of its dataset for the n-th atom of the listing. */
typedef void (*Store)(SystemReader *reader, int n, const double *row);

static void store_mass(SystemReader *reader, int n, const double *row) {
    reader->listing->properties[n].mass = row[0];
}

static void store_charge(SystemReader *reader, int n, const double *row) {
    reader->listing->properties[n].charge = row[0] + 0.0; /* -0 is not another kind of atom */
    if (row[0] != 0 && !reader->may_be_charged)
        h5_refuse(&reader->file,
                  ATOMS "charge, row %d: the atom is charged, but /forcefield/coulomb is missing",
                  reader->listing->first + n);
}

static void store_species(SystemReader *reader, int n, const double *row) {
    reader->listing->properties[n].type = (int32_t)row[0];
}

static void store_velocity(SystemReader *reader, int n, const double *row) {
    for (int axis = 0; axis < 3; axis++)
        reader->listing->atoms[n].velocity[axis] = (float)row[axis];
}

static void store_image(SystemReader *reader, int n, const double *row) {
    const Box *box = &reader->model->box;
    double image[3];
    box_to_cartesian(&reader->given, row, image);
    box_to_fractions(box, image, image);
    for (int axis = 0; axis < 3; axis++)
        image[axis] = round(image[axis]);
    box_to_bits(box, box->origin, image, reader->listing->atoms[n].position);
}

/* Until now the atom's position holds its image alone. */
static void store_position(SystemReader *reader, int n, const double *row) {
    const Box *box = &reader->model->box;
    int64_t *bits = reader->listing->atoms[n].position;
    double image[3];
    for (int axis = 0; axis < 3; axis++) {
        image[axis] = (double)(bits[axis] >> FRACTION_BITS);
        if (fabs(row[axis] - box->origin[axis]) > 1e9 * box_width(box, axis)) {
            h5_refuse(&reader->file, ATOMS "position, row %d: %g is over 10^9 box edges away",
                      reader->listing->first + n, row[axis]);
            return;
        }
    }
    box_to_bits(box, row, image, bits);
}

static int block_rows(const Listing *listing, int64_t done) {
    return listing->count - done < BLOCK_ROWS ? (int)(listing->count - done) : BLOCK_ROWS;
}

static void read_rows(SystemReader *reader, const char *name, int columns, Interval range, Store store) {
    H5File *file = &reader->file;
    const Listing *listing = reader->listing;
    H5Table table = h5_table_open(file, name, reader->model->atoms, columns);
    double *block = allocate(BLOCK_NUMBERS, sizeof *block);
    for (int64_t done = 0; h5_ok(file) && done < listing->count; done += BLOCK_ROWS) {
        int rows = block_rows(listing, done);
        bool read = h5_table_read_as(file, &table, listing->first + done, rows, H5T_NATIVE_DOUBLE, block);
        for (int n = 0; read && n < rows; n++) {
            const double *row = &block[(size_t)n * columns];
            for (int column = 0; read && column < columns; column++)
                read = h5_check_range(file, name, listing->first + done + n, row[column], range);
            if (read && columns == 3 && reader->model->box.is_flat && row[2] != 0)
                h5_refuse(file, "%s, row %lld: z is %g, but in two dimensions it must be 0", name,
                          (long long)listing->first + done + n, row[2]);
            else if (read)
                store(reader, (int)done + n, row);
        }
    }
    free(block);
    h5_release(table.id);
}

/* The stored bits are taken if they lead to the position that was read, which shows that it has not been
 * edited. */
static void read_exact_positions(SystemReader *reader) {
    H5File *file = &reader->file;
    const Listing *listing = reader->listing;
    const Box *box = &reader->model->box;
    H5Table table = h5_table_open(file, "/state/position_bits", reader->model->atoms, 3);
    int64_t(*block)[3] = allocate(BLOCK_ROWS, sizeof *block);
    for (int64_t done = 0; h5_ok(file) && done < listing->count; done += BLOCK_ROWS) {
        int rows = block_rows(listing, done);
        h5_table_read_as(file, &table, listing->first + done, rows, H5T_NATIVE_INT64, block);
        for (int n = 0; h5_ok(file) && n < rows; n++) {
            double position[3];
            int32_t image[3];
            int64_t expected[3], *bits = listing->atoms[done + n].position;
            box_from_bits(box, block[n], position, image);
            box_to_bits(box, position, (double[3]){image[0], image[1], image[2]}, expected);
            if (memcmp(expected, bits, sizeof expected) == 0)
                memcpy(bits, block[n], sizeof expected);
        }
    }
    free(block);
    h5_release(table.id);
}

bool system_reader_list(SystemReader *reader, Model *model, Listing *listing, Error *error) {
    const struct {
        const char *name;
        bool required;
        int columns;
        Interval range;
        Store store;
    } datasets[] = {
        {ATOMS "mass", true, 1, NOT_NEGATIVE, store_mass},
        {ATOMS "charge", false, 1, ANY_NUMBER, store_charge},
        {ATOMS "species", false, 1, WHOLE(0, model->type_count - 1), store_species},
        {ATOMS "image", false, 3, WHOLE(INT32_MIN, INT32_MAX), store_image},
        {ATOMS "position", true, 3, ANY_NUMBER, store_position},
        {ATOMS "velocity", false, 3, ANY_NUMBER, store_velocity},
    };
    enum { COUNT = sizeof datasets / sizeof *datasets };
    AtomDataset shared_out[COUNT + 1] = {[COUNT] = {"/state/position_bits", 3}};
    H5File *file = &reader->file;
    reader->model = model;
    reader->listing = listing;
    for (int n = 0; n < COUNT; n++) {
        shared_out[n] = (AtomDataset){datasets[n].name, datasets[n].columns};
        if (datasets[n].required || h5_has(file, datasets[n].name))
            read_rows(reader, datasets[n].name, datasets[n].columns, datasets[n].range, datasets[n].store);
        comm_agree(reader->comm, &file->error);
    }
    if (h5_has(file, "/state/position_bits"))
        read_exact_positions(reader);
    comm_agree(reader->comm, &file->error);
    for (int n = 0; model->groups.acted_on && n < listing->count; n++)
        listing->properties[n].groups = groups_of_atom(&model->groups, listing->first + n);
    read_topology(reader->comm, file, model, listing);
    if (model->box.is_flat && flat_misfit(model))
        h5_refuse(file, "%s needs three dimensions, and /slabmd@dimensions is 2", flat_misfit(model));
    if (comm_agree(reader->comm, &file->error) && same_input_so_far(reader->comm, file))
        same_input_rows(reader->comm, file, shared_out, COUNT + 1);
    return h5_report(file, error);
}
