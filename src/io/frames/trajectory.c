/* H5MD in the form that MDAnalysis opens: one interval for everything, a box in every frame, and units on all
 * of it. */
#include "io/frames/trajectory.h"

#include <stdlib.h>

#include "base/memory.h"
#include "io/frames/series.h"
#include "io/observables.h"
#include "io/system/names_file.h"
#include "model/kinds.h"
#include "model/site_groups.h"

#define PARTICLES "/particles/trajectory/"

enum { BLOCK_ATOMS = 8192 };

/* MDAnalysis counts the rows of the first per-atom series that it finds, so those come first
 * (io/frames/series.h).
 */
enum {
    POSITION = SERIES_FIRST_OWN,
    IMAGE,
    VELOCITY,
    FORCE,
    EDGES,
    INTERVAL,
    RANKS,
    HALO_WIDTH,
    FACES, /* the low and the high one along x, then y, then z */
    DOMAIN_ATOMS = FACES + 6,
    HALO_ATOMS,
    FIRST_OBSERVABLE
};

_Static_assert(FIRST_OBSERVABLE + OBSERVABLES <= MAX_SERIES, "too many series");

/* The group /system is written with the first frame: only then does this rank see every atom's kind. */
enum { SPECIES, MASS, CHARGE, ROW, BONDS, CONSTRAINTS, SITES, SYSTEM_STREAMS };

static const char *const link_names[SYSTEM_STREAMS] = {
    [BONDS] = "/system/bonds", [CONSTRAINTS] = "/system/constraints", [SITES] = "/system/sites"};

/* Pairs of selected atoms wait here, as their number is known only once all atoms have been seen. */
typedef struct {
    int32_t (*pairs)[2];
    int64_t count, room;
} HeldLinks;

struct Trajectory {
    Frames frames; /* first, so that its address is the trajectory's */
    H5Stream system[SYSTEM_STREAMS];
    HeldLinks held[SYSTEM_STREAMS];
    const Selection *selection;
    Box box;      /* of the frame that is being written */
    double grain; /* positions are rounded to multiples of this, unless it is 0 */
    hsize_t atoms_written;
    int block_atoms,
        waiting; /* the arrays below are written when they hold a block, and at the frame's end */
    double position[BLOCK_ATOMS][3];
    int32_t image[BLOCK_ATOMS][3];
    float velocity[BLOCK_ATOMS][3];
    Vec force[BLOCK_ATOMS];
};

static void write_header(Frames *frames) {
    H5File *file = &frames->file;
    const char *user = getenv("USER");
    h5_set(file, "/h5md@version", H5T_NATIVE_INT, 2, (int[]){1, 1});
    h5_set_text(file, "/h5md/author@name", user ? user : "unknown");
    h5_set_text(file, "/h5md/creator@name", "slabmd");
    h5_set_text(file, "/h5md/creator@version", SLABMD_VERSION);
    h5_set(file, "/h5md/modules/units@version", H5T_NATIVE_INT, 2, (int[]){1, 0});
    h5_set_text(file, "/h5md/modules/units@system", "SI");
    if (frames->selection) {
        h5_set_integer(file, "/slabmd@atoms", selection_size(frames->selection, 0));
        h5_set(file, "/slabmd@selection", H5T_NATIVE_UINT64, 0,
               &(uint64_t){selection_hash(frames->selection)});
    }
    if (frames->precision > 0)
        h5_set_number(file, "/slabmd@precision", frames->precision);
    h5_set_integer(file, PARTICLES "box@dimension", 3);
    h5_set_texts(file, PARTICLES "box@boundary", 3,
                 (const char *const[]){"periodic", "periodic", "periodic"});
}

static Series per_atom(const char *name, const char *unit, hid_t type, int64_t atoms, unsigned wanted) {
    return (Series){
        .name = name, .unit = unit, .type = type, .rank = 3, .shape = {0, atoms, 3}, .absent = !wanted};
}

static Series per_rank(const char *name, hid_t type, int ranks) {
    return (Series){.name = name, .type = type, .rank = 2, .shape = {0, ranks}, .ragged = true};
}

static Series per_frame(const char *name, const char *unit, hid_t type) {
    return (Series){.name = name, .unit = unit, .type = type, .rank = 1};
}

/* Reduced units are labelled with those that MDAnalysis does not rescale. */
static void define_series(Series *series, const Model *model, int64_t atoms, unsigned elements, int ranks) {
    bool reduced = model->units == UNITS_REDUCED;
    const char *length = reduced ? "Angstrom" : "nm";
    series[EDGES] = (Series){.name = PARTICLES "box/edges/value",
                             .unit = length,
                             .type = H5T_NATIVE_DOUBLE,
                             .rank = 3,
                             .shape = {0, 3, 3}};
    series[POSITION] =
        per_atom(PARTICLES "position/value", length, H5T_NATIVE_DOUBLE, atoms, elements & WRITE_POSITION);
    series[IMAGE] =
        per_atom(PARTICLES "image/value", NULL, H5T_NATIVE_INT32, atoms, elements & WRITE_POSITION);
    series[VELOCITY] = per_atom(PARTICLES "velocity/value", reduced ? "Angstrom ps-1" : "nm ps-1",
                                H5T_NATIVE_FLOAT, atoms, elements & WRITE_VELOCITY);
    series[FORCE] = per_atom(PARTICLES "force/value", reduced ? "kJ mol-1 Angstrom-1" : "kJ mol-1 nm-1",
                             H5T_NATIVE_FLOAT, atoms, elements & WRITE_FORCE);
    series[INTERVAL] = per_frame("/observables/dt/value", "ps", H5T_NATIVE_DOUBLE); /* MDAnalysis's name */
    series[RANKS] = per_frame("/domains/ranks", NULL, H5T_NATIVE_INT);
    series[HALO_WIDTH] = per_frame("/domains/halo_width", NULL, H5T_NATIVE_DOUBLE);
    static const char *const faces[] = {"/domains/x_low",  "/domains/x_high", "/domains/y_low",
                                        "/domains/y_high", "/domains/z_low",  "/domains/z_high"};
    for (int n = 0; n < 6; n++)
        series[FACES + n] = per_rank(faces[n], H5T_NATIVE_DOUBLE, ranks);
    series[DOMAIN_ATOMS] = per_rank("/domains/atoms", H5T_NATIVE_INT64, ranks);
    series[HALO_ATOMS] = per_rank("/domains/halo_atoms", H5T_NATIVE_INT64, ranks);
    for (int n = 0; n < OBSERVABLES; n++)
        series[FIRST_OBSERVABLE + n] = per_frame(
            observables[n].h5md_path, reduced ? NULL : observables[n].molecular_unit, H5T_NATIVE_DOUBLE);
}

/* The filter keeps decimals, so a precision with more than two digits is cut to those. Blocks are of even
 * size, since the last one is padded to the size of the others. */
static void round_frames(Trajectory *trajectory, double precision) {
    Series *position = &trajectory->frames.series[POSITION], *image = &trajectory->frames.series[IMAGE];
    int decimals = 0;
    double units = precision;
    while (units < 10 && (units < 0.5 || fabs(units - round(units)) > 1e-9))
        units = precision * pow(10, ++decimals);
    trajectory->grain = floor(units + 1e-9) / pow(10, decimals);

    hsize_t atoms = position->shape[1], blocks = (atoms + BLOCK_ATOMS - 1) / BLOCK_ATOMS;
    trajectory->block_atoms = (int)((atoms + blocks - 1) / blocks);
    position->packing = PACK_DECIMALS;
    position->decimals = decimals;
    image->packing = PACK_DEFLATED;
    position->chunk_rows = image->chunk_rows = trajectory->block_atoms;
}

Trajectory *trajectory_create(const char *path, const RunStart *start, const OutputSettings *asked, int ranks,
                              const Selection *selection) {
    Trajectory *trajectory = allocate(1, sizeof *trajectory);
    trajectory->selection = selection;
    trajectory->frames = (Frames){.kind = FILE_TRAJECTORY,
                                  .path = path,
                                  .start = start,
                                  .time_unit = "ps",
                                  .interval = (double)asked->trajectory_every * start->model->settings.dt,
                                  .precision = asked->trajectory_precision,
                                  .selection = selection->count ? selection : NULL,
                                  .write_header = write_header,
                                  .series_count = FIRST_OBSERVABLE + OBSERVABLES};
    define_series(trajectory->frames.series, start->model, selection_size(selection, start->model->atoms),
                  asked->write, ranks);
    trajectory->block_atoms = BLOCK_ATOMS;
    if (asked->trajectory_precision > 0)
        round_frames(trajectory, asked->trajectory_precision);
    frames_init(&trajectory->frames);
    return trajectory;
}

Frames *trajectory_frames(Trajectory *trajectory) {
    return trajectory ? &trajectory->frames : NULL;
}

static void open_links(Trajectory *trajectory, int which, int64_t count) {
    if (which != SITES || count > 0)
        trajectory->system[which] =
            h5_stream_open(&trajectory->frames.file, link_names[which], H5T_NATIVE_INT32, count, 2);
}

static void open_system(Trajectory *trajectory) {
    H5File *file = &trajectory->frames.file;
    const Model *model = trajectory->frames.start->model;
    H5Stream *streams = trajectory->system;
    int64_t atoms = selection_size(trajectory->selection, model->atoms);
    h5_write_texts(file, "/system/type_name", model->type_count, model->types->name, sizeof *model->types);
    names_write(file, "/system/names", &model->names, model->atoms, trajectory->selection);
    streams[SPECIES] = h5_stream_open(file, "/system/species", H5T_NATIVE_INT32, atoms, 0);
    streams[MASS] = h5_stream_open(file, "/system/mass", H5T_NATIVE_DOUBLE, atoms, 0);
    streams[CHARGE] = h5_stream_open(file, "/system/charge", H5T_NATIVE_DOUBLE, atoms, 0);
    if (trajectory->selection->count) {
        streams[ROW] = h5_stream_open(file, "/system/row", H5T_NATIVE_INT32, atoms, 0);
        return;
    }
    open_links(trajectory, BONDS, model_bonds(model));
    open_links(trajectory, CONSTRAINTS, model->term_count[STYLE_CONSTRAINT]);
    open_links(trajectory, SITES, model_sites(model));
}

/* A virtual site is linked to its first parent. */
static void put_link(void *context, const Term *term) {
    Trajectory *trajectory = context;
    int which = term->style == STYLE_CONSTRAINT   ? CONSTRAINTS
                : term->style >= STYLE_FIRST_SITE ? SITES
                                                  : BONDS;
    if (which == BONDS && !is_bond_style(term->style))
        return;
    int32_t pair[2] = {selection_place(trajectory->selection, term->ids[0]),
                       selection_place(trajectory->selection, term->ids[1])};
    HeldLinks *held = &trajectory->held[which];
    if (!trajectory->selection->count) {
        h5_stream_put(&trajectory->system[which], pair);
    } else if (pair[0] >= 0 && pair[1] >= 0) {
        if (held->count == held->room)
            held->pairs = reallocate(held->pairs, held->room = 2 * held->room + 1024, sizeof pair);
        memcpy(held->pairs[held->count++], pair, sizeof pair);
    }
}

static void put_system(Trajectory *trajectory, const Atom *atom, bool is_selected) {
    const Model *model = trajectory->frames.start->model;
    const Kind *kind = &model->kinds[atom->kind];
    kinds_visit_terms(model, atom, put_link, trajectory);
    if (!is_selected)
        return;
    h5_stream_put(&trajectory->system[SPECIES], &kind->type);
    h5_stream_put(&trajectory->system[MASS], &kind->mass);
    h5_stream_put(&trajectory->system[CHARGE], &kind->charge);
    h5_stream_put(&trajectory->system[ROW], &atom->id);
}

static void close_system(Trajectory *trajectory) {
    for (int which = BONDS; trajectory->selection->count && which <= SITES; which++) {
        HeldLinks *held = &trajectory->held[which];
        open_links(trajectory, which, held->count);
        for (int64_t n = 0; n < held->count; n++)
            h5_stream_put(&trajectory->system[which], held->pairs[n]);
        free(held->pairs);
        *held = (HeldLinks){0};
    }
    for (int n = 0; n < SYSTEM_STREAMS; n++)
        h5_stream_close(&trajectory->system[n]);
}

static void write_domains(Frames *frames, const FrameHeader *header) {
    frames_write(frames, RANKS, 0, NULL, 1, &header->ranks);
    frames_write(frames, HALO_WIDTH, 0, NULL, 1, &header->halo_width);
    double *faces = allocate(header->ranks, sizeof *faces);
    int64_t *atoms = allocate(header->ranks, sizeof *atoms);
    const DomainSummary *domains = header->domains;
    for (int n = 0; n < 6; n++) {
        for (int rank = 0; rank < header->ranks; rank++)
            faces[rank] = (n % 2 ? domains[rank].high : domains[rank].low)[n / 2];
        frames_write(frames, FACES + n, 1, (hsize_t[]){0}, header->ranks, faces);
    }
    for (int series = DOMAIN_ATOMS; series <= HALO_ATOMS; series++) {
        for (int rank = 0; rank < header->ranks; rank++)
            atoms[rank] = series == HALO_ATOMS ? domains[rank].halo_atoms : domains[rank].atoms;
        frames_write(frames, series, 1, (hsize_t[]){0}, header->ranks, atoms);
    }
    free(faces);
    free(atoms);
}

void trajectory_begin_frame(Trajectory *trajectory, const FrameHeader *header) {
    Frames *frames = &trajectory->frames;
    frames_begin(frames, header->stamp);
    frames_write(frames, INTERVAL, 0, NULL, 1, &frames->interval);
    double vectors[3][3];
    trajectory->box = header->box;
    box_vectors(&header->box, vectors);
    frames_write(frames, EDGES, 0, NULL, 1, vectors);
    for (int n = 0; n < OBSERVABLES; n++)
        frames_write(frames, FIRST_OBSERVABLE + n, 0, NULL, 1, observed(&header->energies, n));
    write_domains(frames, header);
    if (frames->count == 0)
        open_system(trajectory);
    trajectory->atoms_written = 0;
}

static void write_block(Trajectory *trajectory) {
    const void *blocks[] = {trajectory->position, trajectory->image, trajectory->velocity, trajectory->force};
    for (int series = POSITION; trajectory->waiting > 0 && series <= FORCE; series++)
        frames_write(&trajectory->frames, series, 1, &trajectory->atoms_written, trajectory->waiting,
                     blocks[series - POSITION]);
    trajectory->atoms_written += trajectory->waiting;
    trajectory->waiting = 0;
}

static void add_atom(Trajectory *trajectory, const Atom *atom, const Vec *force) {
    const int row = trajectory->waiting++;
    double *position = trajectory->position[row];
    box_from_bits(&trajectory->box, atom->position, position, trajectory->image[row]);
    for (int axis = 0; trajectory->grain > 0 && axis < 3; axis++)
        position[axis] = trajectory->grain * rint(position[axis] / trajectory->grain);
    memcpy(trajectory->velocity[row], atom->velocity, sizeof atom->velocity);
    if (force)
        trajectory->force[row] = *force;
    if (trajectory->waiting == trajectory->block_atoms)
        write_block(trajectory);
}

void trajectory_add(void *context, const Atom *atoms, const Vec *forces, int count) {
    Trajectory *trajectory = context;
    for (int n = 0; n < count; n++) {
        bool is_selected = selection_place(trajectory->selection, atoms[n].id) >= 0;
        if (trajectory->frames.count == 0)
            put_system(trajectory, &atoms[n], is_selected);
        if (is_selected)
            add_atom(trajectory, &atoms[n], forces ? &forces[n] : NULL);
    }
}

bool trajectory_end_frame(Trajectory *trajectory, Error *error) {
    write_block(trajectory);
    if (trajectory->frames.count == 0)
        close_system(trajectory);
    return frames_end(&trajectory->frames, error);
}

bool trajectory_close(Trajectory *trajectory, Error *error) {
    bool closed = !trajectory || frames_close(&trajectory->frames, error);
    free(trajectory);
    return closed;
}
