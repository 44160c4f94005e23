/* Who owns what. These are pure functions of home positions, so every rank reaches the same answer without
 * a message.
 *
 * An atom belongs to the block that holds its home position. A pair or a bonded term belongs to the block
 * that holds its corner: the lowest home coordinate of its atoms along each axis. So all atoms of a term lie
 * above the corner, and a block imports atoms only from beyond its upper faces, edges and corner. This is
 * the eighth-shell method. In two dimensions:
 *
 *       y   . . . . . . . .          The pair of a and b has its corner at +, inside the block. The block
 *       ^   .   halo   a     .       computes it, although it owns neither atom.
 *       |   +------------+    .
 *       |   |          + | b  .
 *       |   |   block    |    .
 *       |   +------------+. . .
 *       +--> x                                                                                          */
#ifndef SLABMD_DOMAIN_OWNERSHIP_H
#define SLABMD_DOMAIN_OWNERSHIP_H

#include "physics/position.h"

/* Holds the coordinates from `low` to `low + last`, both included. */
typedef struct {
    uint32_t low[3], last[3];
} Block;

/* A bit for each axis along which the position lies outside the block. */
INLINE int outside_axes(const Block *block, Position home) {
    int axes = 0;
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        axes |= (home.at[axis] - block->low[axis] > block->last[axis]) << axis;
    return axes;
}

INLINE bool owns_pair(const Block *block, Position home_a, Position home_b) {
    Position corner = home_a;
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        corner.at[axis] = is_below(home_a.at[axis], home_b.at[axis]) ? home_a.at[axis] : home_b.at[axis];
    return !outside_axes(block, corner);
}

/* A term's corner starts at its first atom, and each other atom may lower it. */
INLINE Position lower_corner(Position corner, Position first, Position other) {
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        if ((int32_t)(other.at[axis] - first.at[axis]) < (int32_t)(corner.at[axis] - first.at[axis]))
            corner.at[axis] = other.at[axis];
    return corner;
}

/* The inverse of the halo's width along each axis, in position units. */
typedef struct {
    float per_width[3];
    bool is_rounded; /* at the edges and the corner, which is safe only between faces at right angles */
} HaloShape;

/* Whether the block needs a copy of an atom: one that it does not own, within the halo's width of it. */
INLINE bool imports(const Block *block, const HaloShape *shape, Position home) {
    float distance2 = 0.0f;
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        uint32_t above = home.at[axis] - block->low[axis];
        float beyond = above > block->last[axis] ? (float)(above - block->last[axis]) : 0.0f;
        float gap2 = beyond * shape->per_width[axis] * (beyond * shape->per_width[axis]);
        distance2 = shape->is_rounded ? distance2 + gap2 : gap2 > distance2 ? gap2 : distance2;
    }
    return outside_axes(block, home) && distance2 <= 1.0f;
}

/* The box is cut along z into count[2] layers, each layer along y into count[1] rows, and each row along x
 * into count[0] blocks. Ranks count through them with x running fastest. Each layer has its own set of faces
 * along y, and each row along x, since whole planes could not share out a droplet evenly. */
typedef struct {
    int count[3];
    int64_t *faces[3]; /* [set][count + 1]: rising from 0 to EDGE_UNITS */
} BlockGrid;

ANYWHERE int sets_of_faces(const BlockGrid *grid, int axis) {
    return (axis < 2 ? grid->count[2] : 1) * (axis < 1 ? grid->count[1] : 1);
}

/* The number of the layer (2), the row (1) or the block (0) that holds a position; or of the box (3). */
INLINE int place_among_blocks(const BlockGrid *grid, Position home, int last_axis) {
    int place = 0;
    UNROLL
    for (int axis = 2; axis >= 0; axis--) {
        if (axis < last_axis)
            break;
        const int64_t *faces = grid->faces[axis] + (size_t)place * (grid->count[axis] + 1);
        int low = 0, high = grid->count[axis];
        while (high - low > 1) {
            int middle = (low + high) / 2;
            if (home.at[axis] < faces[middle])
                high = middle;
            else
                low = middle;
        }
        place = place * grid->count[axis] + low;
    }
    return place;
}

INLINE int owner_of(const BlockGrid *grid, Position home) {
    return place_among_blocks(grid, home, 0);
}

#endif
