#include "model/freedom.h"

#include "model/kinds.h"
#include "model/site_groups.h"

static int count_axes(unsigned axes) {
    return __builtin_popcount(axes);
}

/* Where holds overlap, a set velocity wins over a kept one, and the later name over the earlier. */
Held held_in(const Model *model, uint32_t groups) {
    Held held = {{0}, 0, 0};
    FOR_EACH (const Hold, hold, model->protocol.holds) {
        unsigned axes = is_in_group(groups, hold->part.group) ? hold->part.axes & model_axes(model) : 0;
        held.axes |= axes;
        held.set_axes |= hold->keeps_velocity ? 0 : axes;
        for (int axis = 0; !hold->keeps_velocity && axis < 3; axis++)
            held.velocity[axis] = axes >> axis & 1 ? (float)hold->velocity[axis] : held.velocity[axis];
    }
    return held;
}

bool is_frozen(const Model *model, uint32_t groups) {
    Held held = held_in(model, groups);
    return held.set_axes == model_axes(model) && held.velocity[0] == 0 && held.velocity[1] == 0 &&
           held.velocity[2] == 0;
}

unsigned axes_in_part(const Model *model, Part part, const Kind *kind) {
    if (kind->mass == 0 || !is_in_group(kind->groups, part.group))
        return 0;
    return part.axes & model_axes(model) & ~held_in(model, kind->groups).axes;
}

void constant_force_on(const Model *model, const Kind *kind, double force[3]) {
    force[0] = force[1] = force[2] = 0;
    FOR_EACH (const ConstantForce, item, model->protocol.forces) {
        for (int axis = 0; is_in_group(kind->groups, item->group) && axis < box_dimensions(&model->box);
             axis++)
            force[axis] += (kind->mass ? item->force[axis] : 0) + kind->mass * item->acceleration[axis] +
                           kind->charge * item->electric_field[axis];
    }
}

/* Those along which the constant forces do not cancel. */
static unsigned driven_axes(const Model *model) {
    double net[3] = {0}, gross[3] = {0}, force[3];
    for (int kind = 0; model->protocol.forces.count && kind < model->kind_count; kind++) {
        constant_force_on(model, &model->kinds[kind], force);
        for (int axis = 0; axis < 3; axis++) {
            net[axis] += (double)model->population[kind] * force[axis];
            gross[axis] += (double)model->population[kind] * fabs(force[axis]);
        }
    }
    unsigned axes = 0;
    for (int axis = 0; axis < 3; axis++)
        axes |= (unsigned)(fabs(net[axis]) > 1e-6 * gross[axis]) << axis;
    return axes;
}

static unsigned pulled_axes(const Pull *pull) {
    const double *along = pull->direction;
    unsigned axes = (along[0] != 0) | (along[1] != 0) << 1 | (along[2] != 0) << 2;
    return (axes ? axes : ALL_AXES) & pull->axes;
}

/* Restraints, holds, walls and ties to a point keep the system in place. Baths of groups and constant forces
 * only change its momentum, which a removal of drift may undo. */
unsigned model_restrained_axes(const Model *model) {
    const Protocol *protocol = &model->protocol;
    if (protocol->drift_groups.count)
        return model_axes(model);
    unsigned axes = model->settings.restraint_scale > 0 ? model->restraints.axes : 0;
    FOR_EACH (const Hold, hold, protocol->holds)
        axes |= hold->part.axes;
    FOR_EACH (const Wall, wall, protocol->walls)
        axes |= 1U << wall->face / 2;
    FOR_EACH (const Pull, pull, protocol->pulls)
        axes |= pull->reference ? 0 : pulled_axes(pull);
    if (!model->settings.remove_drift) {
        axes |= driven_axes(model);
        FOR_EACH (const Bath, bath, protocol->baths)
            axes |= bath->part.group || bath->method == BATH_LANGEVIN ? bath->part.axes : 0;
    }
    return axes & model_axes(model);
}

/* A constraint takes from all axes alike. */
static double unconstrained_freedom(const Model *model, Part part) {
    const Protocol *protocol = &model->protocol;
    double count = 0, constraints = (double)model->term_count[STYLE_CONSTRAINT];
    for (int kind = 0; kind < model->kind_count; kind++)
        count += (double)model->population[kind] * count_axes(axes_in_part(model, part, &model->kinds[kind]));
    if (protocol->holds.count || protocol->baths.count)
        constraints =
            0.5 *
            (double)protocol->constrained_halves[part.group ? __builtin_ctz(part.group->bit) : MOST_ACTED_ON];
    return count - constraints * count_axes(part.axes & model_axes(model)) / box_dimensions(&model->box);
}

/* Along these axes. Of the two thermostats only Langevin's heats the centre of mass. */
static int resting_centres(const Model *model, unsigned axes) {
    const Settings *settings = &model->settings;
    int count = 0;
    axes &= model_axes(model);
    FOR_EACH (const DriftGroup, drift, model->protocol.drift_groups)
        count += count_axes(drift->part.axes & axes);
    bool is_heated = settings->thermostat == THERMOSTAT_LANGEVIN && !settings->remove_drift;
    return count + (is_heated ? 0 : count_axes(axes & ~model_restrained_axes(model)));
}

double freedom_of(const Model *model, Part part) {
    double own = unconstrained_freedom(model, part),
           all = unconstrained_freedom(model, (Part){NULL, part.axes});
    return own - resting_centres(model, part.axes) * (all > 0 ? own / all : 1);
}

/* ---- Constraints ---- */

typedef struct {
    Model *model;
    Error *error;
} Census;

/* An atom that is frozen or free suits any partner that is too. Others must move with theirs as one. */
static bool suit_each_other(const Model *model, const uint32_t groups[2], const Held held[2]) {
    if ((!held[0].axes || is_frozen(model, groups[0])) && (!held[1].axes || is_frozen(model, groups[1])))
        return true;
    bool alike = held[0].axes == model_axes(model) && held[1].axes == held[0].axes &&
                 held[1].set_axes == held[0].set_axes;
    for (int axis = 0; axis < 3; axis++)
        alike = alike && held[0].velocity[axis] == held[1].velocity[axis];
    return alike;
}

/* Two moving atoms share the loss. One that is tied to a frozen atom bears it alone. */
static void count_constraint(void *context, const Term *term) {
    const Census *census = context;
    Model *model = census->model;
    if (term->style != STYLE_CONSTRAINT)
        return;
    const uint32_t groups[2] = {groups_of_atom(&model->groups, term->ids[0]),
                                groups_of_atom(&model->groups, term->ids[1])};
    const Held held[2] = {held_in(model, groups[0]), held_in(model, groups[1])};
    if (!suit_each_other(model, groups, held))
        error_set(
            census->error, STATUS_INPUT,
            "/holds: atoms %d and %d are constrained to each other, so each must be free or frozen along "
            "all axes, or both must be moved alike along all axes",
            term->ids[0], term->ids[1]);
    for (int end = 0; end < 2; end++)
        for (int bit = 0; !held[end].axes && bit <= MOST_ACTED_ON; bit++)
            if (bit == MOST_ACTED_ON || groups[end] >> bit & 1)
                model->protocol.constrained_halves[bit] += held[1 - end].axes ? 2 : 1;
}

bool count_constraints(Model *model, const Share *share, Error *error) {
    bool is_needed = model->protocol.holds.count || model->protocol.baths.count;
    for (int n = 0; is_needed && n < share->count && error->status == STATUS_OK; n++)
        kinds_visit_terms(model, &share->atoms[n], count_constraint, &(Census){model, error});
    return error->status == STATUS_OK;
}
