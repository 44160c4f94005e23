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

static void ask_for_planes(const Comm *comm, int rank) {
    if (comm->rank == 0)
        comm_send(comm, NULL, 0, rank);
    else if (comm->rank == rank)
        comm_receive(comm, NULL, 0, 0);
}

/* Hands rank 0 the grid's counts or values times `scale`, plane by plane. */
static void deliver(Grid *grid, int field, bool counts, double scale, PlaneSink sink, void *context) {
    size_t count = grid->plane_points;
    grid->device->backend->wait(); /* so that the barrier below also tells that all messages are unpacked */
    float *plane = allocate(count, sizeof *plane);
    for (int rank = 0; rank < grid->comm->size; rank++) {
        Range planes = grid_share(grid, 2, rank);
        if (planes.count &&
            rank != 0) /* it waits to be asked, or all ranks' planes could pile up at rank 0 */
            ask_for_planes(grid->comm, rank);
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
    }
    comm_barrier(grid->comm);
    free(plane);
}

static void start_grid(Pme *pme, Simulation *sim, const int points[3]) {
    Ewald ewald = ewald_for_fields(sim->model);
    memcpy(ewald.points, points, sizeof ewald.points);
    pme_init(pme, &ewald, &sim->field, &sim->domain, &sim->reduction);
    pme_plan(pme, &sim->domain, skin_max_displacement(&sim->runner.plan.skin));
}

/* From the charges in the grid's counts to the potential or one part of the electric field, in its values. */
static void solve_for(Pme *pme, int field) {
    pme->kspace.field = field - FIELD_ELECTRIC_X;
    grid_forward(&pme->grid);
    LAUNCH(pme->device, shape_field, &pme->kspace, pme->grid.wave_count);
    grid_backward(&pme->grid);
}

static double points_per_volume(const int points[3], const Box *box) {
    return (double)points[0] * points[1] * points[2] / box_volume(box);
}

void simulation_collect_fields(Simulation *sim, const int points[3], PlaneSink sink, void *context) {
    const Model *model = sim->model;
    Pme pme;
    Grid *grid = &pme.grid;
    start_grid(&pme, sim, points);
    fit_headroom(&pme, model->atoms);
    double per_volume = points_per_volume(points, &sim->domain.box), root_k = sqrt(model->coulomb.constant);

    for (int field = 0; model->coulomb.method != COULOMB_NONE && field < FIELD_DENSITY; field++) {
        pme_spread_onto_planes(&pme, SPREAD_CHARGES, pme.view.spread_scale);
        if (field == FIELD_CHARGE_DENSITY) {
            deliver(grid, field, true, pme.per_count / root_k * per_volume, sink, context);
            grid_clear(grid);
            continue;
        }
        solve_for(&pme, field);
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

/* ---- Means ---- */

Box mean_box(const Simulation *sim, const Tally *tally) {
    Box box = sim->model->box;
    for (int axis = 0; model_box_varies(sim->model) && axis < 3; axis++) {
        box.edges[axis] = tally->edges[axis] / (double)tally->samples;
        box.tilt[axis] = tally->tilt[axis] / (double)tally->samples;
    }
    return box;
}

/* On rank 0. */
static void deliver_layer(const FieldSums *sums, int layer, int field, double scale, PlaneSink sink,
                          void *context) {
    size_t count = (size_t)sums->points[0] * sums->points[1];
    float *plane = allocate(count, sizeof *plane);
    for (int z = 0; z < sums->points[2]; z++) {
        const int64_t *counts = field_sums_plane(sums, layer, z);
        for (size_t k = 0; k < count; k++)
            plane[k] = (float)(scale * (double)counts[k]);
        sink(context, field, z, plane);
    }
    free(plane);
}

/* Gives each rank its planes of the summed charge, to be freed. They are multiplied by `scale`, which is
 * chosen so that they just suit the transform. */
static int32_t *deal_out_charges(const Grid *grid, const FieldSums *sums, double *scale) {
    const Comm *comm = grid->comm;
    int64_t largest = 1;
    for (size_t k = 0; comm->rank == 0 && k < (size_t)grid->plane_points * grid->points[2]; k++)
        largest = llabs(sums->counts[k]) > largest ? llabs(sums->counts[k]) : largest;
    comm_max(comm, &largest, 1);
    *scale = 0.5 * FFT_LARGEST_COUNT / (double)largest;

    int32_t *counts = NULL;
    for (int rank = comm->rank == 0 ? comm->size - 1 : comm->rank; rank >= comm->rank; rank--) {
        Range planes = grid_share(grid, 2, rank);
        size_t size = (size_t)planes.count * grid->plane_points;
        counts = reallocate(counts, size + 1, sizeof *counts);
        for (size_t k = 0; comm->rank == 0 && k < size; k++)
            counts[k] = (int32_t)llround(*scale * (double)field_sums_plane(sums, 0, planes.first)[k]);
        if (comm->rank > 0)
            comm_receive(comm, counts, size * sizeof *counts, 0);
        else if (rank > 0)
            comm_send(comm, counts, size * sizeof *counts, rank);
    }
    comm_barrier(comm);
    return counts;
}

/* `per_sum` is the mean charge, times the root of Coulomb's constant, that one count of the sums stands for.
 * The device holds the mean box meanwhile. */
static void deliver_mean_potential(Simulation *sim, const int points[3], const FieldSums *sums,
                                   double per_sum, PlaneSink sink, void *context) {
    const Control present = *device_read_control(&sim->device);
    const Box box = mean_box(sim, &sums->tally);
    device_set_box(&sim->device, &box);
    Pme pme;
    Grid *grid = &pme.grid;
    start_grid(&pme, sim, points);
    double scale;
    int32_t *counts = deal_out_charges(grid, sums, &scale);
    for (int field = FIELD_POTENTIAL; field < FIELD_DENSITY; field++) {
        if (grid->planes.count)
            device_copy(&sim->device, grid->counts, counts,
                        (size_t)grid->planes.count * grid->plane_points * sizeof *counts);
        solve_for(&pme, field);
        deliver(grid, field, false, sqrt(sim->model->coulomb.constant) * per_sum / (scale * pme.per_count),
                sink, context);
    }
    free(counts);
    pme_destroy(&pme);
    device_set_box(&sim->device, &present.box);
}

void simulation_mean_fields(Simulation *sim, const int points[3], const FieldSums *sums, PlaneSink sink,
                            void *context) {
    const Model *model = sim->model;
    const Box box = mean_box(sim, &sums->tally);
    const bool has_charges = model->coulomb.method != COULOMB_NONE;
    const double samples = (double)sums->tally.samples, per_volume = points_per_volume(points, &box);
    for (int type = 0; sim->comm->rank == 0 && type < model->type_count; type++)
        deliver_layer(sums, has_charges + type, FIELD_DENSITY + type, per_volume / COUNTS_PER_ATOM / samples,
                      sink, context);
    if (!has_charges)
        return;
    double per_sum = sim->field.charge_per_tag / COUNTS_PER_TAG / samples;
    if (sim->comm->rank == 0)
        deliver_layer(sums, 0, FIELD_CHARGE_DENSITY, per_sum / sqrt(model->coulomb.constant) * per_volume,
                      sink, context);
    deliver_mean_potential(sim, points, sums, per_sum, sink, context);
}
