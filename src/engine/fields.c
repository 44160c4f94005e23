/* Densities, potential and electric field on a grid. They use PME's machinery, on a mesh that exists only
 * meanwhile. */
#include <stdlib.h>

#include "base/memory.h"
#include "engine/engine.h"

enum { DENSITY_HEADROOM = 4 }; /* bits more than charges get, since atoms do not cancel */

/* Without PME, the mesh that PME would choose for this cutoff at its default accuracy. */
static Coulomb field_mesh(const Simulation *sim) {
    if (sim->model->coulomb.method == COULOMB_PME)
        return sim->model->coulomb;
    const Box *box = &sim->model->box;
    double sparse =
        cbrt(model_volume(sim->model) / ((double)sim->model->atoms + 1e4)); /* bounds the grid's size */
    Coulomb coulomb = {
        .method = COULOMB_PME, .cutoff = fmax(sim->tables.cutoff, 2 * sparse), .tolerance = 5e-4};
    coulomb_choose_mesh(&coulomb, box);
    return coulomb;
}

void simulation_field_grid(const Simulation *sim, int points[3]) {
    Coulomb coulomb = field_mesh(sim);
    memcpy(points, coulomb.grid, sizeof coulomb.grid);
}

/* Hands rank 0 the grid's values times `scale`, plane by plane. */
static void deliver(Grid *grid, int field, double scale, PlaneSink sink, void *context) {
    size_t count = (size_t)grid->points[0] * grid->points[1];
    float *plane = allocate(count, sizeof *plane);
    for (int rank = 0; rank < comm_size(); rank++) {
        Range planes = grid_share(grid->points[2], rank);
        for (int n = 0; n < planes.count && (comm_rank() == 0 || comm_rank() == rank); n++) {
            if (comm_rank() == rank)
                device_copy(grid->device, plane, grid->values + (size_t)n * grid->plane_stride,
                            count * sizeof *plane);
            if (comm_rank() != 0) {
                comm_send(plane, count * sizeof *plane, 0);
                continue;
            }
            if (rank != 0)
                comm_receive(plane, count * sizeof *plane, rank);
            for (size_t k = 0; k < count; k++)
                plane[k] = (float)(plane[k] * scale);
            sink(context, field, planes.first + n, plane);
        }
        comm_barrier(); /* or all ranks' planes could pile up at rank 0 */
    }
    free(plane);
}

void simulation_collect_fields(Simulation *sim, PlaneSink sink, void *context) {
    const Model *model = sim->model;
    Coulomb coulomb = field_mesh(sim);
    Mesh mesh;
    Grid *grid = &mesh.grid;
    mesh_init(&mesh, &sim->device, sim->transport, model, &sim->tables, &coulomb, true);
    mesh_follow_slabs(&mesh, &sim->slabs, stray_margin(sim));
    double per_volume = (double)coulomb.grid[0] * coulomb.grid[1] * coulomb.grid[2] / model_volume(model);
    double root_k = sqrt(model->coulomb.constant);

    for (int field = 0; model->coulomb.method != COULOMB_NONE && field < FIELD_DENSITY; field++) {
        mesh_spread(&mesh, &mesh.view);
        if (field != FIELD_CHARGE_DENSITY) {
            mesh.waves.field = field - FIELD_ELECTRIC_X;
            grid_forward(grid);
            device_launch(&sim->device, KERNEL_shape_field, &mesh.waves, grid->wave_count);
            grid_backward(grid);
        }
        deliver(grid, field, field == FIELD_CHARGE_DENSITY ? mesh.per_count / root_k * per_volume : root_k,
                sink, context);
    }
    MeshView atoms = mesh.view;
    atoms.spread_scale = ldexpf(1, 30 - mesh.headroom - DENSITY_HEADROOM);
    for (atoms.type = 0; atoms.type < model->type_count; atoms.type++) {
        mesh_spread(&mesh, &atoms);
        deliver(grid, FIELD_DENSITY + atoms.type, per_volume / atoms.spread_scale, sink, context);
    }
    mesh_destroy(&mesh);
}
