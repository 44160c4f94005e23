#include "forces/pme/pme.h"

#include <stdlib.h>

#include "base/memory.h"
#include "forces/tables/cubics.h"

/* The window does not pass a wave of `angle` radians a spacing unchanged: an atom at the offset u spreads
 * z(u) times what it should. Dividing by the mean of |z|^2 over that of z leaves the least error. */
static double window_modulus(const EwaldScheme *scheme, double angle) {
    enum { OFFSETS = 32 };
    double power = 0, mean = 0;
    for (int n = 0; n < OFFSETS; n++) {
        float u = ((float)n + 0.5f) / OFFSETS - 0.5f;
        Spline spline = spline_of_offset(&scheme->window, u, scheme->order);
        double real = 0, imaginary = 0;
        for (int k = 0; k < scheme->order; k++) {
            double phase = angle * (k - 0.5 * (scheme->order - 1) - u);
            real += spline.weight[k] * cos(phase);
            imaginary += spline.weight[k] * sin(phase);
        }
        power += real * real + imaginary * imaginary;
        mean += real;
    }
    return power / mean;
}

static const double *upload_moduli(Device *device, const Ewald *ewald) {
    const int *points = ewald->points;
    size_t count = (size_t)points[0] + points[1] + points[2];
    double *moduli = allocate(count, sizeof *moduli), *next = moduli;
    for (int axis = 0; axis < 3; next += points[axis++])
        for (int m = 0; 2 * m <= points[axis]; m++)
            next[m] = next[(points[axis] - m) % points[axis]] =
                window_modulus(ewald->scheme, 2 * PI * m / points[axis]);
    const double *uploaded = device_upload(device, moduli, count, sizeof *moduli);
    free(moduli);
    return uploaded;
}

/* The form factor is the Fourier transform of the splitting's ball of charge: the integral over its shells of
 * sin(k r) / (k r). Each panel of the integral takes Gauss's rule of three points. */
static const Piece *upload_form_factor(Device *device, const EwaldScheme *scheme) {
    enum { PANELS = 48, POINTS = FORM_PIECES + 1 };
    double values[POINTS] = {1};
    for (int node = 0; node < 3 * PANELS; node++) {
        int panel = node / 3, side = node % 3 - 1;
        double x = (panel + 0.5 + side * sqrt(0.15)) / PANELS;
        double charge = splitting_shell(scheme, x) * (side ? 5 : 8) / (18 * PANELS);
        for (int n = 1; n < POINTS; n++) {
            double angle = x * n / FORM_PIECES_PER_UNIT;
            values[n] += charge * sin(angle) / angle;
        }
    }
    Piece pieces[POINTS];
    fit_smooth_function(values, POINTS, 1, pieces);
    return device_upload(device, pieces, POINTS, sizeof *pieces);
}

void pme_init(Pme *pme, const Ewald *ewald, const ForceField *field, const Domain *domain,
              const Reduction *reduction) {
    Device *device = reduction->device;
    const int *points = ewald->points;
    *pme = (Pme){.device = device};
    Grid *grid = &pme->grid;
    grid_init(grid, device, reduction->transport, device->backend->pme->fft, points);

    double atoms_per_point = (double)domain->total_atoms / points[0] / points[1] / points[2];
    pme->headroom = 6 + (int)ceil(log2(fmax(1, atoms_per_point)));
    pme->view = (PmeView){.order = ewald->scheme->order,
                          .window = ewald->scheme->window,
                          .type = SPREAD_CHARGES,
                          .type_mask = field->tables.pairs.type_mask,
                          .spread_scale = ldexpf(1, -1 - pme->headroom)};
    pme->per_count = field->charge_per_tag / pme->view.spread_scale;
    pme->kspace = (KSpaceArguments){.first_y = grid->slices.first,
                                    .slices = grid->slices.count,
                                    .cutoff = ewald->cutoff,
                                    .form_factor = upload_form_factor(device, ewald->scheme),
                                    .per_count = pme->per_count,
                                    .moduli = upload_moduli(device, ewald),
                                    .waves = grid->waves,
                                    .influence = device_allocate(device, grid->wave_count, sizeof(float))};
    for (int axis = 0; axis < 3; axis++) {
        pme->view.points[axis] = pme->kspace.points[axis] = points[axis];
        pme->view.gather_scale[axis] =
            (float)(field->charge_per_tag * points[axis] * field->tables.fixed_per_force);
    }
    pme_follow_box(pme);
}

void pme_follow_box(Pme *pme) {
    LAUNCH(pme->device, fill_influence, &pme->kspace, pme->grid.wave_count);
}

void pme_destroy(Pme *pme) {
    device_release(pme->device, pme->scratch.data);
    device_release(pme->device, pme->kspace.moduli);
    device_release(pme->device, pme->kspace.form_factor);
    device_release(pme->device, pme->kspace.influence);
    grid_destroy(&pme->grid);
}

void pme_add_headroom(Pme *pme, int bits) {
    double coarser = ldexp(1, bits);
    pme->headroom += bits;
    pme->view.spread_scale /= (float)coarser;
    pme->per_count *= coarser;
    pme->kspace.per_count = pme->per_count;
    pme_follow_box(pme);
}

/* An atom strays from its block by its group's radius and its drift, and its spline reaches on from there. */
Brick brick_of(const Domain *domain, int rank, const int grid[3], int order, double max_displacement) {
    Block block = block_of(&domain->grid, rank);
    Brick brick;
    for (int axis = 0; axis < 3; axis++) {
        int points = grid[axis];
        int64_t margin = box_units(&domain->narrowest, axis, domain->reach.group + 1.002 * max_displacement) +
                         EDGE_UNITS * order / 2 / points + 2;
        brick.along[axis] = block_layers(&block, axis, margin, margin, points);
    }
    return brick;
}

void pme_plan(Pme *pme, const Domain *domain, double max_displacement) {
    Grid *grid = &pme->grid;
    PmeView *view = &pme->view;
    Brick *bricks = allocate(domain->comm->size, sizeof *bricks);
    for (int rank = 0; rank < domain->comm->size; rank++)
        bricks[rank] = brick_of(domain, rank, view->points, view->order, max_displacement);
    grid_plan(grid, bricks);
    free(bricks);
    view->atoms = domain->atoms.arrays;
    view->first_plane = grid->brick.along[2].first;
    view->planes = grid->brick.along[2].count;
    view->rows = grid->brick.along[1];
    view->plane_stride = grid->brick_stride;
    view->density = grid->brick_counts;
    view->potential = grid->brick_values;
    view->scratch =
        device_reserve(pme->device, &pme->scratch, pme->device->backend->pme->scratch_bytes(view));
}

void pme_spread_onto_planes(Pme *pme, int type, float scale) {
    PmeView view = pme->view;
    view.state = pme->device->state;
    view.type = type;
    view.spread_scale = scale;
    pme->device->backend->pme->spread(&view);
    grid_add_bricks(&pme->grid);
}
