#include "app/report/protocol.h"

#include "app/report/terminal.h"
#include "base/words.h"
#include "model/freedom.h"

static void show_part(const char *label, const char *name, Part part) {
    say("%-12s %s: %s", label, name, printable(group_name(part.group)));
    if (part.axes != ALL_AXES)
        say(" along %s", letters_of_axes(part.axes));
}

static void show_vector(const char *words, const double vector[3]) {
    if (vector[0] != 0 || vector[1] != 0 || vector[2] != 0)
        say(", %s (%g, %g, %g)", words, vector[0], vector[1], vector[2]);
}

static void show_boundary(const Model *model) {
    const Box *box = &model->box;
    for (int axis = 0; axis < 3; axis++) {
        if (box->following_axes >> axis & 1)
            say("Open         %c, with faces that follow the atoms\n", 'x' + axis);
        else if (box->open_axes >> axis & 1)
            say("Open         %c, from %g to %g; the rest of that edge is empty\n", 'x' + axis,
                box->faces[axis][0], box->faces[axis][1]);
    }
    if (model->coulomb.slab > 0)
        say("Slab         PME is corrected for the dipole along z\n");
}

static void show_pull(const Pull *pull) {
    show_part("Pull", pull->name, (Part){pull->group, pull->axes});
    say(" from %s", pull->reference ? printable(pull->reference->name) : "a point");
    show_vector("direction", pull->direction);
    if (pull->k > 0)
        say(", k %g, target %g%s", pull->k, pull->target, pull->is_relative ? " from the start" : "");
    if (pull->rate != 0)
        say(", rate %g", pull->rate);
    if (pull->force != 0)
        say(", force %g", pull->force);
    say("\n");
}

void show_surroundings(const Model *model) {
    const Protocol *protocol = &model->protocol;
    if (model->groups.count)
        say("Groups       %d\n", model->groups.count);
    show_boundary(model);
    FOR_EACH (const Hold, hold, protocol->holds) {
        show_part("Held", hold->name, hold->part);
        show_vector("velocity", hold->velocity);
        say("%s\n", hold->keeps_velocity ? ", with its own velocities" : "");
    }
    FOR_EACH (const Wall, wall, protocol->walls) {
        char style[16];
        words_write_set(WALL_STYLES, 1U << wall->style, style, sizeof style);
        show_part("Wall", wall->name, (Part){wall->group, ALL_AXES});
        say(", %s %c = %g, %s\n", wall->face % 2 ? "below" : "above", 'x' + wall->face / 2, wall->position,
            style);
    }
    FOR_EACH (const ConstantForce, force, protocol->forces) {
        show_part("Constant", force->name, (Part){force->group, ALL_AXES});
        show_vector("force", force->force);
        show_vector("acceleration", force->acceleration);
        show_vector("electric field", force->electric_field);
        say("\n");
    }
    FOR_EACH (const Pull, pull, protocol->pulls)
        show_pull(pull);
}

static void show_deformation(const Deformation *given) {
    say("Strain       %s", given->name);
    if (given->keeps_volume)
        say(" keeps the volume");
    else if (!isnan(given->length))
        say(" to a length of %g", given->length);
    else if (given->speed != 0)
        say(" at a speed of %g", given->speed);
    else
        say(" at %s rate of %g", given->true_rate != 0 ? "a true" : "an engineering",
            given->rate + given->true_rate);
    if (!isnan(given->duration))
        say(", for a time of %g", given->duration);
    say("\n");
}

void show_group_controls(const Model *model) {
    const Protocol *protocol = &model->protocol;
    FOR_EACH (const Bath, bath, protocol->baths) {
        show_part("", bath->name, bath->part);
        say(", %s", bath->method == BATH_BUSSI ? "bussi" : "langevin");
        if (bath->schedule.rows)
            say(" on a schedule of %d points", bath->schedule.rows);
        else
            say(" at %g", bath->temperature);
        if (!isnan(bath->coupling_time))
            say(", coupling time %g", bath->coupling_time);
        say("\n");
    }
    FOR_EACH (const DriftGroup, drift, protocol->drift_groups) {
        show_part("Drift", drift->name, drift->part);
        say(", removed\n");
    }
    FOR_EACH (const Deformation, deformation, protocol->deformations)
        show_deformation(deformation);
}
