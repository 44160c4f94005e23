/* Each piece has the values and the slopes of its two ends (Hermite's interpolation). So the force is
 * continuous, and is the slope of the energy. */
#include "forces/tables/cubics.h"

#include <stdlib.h>

#include "base/memory.h"
#include "forces/setup/pair_tables.h"

/* The slope at point n, per point. */
typedef double (*SlopeRule)(const double *f, int points, int n);

/* LAMMPS's rule, which is part of what an EAM file means: differences of five points, and fewer at the ends.
 */
static double eam_slope(const double *f, int points, int n) {
    if (n >= 2 && n < points - 2)
        return (f[n - 2] - f[n + 2] + 8 * (f[n + 1] - f[n - 1])) / 12;
    int low = greater(n - 1, 0), high = lesser(n + 1, points - 1);
    return (f[high] - f[low]) / (high - low);
}

/* Five points at the ends too, since a pair potential need not be flat at its cutoff. */
static double table_slope(const double *f, int points, int n) {
    static const double weights[2][FEWEST_POINTS] = {{-25, 48, -36, 16, -3}, {-3, -10, 18, -6, 1}};
    int from_end = lesser(n, points - 1 - n), inward = n == from_end ? 1 : -1;
    if (from_end >= 2)
        return eam_slope(f, points, n);
    double sum = 0;
    for (int k = 0; k < FEWEST_POINTS; k++)
        sum += weights[from_end][k] * f[n + inward * (k - from_end)];
    return inward * sum / 12;
}

static void fit_pieces(const double *f, int points, SlopeRule slope, double unit, Piece *pieces) {
    for (int n = 0; n < points; n++) {
        bool last = n == points - 1;
        double here = slope(f, points, n), next = last ? here : slope(f, points, n + 1);
        double rise = last ? here : f[n + 1] - f[n];
        pieces[n] = (Piece){{(float)(f[n] / unit), (float)(here / unit),
                             (float)((3 * (rise - here) - (next - here)) / unit),
                             (float)((next - here - 2 * (rise - here)) / unit)}};
    }
}

void fit_smooth_function(const double *values, int points, double unit, Piece *pieces) {
    fit_pieces(values, points, table_slope, unit, pieces);
}

/* Frees the host's copy. */
static const void *hand_over(Device *device, void *values, size_t count, size_t size) {
    const void *uploaded = device_upload(device, values, count, size);
    free(values);
    return uploaded;
}

int upload_tables(Device *device, const Model *model, double force_unit, TableLayer layers[MAX_LAYERS]) {
    const Potentials *given = &model->potentials;
    int tables = table_count(given), points = given->arrays[TABLE_ENERGY].columns;
    if (!tables)
        return 0;
    int *layer_of = allocate(tables, sizeof *layer_of),
        count = table_layers(given, model->type_count, layer_of);
    size_t types = model->type_count;
    TableEntry *entries = allocate(count * types * types, sizeof *entries);
    Piece *pieces = allocate((size_t)tables * points, sizeof *pieces);
    for (int table = 0; table < tables; table++) {
        const double *range = potentials_row(given, TABLE_RANGE, table);
        const double *pair = potentials_row(given, TABLE_TYPES, table);
        size_t a = (size_t)pair[0], b = (size_t)pair[1];
        TableEntry entry = {(float)range[0], (float)((points - 1) / (range[1] - range[0])),
                            squared_cutoff(&model->box, range[1]), table * points};
        TableEntry *layer = entries + layer_of[table] * types * types;
        layer[a * types + b] = layer[b * types + a] = entry;
        fit_smooth_function(potentials_row(given, TABLE_ENERGY, table), points, force_unit,
                            pieces + entry.first_piece);
    }
    const Piece *all_pieces = hand_over(device, pieces, (size_t)tables * points, sizeof *pieces);
    for (int n = 0; n < count; n++) {
        const TableEntry *layer = entries + n * types * types;
        layers[n] = (TableLayer){device_upload(device, layer, types * types, sizeof *layer), layer[0],
                                 all_pieces, (float)(points - 1)};
    }
    free(entries);
    free(layer_of);
    return count;
}

/* Above all that one neighbour can add, unless that is far beyond the end of the embedding function, as with
 * a power of 1/r. Then the tables begin only at the distance where it fits. */
static double choose_density_unit(const Potentials *given, float *closest) {
    const Array *density = &given->arrays[EAM_DENSITY];
    double end = given->arrays[EAM_EMBEDDING].columns * given->density_step, largest = 0x1p-20 * end;
    for (int n = 0; n < density->rows * density->columns; n++)
        largest = fmax(largest, fabs(density->values[n]));
    double unit = fmin(largest, 16 * end);
    for (int n = 0; n < density->rows * density->columns; n++)
        if (fabs(density->values[n]) > unit)
            *closest = fmaxf(*closest, (float)((n % density->columns + 2) * given->r_step));
    return unit;
}

static void upload_elements(Device *device, const Model *model, EamModel *eam) {
    int metals = eam->elements = element_count(&model->potentials);
    uint32_t *element_of_type = allocate(model->type_count, sizeof *element_of_type);
    for (int type = 0; type < model->type_count; type++) {
        int element = (int)*potentials_row(&model->potentials, EAM_ELEMENT, type);
        element_of_type[type] = element < 0 ? metals : element;
        eam->elements = element < 0 ? metals + 1 : eam->elements;
    }
    eam->element_of_type = hand_over(device, element_of_type, model->type_count, sizeof *element_of_type);
    while (eam->element_mask + 1 < (uint32_t)eam->elements)
        eam->element_mask = 2 * eam->element_mask + 1;
}

EamModel upload_eam(Device *device, const Model *model, double force_unit) {
    const Potentials *given = &model->potentials;
    int metals = element_count(given), points = given->arrays[EAM_DENSITY].columns;
    if (!metals)
        return (EamModel){0};
    EamModel eam = {.points = points,
                    .points_per_length = (float)(1 / given->r_step),
                    .last_point = (float)(points - 1),
                    .cutoff2 = squared_cutoff(&model->box, given->eam_cutoff),
                    .embedding_points = given->arrays[EAM_EMBEDDING].columns};
    double density_unit = choose_density_unit(given, &eam.closest);
    eam.points_per_quantum = density_unit / given->density_step / FIXED_PER_DENSITY;
    eam.slope_unit = (float)(density_unit / given->density_step / given->r_step / force_unit);
    upload_elements(device, model, &eam);

    size_t of_r = (size_t)eam.elements * eam.elements * points,
           of_rho = (size_t)eam.elements * eam.embedding_points;
    Piece *density = allocate(of_r, sizeof(Piece)), *pair = allocate(of_r, sizeof(Piece));
    Piece *embedding = allocate(of_rho, sizeof(Piece));
    for (int a = 0; a < metals; a++) {
        fit_pieces(potentials_row(given, EAM_EMBEDDING, a), eam.embedding_points, eam_slope, 1,
                   embedding + (size_t)a * eam.embedding_points);
        for (int b = 0; b < metals; b++) {
            size_t first = ((size_t)a * eam.elements + b) * points;
            fit_pieces(eam_density_row(given, a, b), points, eam_slope, density_unit, density + first);
            fit_pieces(eam_pair_row(given, a, b), points, eam_slope, force_unit, pair + first);
        }
    }
    eam.density = hand_over(device, density, of_r, sizeof(Piece));
    eam.pair = hand_over(device, pair, of_r, sizeof(Piece));
    eam.embedding = hand_over(device, embedding, of_rho, sizeof(Piece));
    return eam;
}
