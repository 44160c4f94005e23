#include "model/ewald.h"

#include <stdlib.h>

/* The error estimates below are fits to measurements in water and in molten salt (docs/physics.md). Lengths
 * in them are in nm. A system in reduced units is taken to have the usual cutoff. */
static const double USUAL_CUTOFF = 0.9, SPCE_SQUARED_CHARGE = 0.36;

static double nm_per_length(const Model *model) {
    return model->units == UNITS_MOLECULAR ? 1 : USUAL_CUTOFF / model->coulomb.cutoff;
}

/* ---- What the input asks for ---- */

/* FFTs are quick at lengths with no other prime factors. */
static bool is_smooth(int length) {
    for (int factor = 2; factor <= 7; factor++)
        while (length % factor == 0)
            length /= factor;
    return length == 1;
}

static int smooth_length(double least) {
    int length = (int)fmin(ceil(least), 0x1p30);
    while (!is_smooth(length))
        length++;
    return length;
}

/* Inputs describe smooth PME with a Gaussian splitting. This fills in what they leave out of its alpha, order
 * and grid. The real-space sum is cut where its screening has fallen to twice the tolerance, and the mesh's
 * error goes as (spacing * alpha)^order. */
static Coulomb gaussian_pme(Coulomb given, const Box *box) {
    static const double factor[] = {[4] = 2.18, [5] = 1.5, [6] = 1.25};
    if (given.alpha == 0)
        given.alpha = sqrt(-log(2 * given.tolerance)) / given.cutoff;
    if (given.order == 0)
        given.order = given.tolerance >= 3e-4 ? 4 : given.tolerance >= 2e-5 ? 5 : 6;
    double spacing = factor[given.order] * pow(given.tolerance, 1.0 / given.order) / given.alpha;
    for (int axis = 0; axis < 3; axis++)
        if (given.grid[axis] == 0)
            given.grid[axis] = smooth_length(fmax(box_length(box, axis) / spacing, 2 * given.order));
    return given;
}

/* Weighs the errors of a liquid like water and of a molten salt by the system's squared charges. A molecule's
 * charges nearly cancel, and so do their errors; an atom with no exclusions is in no molecule. Molecules with
 * larger charges than SPC/E, such as four-site waters, err more than their forces grow. */
static double mixed_error(const Model *model, double in_water, double in_salt) {
    double on_molecules = 0, on_ions = 0, charged_atoms = 0;
    for (int n = 0; n < model->kind_count; n++) {
        const Kind *kind = &model->kinds[n];
        double atoms = kind->charge != 0 ? (double)model->population[n] : 0;
        *(kind->exclusions ? &on_molecules : &on_ions) += atoms * kind->charge * kind->charge;
        charged_atoms += kind->exclusions ? atoms : 0;
    }
    if (model->units == UNITS_MOLECULAR && on_molecules > SPCE_SQUARED_CHARGE * charged_atoms)
        in_water *= pow(on_molecules / charged_atoms / SPCE_SQUARED_CHARGE, 0.8);
    double ions = on_ions > 0 ? on_ions / (on_ions + on_molecules) : 0;
    return sqrt((1 - ions) * in_water * in_water + ions * in_salt * in_salt);
}

/* Of the input's Gaussian PME: what its cutoff drops, and what its mesh adds. The estimate is on the low
 * side, so that the scheme which matches it is no worse. */
static double gaussian_error(const Model *model) {
    static const double factor[] = {[4] = 3.15e-4, [5] = 6.5e-5, [6] = 1.7e-5};
    static const double power[] = {[4] = 4.4, [5] = 6.0, [6] = 7.4};
    Coulomb pme = gaussian_pme(model->coulomb, &model->box);
    double range = pme.alpha * pme.cutoff, nm = nm_per_length(model), mesh2 = 0;
    double dropped = 0.33 * exp(-range * range) * pow(range, 0.65) * pow(pme.cutoff * nm, -0.86);
    for (int axis = 0; axis < 3; axis++)
        mesh2 +=
            pow(pme.alpha * box_length(&model->box, axis) / pme.grid[axis] / 0.35, 2 * power[pme.order]) / 3;
    double in_water = 0.9 * hypot(dropped, factor[pme.order] * sqrt(mesh2) * pow(pme.alpha / nm / 3, 1.8));
    return mixed_error(model, in_water, 1.6 * in_water);
}

double ewald_error(const Model *model) {
    const Ewald *ewald = &model->coulomb.ewald;
    double shortness = USUAL_CUTOFF / (ewald->cutoff * nm_per_length(model));
    return ewald->scheme->error * mixed_error(model, pow(shortness, 1.35), 3 * pow(shortness, 0.8));
}

/* ---- The cutoff of the pairs ---- */

/* A shorter Coulomb cutoff needs a finer grid, but atoms without Lennard-Jones, such as most waters'
 * hydrogens, then have half as many partners. That pays if they are most of a dense liquid. In a small system
 * a GPU waits for its kernels to start, and not for pairs. */
static const double SHORTER_CUTOFF = 0.81; /* of Lennard-Jones's */
enum { FEWEST_NEIGHBOURS = 200, FEWEST_ATOMS = 5000 };

static double pair_cutoff(const Model *model) {
    const LennardJones *lj = &model->lj;
    double *atoms = atoms_of_each_type(model), without_lj = 0, lj_cutoff = 0;
    for (int type = 0; type < model->type_count; type++) {
        bool has_lj = false;
        for (int n = type * model->type_count; n < (type + 1) * model->type_count; n++) {
            has_lj = has_lj || lj->c12[n] != 0 || lj->c6[n] != 0;
            lj_cutoff = fmax(lj_cutoff, lj->cutoff[n]);
        }
        without_lj += has_lj ? 0 : atoms[type];
    }
    free(atoms);
    double neighbours = (double)model->atoms / box_volume(&model->box) * 4 / 3 * PI * pow(lj_cutoff, 3);
    bool pays = 2 * without_lj > (double)model->atoms && neighbours >= FEWEST_NEIGHBOURS &&
                model->atoms >= FEWEST_ATOMS && !lj_is_switched(lj) && !has_potentials(&model->potentials);
    return fmin(model->coulomb.cutoff, pays ? SHORTER_CUTOFF * lj_cutoff : INFINITY);
}

/* ---- The grid ---- */

/* A box may grow by this much before its grid does, which raises the error by a tenth at most. The new grid
 * is a little finer than it must be, or the box's fluctuations would soon ask for yet another. */
static const double SPACING_GROWTH = 1.03, FINER_SPACING = 0.98;

static double widest_spacing(const Ewald *ewald) {
    return ewald->cutoff / ewald->scheme->reach;
}

/* Even lengths transform faster, and 16 and 32 so much faster that they are worth a few more points. */
static int points_along(double length, double spacing, int order) {
    int points = 2 * smooth_length(fmin(fmax(length / spacing / 2, order), 0x1p29));
    return points == 14 ? 16 : points == 28 || points == 30 ? 32 : points;
}

void ewald_longest_vectors(const Ewald *ewald, double lengths[3]) {
    for (int axis = 0; axis < 3; axis++)
        lengths[axis] = SPACING_GROWTH * widest_spacing(ewald) * ewald->points[axis];
}

Ewald ewald_for_box(const Ewald *ewald, const Box *box) {
    Ewald fitted = *ewald;
    double longest[3];
    ewald_longest_vectors(ewald, longest);
    for (int axis = 0; axis < 3; axis++) {
        double spacing = widest_spacing(ewald) * (ewald->points[axis] ? FINER_SPACING : 1);
        if (box_length(box, axis) > longest[axis] || ewald->points[axis] < ewald->scheme->order)
            fitted.points[axis] = points_along(box_length(box, axis), spacing, ewald->scheme->order);
    }
    return fitted;
}

static bool check_points(const int points[3], Error *error) {
    if ((points[0] + 8.0) * (points[1] + 8.0) * points[2] < 0x1p31) /* a CPU pads its planes by up to 8 */
        return true;
    return error_set(error, STATUS_INPUT,
                     "a PME grid of %d x %d x %d is over the limit of 2^31 points, padding included; use a "
                     "looser --ewald-tolerance or a smaller box",
                     points[0], points[1], points[2]);
}

bool ewald_check_grid(const Ewald *ewald, Error *error) {
    return check_points(ewald->points, error);
}

bool ewald_check_input(const Coulomb *given, Error *error) {
    const int *grid = given->grid;
    if (grid[0] > 0 && lesser(grid[0], lesser(grid[1], grid[2])) < given->order)
        return error_set(error, STATUS_INPUT,
                         "a PME grid of %d x %d x %d is too small for splines of order %d", grid[0], grid[1],
                         grid[2], given->order);
    return check_points(grid, error);
}

/* ---- The choice ---- */

/* Only the error and the cutoff depend on the box. A checkpoint holds both, so that a run goes on with the
 * scheme that it began with, however a barostat has changed the box. */
bool ewald_choose(Model *model, Error *error) {
    Coulomb *coulomb = &model->coulomb;
    Ewald *ewald = &coulomb->ewald;
    if (coulomb->method != COULOMB_PME)
        return true;
    if (ewald->error == 0)
        ewald->error = coulomb->alpha > 0 || coulomb->grid[0] > 0 ? gaussian_error(model) : INFINITY;
    ewald->error = fmin(fmax(ewald->error, 1e-12), coulomb->tolerance);
    ewald->cutoff = ewald->cutoff > 0 ? fmin(ewald->cutoff, coulomb->cutoff) : pair_cutoff(model);
    ewald->scheme = EWALD_SCHEMES;
    while (ewald->scheme < EWALD_SCHEMES + EWALD_SCHEME_COUNT - 1 && ewald_error(model) > ewald->error)
        ewald->scheme++;
    *ewald = ewald_for_box(ewald, &model->box);
    return ewald_check_grid(ewald, error);
}

/* The cubic B-spline is never negative and keeps an atom's centre exactly, as a density should. The ball is
 * (1 - s)^4, scaled to unit charge. */
static const EwaldScheme SMOOTHING = {
    .order = 4,
    .terms = SHORT_SCREENING,
    .a = {3465.0 / 384, -3465.0 / 160, 10395.0 / 448, -3465.0 / 288, 315.0 / 128},
    .window = {{{1.0f / 48, -1.0f / 8, 1.0f / 4, -1.0f / 6}, {23.0f / 48, -5.0f / 8, -1.0f / 4, 1.0f / 2}}}};

/* Fields need a finer grid than forces do. They get that of the input's Gaussian PME, and a ball as wide as
 * its Gaussian. Without PME that is the default one for the cutoff, unless the grid would be nearly empty. */
Ewald ewald_for_fields(const Model *model) {
    Coulomb given = model->coulomb;
    if (given.method != COULOMB_PME) {
        double sparse = cbrt(box_volume(&model->box) / ((double)model->atoms + 1e4));
        given =
            (Coulomb){.cutoff = fmax(model_cutoff(model), 2 * sparse), .tolerance = DEFAULT_EWALD_TOLERANCE};
    }
    while (true) {
        Coulomb pme = gaussian_pme(given, &model->box);
        Ewald ewald = {.scheme = &SMOOTHING, .cutoff = sqrt(1.5 / splitting_spread(&SMOOTHING)) / pme.alpha};
        memcpy(ewald.points, pme.grid, sizeof ewald.points);
        if (ewald_check_grid(&ewald, &(Error){0}))
            return ewald;
        given = (Coulomb){.cutoff = 1.25 * given.cutoff, .tolerance = DEFAULT_EWALD_TOLERANCE};
    }
}
