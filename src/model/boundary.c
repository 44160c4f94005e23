#include "model/boundary.h"

void boundary_pad(Model *model) {
    Box *box = &model->box;
    const double cutoff = model_cutoff(model);
    for (int axis = 0; axis < 3; axis++) {
        if (!(box->open_axes >> axis & 1))
            continue;
        const double *faces = box->faces[axis], width = faces[1] - faces[0];
        const bool follows = box->following_axes >> axis & 1;
        double needed =
            follows ? LOST_MARGIN * cutoff : fmax(cutoff, 0.5 * (model->coulomb.slab - 1) * width);
        double room = fmin(faces[0] - box->origin[axis], box->origin[axis] + box->edges[axis] - faces[1]);
        if (room >= (1 - 1e-6) * needed)
            continue;
        room = follows ? (FOLLOWING_ROOM + 1) * cutoff + 0.1 * width : needed;
        box->origin[axis] = faces[0] - room;
        box->edges[axis] = width + 2 * room;
    }
    if (box->is_flat)
        box_flatten(box);
}

/* An atom keeps its place within the old box, and loses the images that it has crossed. */
static void move_into(const Box *box, const Box *last, int axis, Share *share) {
    const double whole = (double)((int64_t)1 << FRACTION_BITS);
    for (Atom *atom = share->atoms; atom < share->atoms + share->count; atom++) {
        const double fraction = (double)(atom->position[axis] & (((int64_t)1 << FRACTION_BITS) - 1)) / whole;
        const double at = last->origin[axis] + fraction * last->edges[axis];
        atom->position[axis] = llrint((at - box->origin[axis]) / box->edges[axis] * whole);
    }
}

void boundary_take_over(Model *model, const Box *last, Share *share) {
    const Box own = model->box;
    Box *box = &model->box;
    *box = *last;
    box->open_axes = own.open_axes;
    box->following_axes = own.following_axes;
    const unsigned kept = (own.following_axes & last->following_axes) | ~(own.open_axes | last->open_axes);
    for (int axis = 0; axis < 3; axis++) {
        if (kept >> axis & 1)
            continue;
        box->origin[axis] = own.origin[axis];
        box->edges[axis] = own.edges[axis];
        memcpy(box->faces[axis], own.faces[axis], sizeof own.faces[axis]);
        if (box->origin[axis] != last->origin[axis] || box->edges[axis] != last->edges[axis])
            move_into(box, last, axis, share);
    }
    if (box->is_flat)
        box_flatten(box);
}
