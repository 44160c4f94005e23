#include "md/integrate/fire.h"

static void plan(void *self, const ForceView *view) {
    Fire *fire = self;
    fire->verlet.plan(fire->verlet.self, view);
    fire->arguments.verlet = ((const Verlet *)fire->verlet.self)->arguments;
}

static void integrate(void *self, bool finishes, bool starts) {
    (void)finishes;
    Fire *fire = self;
    Device *device = fire->reduction->device;
    FireArguments *arguments = &fire->arguments;
    int bodies = body_threads(&arguments->verlet);
    arguments->verlet.starts = starts;
    enter_phase(device, PHASE_INTEGRATE);
    LAUNCH(device, fire_add_up, arguments, bodies);
    add_up_sums(fire->reduction, SUM_OWN, FIRE_SUMS);
    reduce_max(fire->reduction, &arguments->fire->largest_force, 1);
    LAUNCH(device, fire_steer, arguments, 1);
    LAUNCH(device, fire_move, arguments, starts ? bodies : 0);
}

/* Small beside an atom, and beside a constraint, which SHAKE can follow through a small turn only. */
static double longest_move(const Model *model, const ForceField *field) {
    const ParameterTable *lengths = &model->parameters[STYLE_CONSTRAINT];
    double move = 0.015 * field->cutoff;
    for (int row = 0; row < lengths->rows; row++)
        move = fmin(move, 0.1 * lengths->values[row]);
    return move;
}

Integrator fire_init(Fire *fire, Integrator verlet, const Model *model, const ForceField *field,
                     double tolerance, Reduction *reduction) {
    /* The first time step lets a large ordinary force (forces/setup/force_unit.h) make a tenth of the longest
     * move.
     */
    double move = longest_move(model, field), dt = sqrt(0.1 * move / field->tables.pairs.force_unit);
    FireState state = {.force_unit = field->tables.pairs.force_unit,
                       .dt = dt,
                       .dt_limit = 1e4 * dt,
                       .bend = FIRE_FIRST_BEND,
                       .force_limit = fire_force_limit(move, dt),
                       .converged_step = -1};
    *fire = (Fire){.reduction = reduction,
                   .verlet = verlet,
                   .arguments = {.fire = device_upload(reduction->device, &state, 1, sizeof state),
                                 .tolerance = tolerance,
                                 .longest_move = move,
                                 .least_dt = 1e-6 * dt,
                                 .most_dt = 1e4 * dt,
                                 /* The first move pulls the input into its constraints. */
                                 .earliest_step = model->step + (model->term_count[STYLE_CONSTRAINT] > 0)}};
    return (Integrator){.self = fire, .plan = plan, .integrate = integrate};
}

FireState fire_read_state(const Fire *fire) {
    FireState state;
    device_copy(fire->reduction->device, &state, fire->arguments.fire, sizeof state);
    return state;
}
