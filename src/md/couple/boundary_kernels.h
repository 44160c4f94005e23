/* Keeping the atoms within the empty room of an open box (model/boundary.h). An atom that has gone well
 * beyond a fixed face ends the run. A face that follows is moved to the outermost atom, and when it comes
 * near the end of the room, the edge is doubled about its middle:
 *
 *     find_outermost -> (the ranks take the greatest) -> move_faces (one thread) -> follow_growth */
#ifndef SLABMD_MD_COUPLE_BOUNDARY_KERNELS_H
#define SLABMD_MD_COUPLE_BOUNDARY_KERNELS_H

#include "domain/atom_arrays.h"
#include "physics/corrections.h"

#define NO_ATOM INT64_MIN

typedef struct {
    int64_t outermost[3][2]; /* the greatest of minus the positions, and of the positions; or NO_ATOM */
    unsigned grown_axes;     /* by the last move_faces() */
} Extent;

typedef struct {
    State state;
    AtomArrays atoms;
    Extent *extent;
    double lost_margin, wanted_room; /* as lengths */
    bool may_grow;
    Corrections corrections;
} BoundaryArguments;

INLINE double coordinate_at(const Box *box, int axis, int64_t position) {
    return box->origin[axis] + box->edges[axis] * ((double)position / (double)((int64_t)1 << FRACTION_BITS));
}

/* From the end of the room to a coordinate; negative beyond it. */
INLINE double room_left(const Box *box, int axis, double at) {
    return fmin(at - box->origin[axis], box->origin[axis] + box->edges[axis] - at);
}

INLINE bool is_lost(const Box *box, int axis, double at, double margin) {
    if (box->following_axes >> axis & 1)
        return room_left(box, axis, at) < margin;
    return at < box->faces[axis][0] - margin || at > box->faces[axis][1] + margin;
}

/* Faces never meet, so that the volume is above 0. */
INLINE void set_faces(Box *box, int axis, const int64_t outermost[2], double margin) {
    box->faces[axis][0] = coordinate_at(box, axis, -outermost[0]);
    box->faces[axis][1] = fmax(coordinate_at(box, axis, outermost[1]), box->faces[axis][0] + 1e-3 * margin);
}

INLINE void find_outermost(const BoundaryArguments *boundary, int i) {
    const State *state = &boundary->state;
    if (i >= home_count(state) || is_site(boundary->atoms.motion[i]))
        return;
    const Box *box = &state->control->box;
    const Atom atom = load_atom(&boundary->atoms, i);
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const int64_t position = atom.position[axis];
        if (box->open_axes >> axis & 1 &&
            is_lost(box, axis, coordinate_at(box, axis, position), boundary->lost_margin))
            report_fault(state, FAULT_LEFT, atom.id, atom.id);
        if (box->following_axes >> axis & 1) {
            atomic_max(&boundary->extent->outermost[axis][0], -position);
            atomic_max(&boundary->extent->outermost[axis][1], position);
        }
    }
}

/* The host must plan anew for a box that has grown. */
INLINE void move_faces(const BoundaryArguments *boundary, int thread) {
    (void)thread;
    const State *state = &boundary->state;
    Control *control = state->control;
    Extent *extent = boundary->extent;
    Box box = control->box;
    extent->grown_axes = 0;
    for (int axis = 0; axis < 3; axis++) {
        if (!(box.following_axes >> axis & 1))
            continue;
        set_faces(&box, axis, extent->outermost[axis], boundary->lost_margin);
        extent->outermost[axis][0] = extent->outermost[axis][1] = NO_ATOM;
        const double room =
            fmin(room_left(&box, axis, box.faces[axis][0]), room_left(&box, axis, box.faces[axis][1]));
        if (!boundary->may_grow || room >= boundary->wanted_room)
            continue;
        box.origin[axis] -= 0.5 * box.edges[axis];
        box_stretch(&box, axis, 2);
        control->history.centre[axis] = 0.5 * control->history.centre[axis] + 0.25;
        extent->grown_axes |= 1U << axis;
    }
    note_work(state, correction_change(&boundary->corrections, box_filled_volume(&control->box),
                                       box_filled_volume(&box)));
    adopt_box(control, &box);
    if (extent->grown_axes) {
        control->status.outgrown = 1;
        end_cycle(state);
    }
}

/* The atoms stay where they are, and so get new fractions of the box. */
INLINE void follow_growth(const BoundaryArguments *boundary, int i) {
    const unsigned grown = boundary->extent->grown_axes;
    if (!grown || i >= home_count(&boundary->state))
        return;
    Position high = boundary->atoms.position[i], low = boundary->atoms.position_low[i];
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        int64_t position = join_parts(high.at[axis], low.at[axis]);
        position = grown >> axis & 1 ? (position >> 1) + ((int64_t)1 << (FRACTION_BITS - 2)) : position;
        high.at[axis] = high_part(position);
        low.at[axis] = low_part(position);
    }
    boundary->atoms.position[i] = high;
    boundary->atoms.position_low[i] = low;
}

#define BOUNDARY_KERNELS(X)                       \
    X(find_outermost, BoundaryArguments, is_idle) \
    X(move_faces, BoundaryArguments, is_idle)     \
    X(follow_growth, BoundaryArguments, is_idle)
BOUNDARY_KERNELS(DECLARE_KERNEL)

#endif
