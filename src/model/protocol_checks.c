#include "model/protocol_checks.h"

#include "model/freedom.h"
#include "model/tiling.h"

#define REFUSE(...) error_set(error, STATUS_INPUT, __VA_ARGS__)

static bool settle_bath(const Model *model, Bath *bath, Error *error) {
    const PairTable *schedule = &bath->schedule;
    if (isnan(bath->temperature) == !schedule->rows)
        return REFUSE("/thermostats/%s needs a @temperature or a schedule, and not both", bath->name);
    if (!isnan(bath->period) && !schedule->rows)
        return REFUSE("/thermostats/%s@period needs a schedule", bath->name);
    for (int row = 0; row < schedule->rows; row++)
        if (schedule->values[row][1] < 0 ||
            (row > 0 && schedule->values[row][0] < schedule->values[row - 1][0]))
            return REFUSE("/thermostats/%s/schedule, row %d: the times must rise, and no temperature may be "
                          "negative",
                          bath->name, row);
    if (isnan(bath->coupling_time) && bath->method == BATH_BUSSI)
        bath->coupling_time = model->settings.coupling_time;
    return true;
}

/* A wall must have what its style needs, and nothing that it would ignore. */
static bool check_wall_shape(const Model *model, const Wall *wall, Error *error) {
    const WallStyle style = wall->style;
    const bool has_force = style != WALL_REFLECT, by_type = wall->coefficients.rows > 0;
    if (by_type && (style > WALL_LJ126 || wall->coefficients.rows != model->type_count))
        return REFUSE(
            "/walls/%s/coefficients needs the style lj93, lj104 or lj126, and a row for each of the "
            "%d types",
            wall->name, model->type_count);
    const struct {
        const char *name;
        double value;
        bool is_needed, is_allowed;
    } numbers[] = {{"epsilon", wall->epsilon, has_force && !by_type, false},
                   {"sigma", wall->sigma, style <= WALL_MORSE && !by_type, false},
                   {"alpha", wall->alpha, style == WALL_MORSE, false},
                   {"cutoff", wall->cutoff, style == WALL_HARMONIC, has_force},
                   {"linear_below", wall->linear_below, false, has_force}};
    for (size_t n = 0; n < sizeof numbers / sizeof *numbers; n++) {
        if (isnan(numbers[n].value) ? numbers[n].is_needed : !numbers[n].is_needed && !numbers[n].is_allowed)
            return REFUSE("/walls/%s@%s %s", wall->name, numbers[n].name,
                          numbers[n].is_needed ? "is missing" : "means nothing to this wall");
    }
    return true;
}

static bool settle_wall(const Model *model, Wall *wall, Error *error) {
    const Box *box = &model->box;
    const int axis = wall->face / 2;
    if (!(box->open_axes >> axis & 1))
        return REFUSE("/walls/%s stands across %c, which is periodic; add /boundary/%c", wall->name,
                      'x' + axis, 'x' + axis);
    if (isnan(wall->position) && box->following_axes >> axis & 1)
        return REFUSE("/walls/%s needs a @position, since its face follows the atoms", wall->name);
    if (isnan(wall->position))
        wall->position = box->faces[axis][wall->face % 2];
    return check_wall_shape(model, wall, error);
}

static bool is_row_of(double row, const NamedGroup *group, const Model *model) {
    return isnan(row) || (row == floor(row) && row < (double)model->atoms &&
                          (!group || selection_place(&group->rows, (int32_t)row) >= 0));
}

static bool check_pull(const Model *model, const Pull *pull, Error *error) {
    bool has_direction = false, is_along_axes = false;
    for (int axis = 0; axis < 3; axis++) {
        has_direction |= pull->direction[axis] != 0;
        is_along_axes |= pull->direction[axis] != 0 && (pull->axes & model_axes(model)) >> axis & 1;
    }
    if (has_direction && !is_along_axes)
        return REFUSE("/pulls/%s@direction has no part along the pull's axes", pull->name);
    if (pull->group && pull->group == pull->reference)
        return REFUSE("/pulls/%s pulls the group %s from itself", pull->name, pull->group->name);
    if (!is_row_of(pull->pivot, pull->group, model) ||
        !is_row_of(pull->reference_pivot, pull->reference, model))
        return REFUSE("/pulls/%s: a pivot must be the row of an atom in its group", pull->name);
    return true;
}

static bool check_deformation(const Model *model, const Deformation *deformation, Error *error) {
    const char *name = deformation->name;
    const int axis = deformed_axis(deformation);
    if (name[1] || axis < 0 || axis >= box_dimensions(&model->box))
        return REFUSE("/deform/%s is unknown; this group may hold the box's axes, such as x", name);
    if (model->box.open_axes >> axis & 1)
        return REFUSE("/deform/%s: this axis is open, so it has no length to strain; move a group instead",
                      name);
    int ways = (deformation->rate != 0) + (deformation->true_rate != 0) + (deformation->speed != 0) +
               !isnan(deformation->length) + deformation->keeps_volume;
    if (ways > 1)
        return REFUSE("/deform/%s may have only one of @rate, @true_rate, @speed, @length and @keeps_volume",
                      name);
    if (!isnan(deformation->length) && isnan(deformation->duration))
        return REFUSE("/deform/%s@length needs a @duration", name);
    return true;
}

bool protocol_settle(Model *model, Error *error) {
    Protocol *protocol = &model->protocol;
    if (protocol->baths.count && model->settings.thermostat != THERMOSTAT_NONE)
        return REFUSE("/thermostats and /settings@thermostat exclude each other; give each group its own");
    if (protocol->drift_groups.count && model->settings.remove_drift)
        return REFUSE("/drift_removal and /settings@remove_drift exclude each other");
    bool sound = true;
    FOR_EACH (const Hold, hold, protocol->holds) {
        if (hold->keeps_velocity &&
            (hold->velocity[0] != 0 || hold->velocity[1] != 0 || hold->velocity[2] != 0))
            return REFUSE("/holds/%s has a @velocity, but @keeps_velocity is 1", hold->name);
    }
    FOR_EACH (Bath, bath, protocol->baths)
        sound = sound && settle_bath(model, bath, error);
    FOR_EACH (Wall, wall, protocol->walls)
        sound = sound && settle_wall(model, wall, error);
    FOR_EACH (const Pull, pull, protocol->pulls)
        sound = sound && check_pull(model, pull, error);
    FOR_EACH (const Deformation, deformation, protocol->deformations)
        sound = sound && check_deformation(model, deformation, error);
    return sound;
}

bool protocol_tile(Model *model, const int copies[3], Error *error) {
    Protocol *protocol = &model->protocol;
    if (protocol->pulls.count && !tiling_is_trivial(copies))
        return REFUSE("/pulls/%s: copies of a pulled group would have no common centre",
                      protocol->pulls.list->name);
    for (int axis = 0; axis < 3; axis++)
        if (copies[axis] > 1 && model->box.open_axes >> axis & 1)
            return REFUSE("/boundary/%c: an open axis cannot be tiled", 'x' + axis);
    FOR_EACH (Deformation, deformation, protocol->deformations) {
        const int times = copies[deformed_axis(deformation)];
        deformation->speed *= times;
        deformation->length *= times;
        deformation->start_length *= times;
    }
    groups_tile(&model->groups, (int)model->atoms, copies[0] * copies[1] * copies[2]);
    return true;
}

bool protocol_check_kinds(const Model *model, Error *error) {
    const Protocol *protocol = &model->protocol;
    for (const Kind *kind = model->kinds; kind < model->kinds + model->kind_count; kind++) {
        const Bath *first = NULL;
        FOR_EACH (const Bath, bath, protocol->baths) {
            if (!axes_in_part(model, bath->part, kind))
                continue;
            if (first)
                return REFUSE(
                    "/thermostats/%s and /thermostats/%s share atoms, and each atom can have only one",
                    first->name, bath->name);
            first = bath;
        }
        /* Each would be mirrored alone, and mending the lengths would then take energy away. */
        FOR_EACH (const Wall, wall, protocol->walls) {
            if (wall->style == WALL_REFLECT && kind->links &&
                (!wall->group || kind->groups & wall->group->bit))
                return REFUSE("/walls/%s cannot reflect atoms with coupled constraints; use a wall with a "
                              "force, such as harmonic",
                              wall->name);
        }
    }
    FOR_EACH (const Pull, pull, protocol->pulls) {
        if (!(group_mass(model, pull->group) > 0 && group_mass(model, pull->reference) > 0))
            return REFUSE("/pulls/%s: a group of virtual sites has no centre of mass", pull->name);
    }
    return true;
}
