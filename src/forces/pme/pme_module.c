/* The part of the Coulomb force that comes from the grid. It needs the home atoms alone, so a GPU runs it in
 * a queue of its own, beside all else. */
#include "forces/module.h"
#include "forces/pme/pme.h"

typedef struct {
    ForceContext context;
    Pme pme;
} PmeForces;

static void make_grid(PmeForces *forces) {
    const ForceContext *context = &forces->context;
    pme_init(&forces->pme, &context->model->coulomb.ewald, context->field, context->domain,
             context->reduction);
}

static void *create(const ForceContext *context) {
    if (!context->field->has_pme)
        return NULL;
    PmeForces *forces = allocate(1, sizeof *forces);
    forces->context = *context;
    make_grid(forces);
    return forces;
}

static void destroy(void *self) {
    pme_destroy(&((PmeForces *)self)->pme);
}

/* A box that has grown may have been given more points. */
static void plan(void *self, double max_displacement) {
    PmeForces *forces = self;
    Pme *pme = &forces->pme;
    if (memcmp(pme->view.points, forces->context.model->coulomb.ewald.points, sizeof pme->view.points) != 0) {
        pme->device->backend->wait();
        pme_destroy(pme);
        make_grid(forces);
    }
    pme_plan(pme, forces->context.domain, max_displacement);
}

/* Turns to PME's queue and phase, and readies the view for a launch now. */
static Pme *take_up(void *self) {
    Pme *pme = &((PmeForces *)self)->pme;
    enter_phase(pme->device, PHASE_PME);
    device_use(pme->device, PME_QUEUE);
    pme->view.state = pme->device->state;
    return pme;
}

static void spread_charges(void *self) {
    Pme *pme = take_up(self);
    pme->device->backend->pme->spread(&pme->view);
}

/* From the charge density to the potential. The energy is a sum over the transformed grid, so a step that
 * measures takes the convolution apart. That changes no bit of the potential. */
static void solve(void *self) {
    Pme *pme = take_up(self);
    Grid *grid = &pme->grid;
    grid_add_bricks(grid);
    if (pme->device->state.measures) {
        grid_forward(grid);
        LAUNCH(pme->device, measure_kspace, &pme->kspace, grid->wave_count);
        grid_backward(grid);
    } else {
        grid_convolve(grid, pme->kspace.influence);
    }
    grid_fill_bricks(grid);
}

static void gather_forces(void *self) {
    Pme *pme = take_up(self);
    pme->device->backend->pme->gather(&pme->view);
}

static void follow_box(void *self) {
    pme_follow_box(&((PmeForces *)self)->pme);
}

const ForceModule pme_module = {
    .create = create,
    .destroy = destroy,
    .plan = plan,
    .stages = {[STAGE_FIRST] = spread_charges, [STAGE_HOME] = solve, [STAGE_RETURNING] = gather_forces},
    .follow_box = follow_box};
