/* Every rank streams through all terms, a block at a time, checks them and keeps those of its own atoms. That
 * takes no messages and little memory, and all ranks meet the same fault first. */
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/memory_limit.h"
#include "io/system/read_parts.h"
#include "physics/portable.h"

/* A few bytes of HDF5 can declare any size, so sizes are held against these before anything is read. */
enum {
    TERMS_PER_ATOM = 1024,     /* of one style, */
    TERMS_ANYWAY = 1 << 24,    /* but this many however few the atoms */
    ROWS_ANYWAY = 1 << 20,     /* of parameters; more only if there are as many terms */
    LARGEST_MAP = 256,         /* points along one side of a CMAP */
    MOST_MAP_POINTS = 1 << 27, /* in all CMAPs */
};

typedef struct {
    H5File *file;
    Style style;
    int64_t atoms; /* in the system */
    H5Table ids, types;
    bool typed;
    int64_t rows;        /* of parameters in the file */
    int32_t *renumbered; /* from those to the model's rows */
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

static void stream_terms(const StyleReader *reader, Listing *listing) {
    H5File *file = reader->file;
    int width = style_info[reader->style].atoms;
    double *block = allocate(BLOCK_NUMBERS, sizeof *block), *types = allocate(BLOCK_NUMBERS, sizeof *types);
    for (int64_t first = 0, rows = 0; h5_ok(file) && first < reader->ids.rows; first += rows) {
        rows = block_rows(first, reader->ids.rows, width);
        h5_table_read(file, &reader->ids, first, rows, WHOLE(0, reader->atoms - 1), block);
        if (reader->typed)
            h5_table_read(file, &reader->types, first, rows, WHOLE(0, reader->rows - 1), types);
        int32_t ids[MAX_TERM_ATOMS] = {0};
        for (int64_t n = 0; h5_ok(file) && n < rows && take_ids(reader, first + n, &block[n * width], ids);
             n++) {
            int64_t type = reader->typed || reader->rows <= 1 ? (int64_t)types[n] : first + n;
            int row = reader->renumbered ? reader->renumbered[type] : 0;
            listing_add_term(listing, reader->style, row, ids);
        }
    }
    free(block);
    free(types);
}

/* The rank is taken to hold its even share of the terms. */
static void check_term_count(const StyleReader *reader, const Listing *listing, int node_ranks) {
    const char *name = reader->ids.name;
    double terms = (double)reader->ids.rows,
           most = fmax(TERMS_PER_ATOM * (double)reader->atoms, TERMS_ANYWAY);
    double share = (double)listing->count / (double)reader->atoms;
    double nodes = (double)listing->node_count + terms * share * listing_listers(reader->style);
    Error cause = {0};
    if (terms > most)
        h5_refuse(reader->file, "%s has %.0f rows; the limit for %lld atoms is %.0f", name, terms,
                  (long long)reader->atoms, most);
    else if (nodes > INT32_MAX)
        h5_refuse(reader->file,
                  "%s has %.0f rows, and takes a rank past its limit of 2^31 terms; use more ranks", name,
                  terms);
    else if (!check_memory(terms, "terms", nodes * sizeof(TermNode), node_ranks, &cause))
        h5_refuse(reader->file, "%s: %s", name, cause.message);
}

static StyleReader read_style(H5File *file, Style style, Model *model, Listing *listing, int node_ranks) {
    StyleReader reader = {.file = file, .style = style, .atoms = model->atoms};
    char name[H5_NAME_SIZE];
    if (!h5_has(file, member(&reader, "", name)))
        return reader;
    h5_allow_only(file, name, (const char *const[]){"atoms", "parameters", "type", NULL});
    reader.ids = h5_table_open(file, member(&reader, "/atoms", name), ANY_SIZE, style_info[style].atoms);
    check_term_count(&reader, listing, node_ranks);
    if (style != STYLE_EXCLUSION && reader.ids.rows > 0) {
        read_parameters(&reader, &model->parameters[style]);
        reader.typed = h5_has(file, member(&reader, "/type", name));
        if (reader.typed)
            reader.types = h5_table_open(file, name, reader.ids.rows, 1);
        else if (reader.rows != 1 && reader.rows != reader.ids.rows)
            h5_refuse(file, "%s is missing, and is needed to give %lld terms one of %lld rows of parameters",
                      name, (long long)reader.ids.rows, (long long)reader.rows);
    }
    stream_terms(&reader, listing);
    return reader;
}

void read_topology(H5File *file, Model *model, Listing *listing, int node_ranks) {
    const char *known[STYLE_COUNT + 1] = {0};
    for (int style = 0; style < STYLE_COUNT; style++)
        known[style] = style_info[style].name;
    h5_allow_only(file, "/topology", known);
    StyleReader readers[STYLE_COUNT];
    for (int style = 0; style < STYLE_COUNT; style++)
        readers[style] = read_style(file, (Style)style, model, listing, node_ranks);
    uint64_t digest = file->digest; /* the ranks compare it, and they may need different numbers of rounds */
    while (listing_next_round(listing))
        for (int style = STYLE_CONSTRAINT; style < STYLE_COUNT; style++)
            stream_terms(&readers[style], listing);
    file->digest = digest;
    for (int style = 0; style < STYLE_COUNT; style++) {
        free(readers[style].renumbered);
        h5_release(readers[style].types.id);
        h5_release(readers[style].ids.id);
    }
}
