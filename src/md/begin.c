#include "md/begin.h"

#include "forces/external/pull_rules.h"
#include "md/couple/boundary_kernels.h"
#include "model/boundary.h"
#include "model/freedom.h"

/* A constraint leaves a frozen atom a trace of velocity, which must stay if a checkpoint is to keep its bits.
 */
static const float TRACE_OF_VELOCITY = 1e-9f;

static void set_held_velocities(const Model *model, Share *share) {
    for (Atom *atom = share->atoms; model->protocol.holds.count && atom < share->atoms + share->count;
         atom++) {
        const Kind *kind = &model->kinds[atom->kind];
        const Held held = held_in(model, kind->groups);
        const unsigned axes = model->has_velocities ? held.set_axes : held.axes; /* none are drawn for them */
        for (int axis = 0; kind->mass > 0 && axis < 3; axis++)
            if (axes >> axis & 1 &&
                (held.velocity[axis] != 0 || fabsf(atom->velocity[axis]) > TRACE_OF_VELOCITY))
                atom->velocity[axis] = held.velocity[axis];
    }
}

static bool begin_open_axis(const Comm *comm, Model *model, const Share *share, int axis, Error *error) {
    Box *box = &model->box;
    const double margin = LOST_MARGIN * model_cutoff(model);
    int64_t outermost[2] = {NO_ATOM, NO_ATOM};
    for (const Atom *atom = share->atoms; atom < share->atoms + share->count; atom++) {
        const int64_t position = atom->position[axis];
        if (model->kinds[atom->kind].mass == 0)
            continue;
        if (is_lost(box, axis, coordinate_at(box, axis, position), margin))
            error_set(error, STATUS_INPUT,
                      "atom %d is at %c = %g, beyond the faces of /boundary/%c, at %g and %g", atom->id,
                      'x' + axis, coordinate_at(box, axis, position), 'x' + axis, box->faces[axis][0],
                      box->faces[axis][1]);
        outermost[0] = -position > outermost[0] ? -position : outermost[0];
        outermost[1] = position > outermost[1] ? position : outermost[1];
    }
    comm_max(comm, outermost, 2);
    if (box->following_axes >> axis & 1 && !model->has_history)
        set_faces(box, axis, outermost, margin);
    return comm_agree(comm, error);
}

bool begin_protocol(const Comm *comm, Model *model, Share *share, Error *error) {
    Protocol *protocol = &model->protocol;
    for (int axis = 0; axis < 3; axis++)
        if (model->box.open_axes >> axis & 1 && !begin_open_axis(comm, model, share, axis, error))
            return false;
    FOR_EACH (Bath, bath, protocol->baths) {
        if (isnan(bath->start_time))
            bath->start_time = model->time;
    }
    FOR_EACH (Deformation, deformation, protocol->deformations) {
        if (isnan(deformation->start_time))
            deformation->start_time = model->time;
        if (isnan(deformation->start_length))
            deformation->start_length = model->box.edges[deformed_axis(deformation)];
    }
    pulls_begin(comm, model, share);
    set_held_velocities(model, share);
    return true;
}
