/* Each style's terms are cut into a few pieces for each rank. A rank checks its own pieces, and tells all
 * others between which ids each one's atoms lie. It then reads those other pieces that can have terms of its
 * own atoms. Files list terms roughly in the order of their atoms, so those are few. */
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/memory_limit.h"
#include "io/system/read_parts.h"
#include "io/system/same_input.h"
#include "physics/portable.h"

/* A few bytes of HDF5 can declare any size, so sizes are held against these before anything is read. */
enum {
    TERMS_PER_ATOM = 1024,     /* of one style, */
    TERMS_ANYWAY = 1 << 24,    /* but this many however few the atoms */
    ROWS_ANYWAY = 1 << 20,     /* of parameters; more only if there are as many terms */
    LARGEST_MAP = 256,         /* points along one side of a CMAP */
    MOST_MAP_POINTS = 1 << 27, /* in all CMAPs */
};

enum { PIECES_PER_RANK = 4 };

typedef struct {
    int32_t least, most;
} IdSpan;

typedef struct {
    H5File *file;
    Style style;
    int64_t atoms; /* in the system */
    H5Table ids, types;
    bool typed;
    int64_t rows;        /* of parameters in the file */
    int32_t *renumbered; /* from those to the model's rows */
    int piece_count;
    IdSpan *spans; /* of the atoms that list each piece's terms */
} StyleReader;

/* Angles get a little room, as float32 rounds pi upwards. Most values in degrees are caught. */
static Interval sensible(Style style, int column) {
    const Interval angle = {0, PI + 1e-5, false, "an angle from 0 to pi, in radians"};
    const Interval twist = {-4 * PI, 4 * PI, false, "an angle in radians"};
    switch (style) {
    case STYLE_BOND_HARMONIC:
    case STYLE_BOND_GROMOS:
        return NOT_NEGATIVE;
    case STYLE_BOND_FENE:
        return column == 1 ? POSITIVE : NOT_NEGATIVE;
    case STYLE_UREY_BRADLEY:
        return column == 1 ? NOT_NEGATIVE : ANY_NUMBER;
    case STYLE_ANGLE_HARMONIC:
    case STYLE_ANGLE_COSINE_SQUARED:
    case STYLE_ANGLE_RESTRICTED:
        return column == 1 ? angle : ANY_NUMBER;
    case STYLE_DIHEDRAL_PERIODIC:
    case STYLE_IMPROPER_PERIODIC:
        return (Interval[]){ANY_NUMBER, WHOLE(0, 100), twist}[column];
    case STYLE_DIHEDRAL_RESTRICTED:
    case STYLE_IMPROPER_HARMONIC:
    case STYLE_IMPROPER_UNSIGNED:
        return column == 1 ? twist : ANY_NUMBER;
    case STYLE_DIHEDRAL_RESTRAINT:
        return (Interval[]){NOT_NEGATIVE, twist, angle}[column];
    case STYLE_CONSTRAINT:
        return POSITIVE;
    default:
        return ANY_NUMBER;
    }
}

static const char *member(const StyleReader *reader, const char *part, char name[H5_NAME_SIZE]) {
    snprintf(name, H5_NAME_SIZE, "/topology/%s%s", style_info[reader->style].name, part);
    return name;
}

static int64_t block_rows(int64_t first, int64_t rows, int64_t columns) {
    return rows - first < BLOCK_NUMBERS / columns ? rows - first : BLOCK_NUMBERS / columns;
}

/* Equal rows become one, so that atoms alike are of one kind even if the file gives each term a row of its
 * own. */
static void read_parameters(StyleReader *reader, ParameterTable *parameters) {
    H5File *file = reader->file;
    char name[H5_NAME_SIZE];
    bool map = reader->style == STYLE_CMAP;
    H5Table table = h5_table_open(file, member(reader, "/parameters", name), ANY_SIZE,
                                  map ? ANY_SIZE : style_info[reader->style].parameters);
    int64_t width = table.columns, side = llround(sqrt((double)width));
    if (map && (side < 2 || side > LARGEST_MAP || side * side != width))
        h5_refuse(file, "%s has rows of %lld energies, expected a square from 2 x 2 to %d x %d", name,
                  (long long)width, LARGEST_MAP, LARGEST_MAP);
    double most = fmin(fmax((double)reader->ids.rows, ROWS_ANYWAY), INT32_MAX);
    if (map && h5_ok(file))
        most = fmin(most, floor(MOST_MAP_POINTS / (double)width));
    if (table.rows < 1 || (double)table.rows > most)
        h5_refuse(file, "%s has %lld rows, expected from 1 to the limit of %.0f", name, (long long)table.rows,
                  most);

    Catalogue distinct = {0};
    double *block = allocate(BLOCK_NUMBERS, sizeof *block);
    for (int64_t first = 0, rows = 0; h5_ok(file) && first < table.rows; first += rows) {
        rows = block_rows(first, table.rows, width);
        h5_table_read(file, &table, first, rows, ANY_NUMBER, block);
        reader->renumbered = reallocate(reader->renumbered, first + rows, sizeof *reader->renumbered);
        for (int64_t row = 0; h5_ok(file) && row < rows; row++) {
            const double *values = &block[row * width];
            int known = distinct.count;
            reader->renumbered[first + row] = catalogue_add(&distinct, values, width * sizeof *values);
            for (int column = 0; distinct.count > known && column < width; column++)
                h5_check_range(file, name, first + row, values[column], sensible(reader->style, column));
        }
    }
    reader->rows = table.rows;
    *parameters = (ParameterTable){distinct.count, (int)width, (double *)(void *)distinct.bytes};
    distinct.bytes = NULL;
    catalogue_destroy(&distinct);
    free(block);
    h5_release(table.id);
}

static bool take_ids(const StyleReader *reader, int64_t row, const double *values, int32_t *ids) {
    for (int n = 0; n < style_info[reader->style].atoms; n++) {
        ids[n] = (int32_t)values[n];
        int distinct = reader->style >= STYLE_FIRST_SITE ? lesser(n, 1) : n; /* a parent may be repeated */
        for (int earlier = 0; earlier < distinct; earlier++)
            if (ids[earlier] == ids[n])
                return h5_refuse(reader->file, "%s, row %lld: atom %d appears twice in one term",
                                 reader->ids.name, (long long)row, ids[n]);
    }
    return true;
}

/* Offers a piece's terms to the listing. */
static IdSpan read_piece(const StyleReader *reader, int piece, Listing *listing) {
    H5File *file = reader->file;
    int width = style_info[reader->style].atoms;
    int64_t end = share_start(reader->ids.rows, piece + 1, reader->piece_count);
    IdSpan span = {INT32_MAX, -1};
    double *block = allocate(BLOCK_NUMBERS, sizeof *block), *types = allocate(BLOCK_NUMBERS, sizeof *types);
    for (int64_t first = share_start(reader->ids.rows, piece, reader->piece_count), rows = 0;
         h5_ok(file) && first < end; first += rows) {
        rows = block_rows(first, end, width);
        h5_table_read(file, &reader->ids, first, rows, WHOLE(0, reader->atoms - 1), block);
        if (reader->typed)
            h5_table_read(file, &reader->types, first, rows, WHOLE(0, reader->rows - 1), types);
        int32_t ids[MAX_TERM_ATOMS] = {0};
        for (int64_t n = 0; h5_ok(file) && n < rows && take_ids(reader, first + n, &block[n * width], ids);
             n++) {
            int64_t type = reader->typed || reader->rows <= 1 ? (int64_t)types[n] : first + n;
            int row = reader->renumbered ? reader->renumbered[type] : 0;
            listing_add_term(listing, reader->style, row, ids);
            for (int self = 0; self < listing_listers(reader->style); self++)
                span = (IdSpan){lesser(span.least, ids[self]), greater(span.most, ids[self])};
        }
    }
    free(block);
    free(types);
    return span;
}

/* Collective. Lower ranks have the earlier rows, so any number of ranks tells of the same fault. */
static bool survey_pieces(const Comm *comm, StyleReader *reader, Listing *listing) {
    if (reader->ids.rows == 0)
        return true;
    IdSpan own[PIECES_PER_RANK];
    reader->piece_count = PIECES_PER_RANK * comm->size;
    for (int n = 0; n < PIECES_PER_RANK; n++)
        own[n] = read_piece(reader, PIECES_PER_RANK * comm->rank + n, listing);
    listing->has_sites |= reader->style >= STYLE_FIRST_SITE;
    reader->spans = allocate(reader->piece_count, sizeof *reader->spans);
    comm_allgather(comm, own, sizeof own, reader->spans);
    return comm_agree(comm, &reader->file->error);
}

/* The survey has offered this rank's own pieces to the first round. */
static void read_wanted_pieces(const Comm *comm, const StyleReader *reader, Listing *listing) {
    for (int piece = 0; piece < reader->piece_count; piece++)
        if ((listing->round > 0 || piece / PIECES_PER_RANK != comm->rank) &&
            listing_wants(listing, reader->spans[piece].least, reader->spans[piece].most))
            read_piece(reader, piece, listing);
}

/* The rank is taken to hold its even share of the terms. `nodes` counts those of all styles so far. */
static void check_term_count(const StyleReader *reader, const Listing *listing, int node_ranks,
                             double *nodes) {
    const char *name = reader->ids.name;
    double terms = (double)reader->ids.rows,
           most = fmax(TERMS_PER_ATOM * (double)reader->atoms, TERMS_ANYWAY);
    double share = (double)listing->count / (double)reader->atoms;
    *nodes += terms * share * listing_listers(reader->style);
    Error cause = {0};
    if (terms > most)
        h5_refuse(reader->file, "%s has %.0f rows; the limit for %lld atoms is %.0f", name, terms,
                  (long long)reader->atoms, most);
    else if (*nodes >= INT32_MAX)
        h5_refuse(reader->file,
                  "%s has %.0f rows, and takes a rank past its limit of 2^31 terms; use more ranks", name,
                  terms);
    else if (!check_memory(terms, "terms", *nodes * sizeof(TermNode), node_ranks, &cause))
        h5_refuse(reader->file, "%s: %s", name, cause.message);
}

static StyleReader open_style(H5File *file, Style style, Model *model, const Listing *listing, int node_ranks,
                              double *nodes) {
    StyleReader reader = {.file = file, .style = style, .atoms = model->atoms};
    char name[H5_NAME_SIZE];
    if (!h5_has(file, member(&reader, "", name)))
        return reader;
    h5_allow_only(file, name, NAMES("atoms", "parameters", "type"));
    reader.ids = h5_table_open(file, member(&reader, "/atoms", name), ANY_SIZE, style_info[style].atoms);
    check_term_count(&reader, listing, node_ranks, nodes);
    if (style != STYLE_EXCLUSION && reader.ids.rows > 0) {
        read_parameters(&reader, &model->parameters[style]);
        reader.typed = h5_has(file, member(&reader, "/type", name));
        if (reader.typed)
            reader.types = h5_table_open(file, name, reader.ids.rows, 1);
        else if (reader.rows != 1 && reader.rows != reader.ids.rows)
            h5_refuse(file, "%s is missing, and is needed to give %lld terms one of %lld rows of parameters",
                      name, (long long)reader.ids.rows, (long long)reader.rows);
    }
    return reader;
}

/* Collective. The ranks read different rows, which are therefore no part of the file's digest. */
static void read_terms(const Comm *comm, H5File *file, StyleReader *readers, Listing *listing) {
    uint64_t digest = file->digest;
    for (int style = 0; style < STYLE_COUNT; style++)
        if (!survey_pieces(comm, &readers[style], listing))
            return;
    for (int style = 0; style < STYLE_COUNT; style++)
        read_wanted_pieces(comm, &readers[style], listing);
    while (listing_next_round(listing))
        for (int style = STYLE_CONSTRAINT; style < STYLE_COUNT; style++)
            read_wanted_pieces(comm, &readers[style], listing);
    file->digest = digest;
}

/* Collective. */
static bool same_terms(const Comm *comm, H5File *file, const StyleReader *readers) {
    AtomDataset datasets[2 * STYLE_COUNT];
    int count = 0;
    for (const StyleReader *reader = readers; reader < readers + STYLE_COUNT; reader++) {
        if (reader->ids.rows > 0)
            datasets[count++] = (AtomDataset){reader->ids.name, style_info[reader->style].atoms};
        if (reader->typed)
            datasets[count++] = (AtomDataset){reader->types.name, 1};
    }
    return count == 0 || same_input_rows(comm, file, datasets, count);
}

void read_topology(const Comm *comm, H5File *file, Model *model, Listing *listing) {
    const char *known[STYLE_COUNT + 1] = {0};
    for (int style = 0; style < STYLE_COUNT; style++)
        known[style] = style_info[style].name;
    h5_allow_only(file, "/topology", known);
    StyleReader readers[STYLE_COUNT];
    double nodes = 0;
    for (int style = 0; style < STYLE_COUNT; style++)
        readers[style] = open_style(file, (Style)style, model, listing, comm->node_size, &nodes);
    if (comm_agree(comm, &file->error) && same_input_so_far(comm, file) && same_terms(comm, file, readers))
        read_terms(comm, file, readers, listing);
    for (int style = 0; style < STYLE_COUNT; style++) {
        free(readers[style].renumbered);
        free(readers[style].spans);
        h5_release(readers[style].types.id);
        h5_release(readers[style].ids.id);
    }
}
