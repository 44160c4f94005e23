#include "model/restraints.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "model/tiling.h"

static uint64_t hash_of(const Restraint *row) {
    const Position *anchor = &row->anchor;
    uint64_t hash =
        hash_numbers(HASH_NUMBERS(0, anchor->tag, anchor->at[0], anchor->at[1], anchor->at[2]), row->k, 3);
    return row->offset[0] != 0 || row->offset[1] != 0 || row->offset[2] != 0
               ? hash_numbers(hash, row->offset, 3)
               : hash;
}

/* Those of one atom go by their hashes, so that a file's order makes no difference. */
static int compare(const void *first, const void *second) {
    const Restraint *a = first, *b = second;
    if (a->anchor.tag != b->anchor.tag)
        return a->anchor.tag < b->anchor.tag ? -1 : 1;
    return (hash_of(a) > hash_of(b)) - (hash_of(a) < hash_of(b));
}

/* Returns the sum of the squared distances from the centre. */
static double find_centre(int count, double (*points)[3], double centre[3]) {
    double spread = 0;
    for (int axis = 0; axis < 3; axis++) {
        centre[axis] = 0;
        for (int n = 0; n < count; n++)
            centre[axis] += points[n][axis] / count;
        for (int n = 0; n < count; n++)
            spread += pow(points[n][axis] - centre[axis], 2);
    }
    return spread;
}

/* Takes the image of each point that is nearest to the point before it. */
static void join_points(const Box *box, int count, double (*points)[3]) {
    for (int n = 1; n < count; n++) {
        double shift[3];
        for (int axis = 0; axis < 3; axis++)
            shift[axis] = points[n][axis] - points[n - 1][axis];
        box_to_fractions(box, shift, shift);
        for (int axis = 0; axis < 3; axis++)
            shift[axis] = round(shift[axis]);
        box_to_cartesian(box, shift, shift);
        for (int axis = 0; axis < 3; axis++)
            points[n][axis] -= shift[axis];
    }
}

/* The room between the points and their next image along one box vector. */
static double gap_along(const Box *box, int axis, int count, double (*points)[3]) {
    double vectors[3][3], length = box_length(box, axis), low = INFINITY, high = -INFINITY;
    box_vectors(box, vectors);
    for (int n = 0; n < count; n++) {
        const double *along = vectors[axis], *point = points[n];
        double reach = (point[0] * along[0] + point[1] * along[1] + point[2] * along[2]) / length;
        low = fmin(low, reach), high = fmax(high, reach);
    }
    return length - (high - low);
}

void restraints_choose_anchors(const Box *box, double cutoff, int count, double (*points)[3],
                               double (*anchors)[3]) {
    double centre[3];
    memcpy(anchors, points, count * sizeof *points);
    join_points(box, count, anchors);
    if (find_centre(count, anchors, centre) < find_centre(count, points, centre))
        memcpy(points, anchors, count * sizeof *points);
    find_centre(count, points, centre);

    bool is_shared[3];
    for (int axis = 0; axis < 3; axis++)
        is_shared[axis] = gap_along(box, axis, count, points) > 0.5 * cutoff;
    for (int n = 0; n < count; n++) {
        double offset[3];
        for (int axis = 0; axis < 3; axis++)
            offset[axis] = points[n][axis] - centre[axis];
        box_to_fractions(box, offset, offset);
        for (int axis = 0; axis < 3; axis++)
            offset[axis] *= is_shared[axis];
        box_to_cartesian(box, offset, offset);
        for (int axis = 0; axis < 3; axis++)
            anchors[n][axis] = points[n][axis] - offset[axis];
    }
}

void restraints_settle(Restraints *restraints) {
    qsort(restraints->rows, restraints->count, sizeof(Restraint), compare);
    restraints->axes = 0;
    for (int n = 0; n < restraints->count; n++)
        for (int axis = 0; axis < 3; axis++)
            restraints->axes |= (unsigned)(restraints->rows[n].k[axis] != 0) << axis;
}

/* The image of a point that is nearest to its atom goes wherever the atom's copy goes, and takes its anchor
 * along. */
static Position tiled_anchor(const Restraint *row, const Box *box, const Atom *atom, const int copies[3],
                             int copy) {
    Position anchor = row->anchor;
    Atom stand_in = *atom;
    double offset[3];
    box_to_fractions(box, row->offset, offset);
    for (int axis = 0; axis < 3; axis++) {
        int64_t units = llround(offset[axis] * EDGE_UNITS);
        int32_t to_point = (int32_t)(anchor.at[axis] + (uint32_t)units - high_part(atom->position[axis]));
        stand_in.position[axis] += (to_point - units) * (LOW_MASK + 1);
    }
    Listing cell = {.count = 1, .atoms = &stand_in};
    stand_in = tiling_atom(&(Tiling){&cell, {copies[0], copies[1], copies[2]}}, copy);
    for (int axis = 0; axis < 3; axis++)
        anchor.at[axis] = high_part(stand_in.position[axis]);
    return anchor;
}

void restraints_tile(Restraints *restraints, const Box *box, const Atom *atoms, int atom_count,
                     const int copies[3]) {
    if (!restraints->count || tiling_is_trivial(copies))
        return;
    int total = copies[0] * copies[1] * copies[2];
    Restraint *tiled = allocate((size_t)restraints->count * total, sizeof *tiled), *next = tiled;
    for (int copy = 0; copy < total; copy++) {
        for (int n = 0; n < restraints->count; n++, next++) {
            *next = restraints->rows[n];
            next->anchor = tiled_anchor(next, box, &atoms[next->anchor.tag], copies, copy);
            next->anchor.tag += copy * atom_count;
        }
    }
    free(restraints->rows);
    restraints->rows = tiled;
    restraints->count *= total;
}

uint64_t restraints_hash(const Restraints *restraints, int first, int end) {
    uint64_t sum = 0;
    for (int n = 0; n < restraints->count; n++)
        if (restraints->rows[n].anchor.tag >= first && restraints->rows[n].anchor.tag < end)
            sum += hash_of(&restraints->rows[n]);
    return sum;
}
