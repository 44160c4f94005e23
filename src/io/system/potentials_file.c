#include "io/system/potentials_file.h"

#include "model/model.h"

#define TABLE "/forcefield/table"
#define EAM "/forcefield/eam"

static const char *const names[POTENTIAL_ARRAYS] = {
    [TABLE_TYPES] = TABLE "/types", [TABLE_RANGE] = TABLE "/range", [TABLE_ENERGY] = TABLE "/energy",
    [TABLE_TAIL] = TABLE "/tail",   [EAM_ELEMENT] = EAM "/element", [EAM_EMBEDDING] = EAM "/embedding",
    [EAM_DENSITY] = EAM "/density", [EAM_PAIR] = EAM "/pair"};

bool file_has_potentials(H5File *file) {
    return h5_has(file, TABLE) || h5_has(file, EAM);
}

static Array read_array(H5File *file, Potentials *potentials, PotentialArray which, int rows, int columns,
                        Interval range) {
    H5Table table = h5_table_open(file, names[which], rows, columns);
    double entries = (double)table.rows * (double)table.columns;
    if (entries < 1 || entries > MAX_TABLE_ENTRIES)
        h5_refuse(file, "%s has %.0f numbers, but can have 1 to %d", names[which], entries,
                  MAX_TABLE_ENTRIES);
    if (h5_ok(file))
        h5_table_read(file, &table, 0, table.rows, range,
                      potentials_make(potentials, which, (int)table.rows, (int)table.columns));
    h5_release(table.id);
    return potentials->arrays[which];
}

/* Each row is one function. */
static Array read_functions(H5File *file, Potentials *potentials, PotentialArray which, int rows,
                            int points) {
    Array array = read_array(file, potentials, which, rows, points, ANY_NUMBER);
    if (array.columns < FEWEST_POINTS || array.columns > MOST_POINTS)
        h5_refuse(file, "%s has %d columns, but each row should be a function at %d to %d points",
                  names[which], array.columns, FEWEST_POINTS, MOST_POINTS);
    return array;
}

static int read_eam(H5File *file, int types, Potentials *potentials) {
    h5_allow_only(file, EAM,
                  NAMES("@cutoff", "@r_step", "@density_step", "element", "embedding", "density", "pair"));
    potentials->eam_cutoff = h5_number(file, EAM "@cutoff", POSITIVE, REQUIRED);
    potentials->r_step = h5_number(file, EAM "@r_step", POSITIVE, REQUIRED);
    potentials->density_step = h5_number(file, EAM "@density_step", POSITIVE, REQUIRED);
    int elements = read_functions(file, potentials, EAM_EMBEDDING, ANY_SIZE, ANY_SIZE).rows;
    if (elements > MAX_ELEMENTS)
        h5_refuse(file, EAM "/embedding has %d rows, but there can be at most %d elements", elements,
                  MAX_ELEMENTS);
    if (!h5_ok(file))
        return types;
    Array density = read_functions(file, potentials, EAM_DENSITY, ANY_SIZE, ANY_SIZE);
    if (density.rows != elements && density.rows != elements * elements)
        h5_refuse(file,
                  EAM "/density has %d rows; expected one for each of the %d elements, or for each pair",
                  density.rows, elements);
    if ((double)elements * elements * density.columns > MAX_TABLE_ENTRIES)
        h5_refuse(file, EAM "/density: the points times the square of the elements may be at most %d",
                  MAX_TABLE_ENTRIES);
    if (potentials->eam_cutoff > (density.columns + 0.5) * potentials->r_step)
        h5_refuse(file, EAM "@cutoff is %g, but the functions of r end at %g", potentials->eam_cutoff,
                  (density.columns - 1) * potentials->r_step);
    read_functions(file, potentials, EAM_PAIR, elements * (elements + 1) / 2, density.columns);

    if (h5_has(file, names[EAM_ELEMENT]))
        return read_array(file, potentials, EAM_ELEMENT, types ? types : ANY_SIZE, 1, WHOLE(-1, elements - 1))
            .rows;
    if (types && types != elements)
        h5_refuse(file, EAM "/element is missing, and there are %d types but %d elements", types, elements);
    double *element = potentials_make(potentials, EAM_ELEMENT, elements, 1);
    for (int type = 0; type < elements; type++)
        element[type] = type;
    return elements;
}

static int read_tables(H5File *file, int types, Potentials *potentials) {
    h5_allow_only(file, TABLE, NAMES("types", "range", "energy", "tail"));
    Array pairs =
        read_array(file, potentials, TABLE_TYPES, ANY_SIZE, 2, WHOLE(0, (types ? types : MAX_TYPES) - 1));
    read_array(file, potentials, TABLE_RANGE, pairs.rows, 2, NOT_NEGATIVE);
    read_functions(file, potentials, TABLE_ENERGY, pairs.rows, ANY_SIZE);
    if (h5_has(file, names[TABLE_TAIL]))
        read_array(file, potentials, TABLE_TAIL, pairs.rows, 1, ANY_NUMBER);
    for (int table = 0; h5_ok(file) && table < pairs.rows; table++) {
        const double *range = potentials_row(potentials, TABLE_RANGE, table);
        const double *pair = potentials_row(potentials, TABLE_TYPES, table);
        if (range[1] <= range[0] * (1 + 1e-6) + 1e-15)
            h5_refuse(file, TABLE "/range, row %d: the last r, %g, should be above the first, %g", table,
                      range[1], range[0]);
        types = greater(types, (int)fmax(pair[0], pair[1]) + 1);
    }
    return types;
}

int potentials_read(H5File *file, int types, Potentials *potentials) {
    if (h5_has(file, EAM))
        types = read_eam(file, types, potentials);
    if (h5_has(file, TABLE))
        types = read_tables(file, types, potentials);
    if (types > MAX_TYPES)
        h5_refuse(file, "found %d atom types, but there can be at most %d", types, MAX_TYPES);
    int layers = h5_ok(file) ? table_layers(potentials, types, NULL) : 0;
    if (layers > MAX_LAYERS || (double)layers * types * types > MAX_TABLE_ENTRIES)
        h5_refuse(file,
                  TABLE
                  "/types: one pair of types has %d tables; the limit is %d, or 2^24 over the square of "
                  "the number of types",
                  layers, MAX_LAYERS);
    return h5_ok(file) ? types : 1;
}

void potentials_write(H5File *file, const Potentials *potentials) {
    for (int which = 0; which < POTENTIAL_ARRAYS; which++) {
        const Array *array = &potentials->arrays[which];
        if (array->rows)
            h5_write_table(file, names[which], array->rows, array->columns, array->values);
    }
    if (!element_count(potentials))
        return;
    h5_set_number(file, EAM "@cutoff", potentials->eam_cutoff);
    h5_set_number(file, EAM "@r_step", potentials->r_step);
    h5_set_number(file, EAM "@density_step", potentials->density_step);
}
