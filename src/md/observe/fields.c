#include "md/observe/fields.h"

#include <stdlib.h>

#include "base/memory.h"
#include "forces/pme/pme.h"
#include "model/ewald.h"

void simulation_field_grid(const Simulation *sim, int points[3]) {
    Ewald ewald = ewald_for_fields(sim->model);
    memcpy(points, ewald.points, sizeof ewald.points);
}

/* One owned plane of the grid's counts, or of its values. */
static void fetch_plane(Grid *grid, int n, bool counts, float *plane) {
    size_t start = (size_t)n * grid->plane_points, bytes = grid->plane_points * sizeof *plane;
    device_copy(grid->device, plane, counts ? (void *)(grid->counts + start) : grid->values + start, bytes);
    for (int k = 0; counts && k < grid->plane_points; k++)
        plane[k] = (float)bits_of_float(plane[k]);
}

/* A droplet in a large box crowds onto few points of a coarse grid. This counts the atoms on the fullest
 * point, in units so large that all atoms would fit, and leaves room for twice as many, each of the largest
 * charge. */
static void fit_headroom(Pme *pme, int64_t atoms) {
    Grid *grid = &pme->grid;
    float scale = FFT_LARGEST_COUNT / (float)atoms;
    pme_spread_onto_planes(pme, SPREAD_ALL_ATOMS, scale);
    float *plane = allocate(grid->plane_points, sizeof *plane), fullest = 0;
    for (int n = 0; n < grid->planes.count; n++) {
        fetch_plane(grid, n, true, plane);
        for (int k = 0; k < grid->plane_points; k++)
            fullest = plane[k] > fullest ? plane[k] : fullest;
    }
    free(plane);
    grid_clear(grid);
    int64_t needed = (int64_t)ceil(log2(fmax(1, 2.0 * fullest / scale)));
    comm_max(grid->comm, &needed, 1);
    if (needed > pme->headroom)
        pme_add_headroom(pme, (int)needed - pme->headroom);
}

/* Hands rank 0 the grid's counts or values times `scale`, plane by plane. */
static void deliver(Grid *grid, int field, bool counts, double scale, PlaneSink sink, void *context) {
    size_t count = grid->plane_points;
    grid->device->backend->wait(); /* so that the barriers below also tell that all messages are unpacked */
    float *plane = allocate(count, sizeof *plane);
    for (int rank = 0; rank < grid->comm->size; rank++) {
        Range planes = grid_share(grid, 2, rank);
        for (int n = 0; n < planes.count && (grid->comm->rank == 0 || grid->comm->rank == rank); n++) {
            if (grid->comm->rank == rank)
                fetch_plane(grid, n, counts, plane);
            if (grid->comm->rank != 0) {
                comm_send(grid->comm, plane, count * sizeof *plane, 0);
                continue;
            }
            if (rank != 0)
                comm_receive(grid->comm, plane, count * sizeof *plane, rank);
            for (size_t k = 0; k < count; k++)
                plane[k] = (float)(plane[k] * scale);
            sink(context, field, planes.first + n, plane);
        }
        comm_barrier(grid->comm); /* or all ranks' planes could pile up at rank 0 */
    }
    free(plane);
}

void simulation_collect_fields(Simulation *sim, const int points[3], PlaneSink sink, void *context) {
    const Model *model = sim->model;
    Ewald ewald = ewald_for_fields(sim->model);
    memcpy(ewald.points, points, sizeof ewald.points);
    Pme pme;
    Grid *grid = &pme.grid;
    pme_init(&pme, &ewald, &sim->field, &sim->domain, &sim->reduction);
    pme_plan(&pme, &sim->domain, skin_max_displacement(&sim->runner.plan.skin));
    fit_headroom(&pme, model->atoms);
    double per_volume = (double)grid->plane_points * grid->points[2] / box_volume(&sim->domain.box);
    double root_k = sqrt(model->coulomb.constant);

    for (int field = 0; model->coulomb.method != COULOMB_NONE && field < FIELD_DENSITY; field++) {
        pme_spread_onto_planes(&pme, SPREAD_CHARGES, pme.view.spread_scale);
        if (field == FIELD_CHARGE_DENSITY) {
            deliver(grid, field, true, pme.per_count / root_k * per_volume, sink, context);
            grid_clear(grid);
            continue;
        }
        pme.waves.field = field - FIELD_ELECTRIC_X;
        grid_forward(grid);
        LAUNCH(&sim->device, shape_field, &pme.waves, grid->wave_count);
        grid_backward(grid);
        deliver(grid, field, false, root_k, sink, context);
    }
    float per_atom = ldexpf(1, 30 - pme.headroom);
    for (int type = 0; type < model->type_count; type++) {
        pme_spread_onto_planes(&pme, type, per_atom);
        deliver(grid, FIELD_DENSITY + type, true, per_volume / per_atom, sink, context);
        grid_clear(grid);
    }
    pme_destroy(&pme);
}
