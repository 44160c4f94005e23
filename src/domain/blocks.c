#include "domain/blocks.h"

#include <stdlib.h>

#include "base/memory.h"

/* Three faces, three quarter cylinders and an eighth of a ball; none reaches farther than the box allows.
 * In a tilted box nothing is rounded. */
double halo_volume(const Box *box, double width, const int count[3]) {
    double edge[3], beyond[3], volume = 0;
    for (int axis = 0; axis < 3; axis++) {
        edge[axis] = box_width(box, axis) / count[axis];
        beyond[axis] = fmin(width, box_width(box, axis) - edge[axis]);
    }
    if (box_is_tilted(box)) {
        double grown = (1 + beyond[0] / edge[0]) * (1 + beyond[1] / edge[1]) * (1 + beyond[2] / edge[2]);
        return (grown - 1) * box_volume(box) / count[0] / count[1] / count[2];
    }
    for (int a = 0; a < 3; a++) {
        int b = (a + 1) % 3, c = (a + 2) % 3;
        volume += beyond[a] * edge[b] * edge[c] + PI / 4 * edge[a] * beyond[b] * beyond[c];
    }
    return box->is_flat ? volume / edge[2] : volume + PI / 6 * beyond[0] * beyond[1] * beyond[2];
}

void blocks_choose(const Box *box, double width, int ranks, int count[3]) {
    int best[3] = {1, 1, 1};
    best[box_dimensions(box) - 1] = ranks;
    double least = 0.75 * halo_volume(box, width, best);
    for (int a = 1; a <= ranks; a++) {
        for (int b = 1; ranks % a == 0 && b <= ranks / a; b++) {
            int trial[3] = {a, b, ranks / a / b};
            double volume = box->is_flat && trial[2] > 1 ? INFINITY : halo_volume(box, width, trial);
            if (a * b * trial[2] == ranks && volume < least * (1 - 1e-9)) { /* in a tie, x is cut least */
                least = volume;
                memcpy(best, trial, sizeof best);
            }
        }
    }
    memcpy(count, best, sizeof best);
}

void blocks_nearest_cube(int ranks, int dimensions, int count[3]) {
    int least = INT32_MAX;
    for (int a = 1; a <= ranks; a++) {
        for (int b = 1; ranks % a == 0 && b <= ranks / a; b++) {
            int trial[3] = {a, b, ranks / a / b}, sum = a + b + trial[2];
            if (a * b * trial[2] == ranks && sum < least && (dimensions == 3 || trial[2] == 1)) {
                least = sum;
                memcpy(count, trial, sizeof trial);
            }
        }
    }
}

size_t face_count(const BlockGrid *grid, int axis) {
    return (size_t)sets_of_faces(grid, axis) * (grid->count[axis] + 1);
}

void blocks_init(BlockGrid *grid, const int count[3]) {
    memcpy(grid->count, count, sizeof grid->count);
    for (int axis = 0; axis < 3; axis++) {
        grid->faces[axis] = allocate(face_count(grid, axis), sizeof(int64_t));
        for (size_t n = 0; n < face_count(grid, axis); n++)
            grid->faces[axis][n] = EDGE_UNITS * (int64_t)(n % (count[axis] + 1)) / count[axis];
    }
}

void blocks_destroy(BlockGrid *grid) {
    for (int axis = 0; axis < 3; axis++)
        free(grid->faces[axis]);
}

Block block_of(const BlockGrid *grid, int rank) {
    Block block;
    for (int axis = 0; axis < 3; axis++) {
        int place = rank % grid->count[axis];
        rank /= grid->count[axis];
        const int64_t *faces = grid->faces[axis] + (size_t)rank * (grid->count[axis] + 1) + place;
        block.low[axis] = (uint32_t)faces[0];
        block.last[axis] = (uint32_t)(faces[1] - faces[0] - 1);
    }
    return block;
}

HaloShape halo_shape(const Box *box, double width) {
    HaloShape shape = {.is_rounded = !box_is_tilted(box)};
    for (int axis = 0; axis < 3; axis++) /* the margin covers the rounding in imports() */
        shape.per_width[axis] = (float)(1 / (width / box_width(box, axis) * (1 + 1e-6) * EDGE_UNITS + 4));
    return shape;
}

static bool spans(const Block *block, int axis, uint32_t coordinate) {
    return coordinate - block->low[axis] <= block->last[axis];
}

/* Along each axis, the other block's nearest point is its lowest, unless it spans the importer's. */
bool block_imports_from(const BlockGrid *grid, const HaloShape *shape, int importer, int other) {
    Block block = block_of(grid, importer), source = block_of(grid, other);
    Position nearest = {{0, 0, 0}, 0};
    for (int axis = 0; axis < 3; axis++)
        nearest.at[axis] = spans(&source, axis, block.low[axis]) ? block.low[axis] : source.low[axis];
    return imports(&block, shape, nearest);
}

bool blocks_touch(const BlockGrid *grid, int a, int b) {
    Block one = block_of(grid, a), other = block_of(grid, b);
    for (int axis = 0; axis < 3; axis++)
        if (!spans(&one, axis, other.low[axis]) && !spans(&one, axis, other.low[axis] - 1) &&
            !spans(&other, axis, one.low[axis] - 1))
            return false;
    return a != b;
}

Range block_layers(const Block *block, int axis, int64_t below, int64_t above, int layers) {
    int64_t low = block->low[axis] - below, high = (int64_t)block->low[axis] + block->last[axis] + above;
    if (high - low >= EDGE_UNITS)
        return (Range){0, layers};
    int64_t first = low * layers >> 32, last = high * layers >> 32;
    if (last - first + 1 >= layers)
        return (Range){0, layers};
    return (Range){(int32_t)((first % layers + layers) % layers), (int32_t)(last - first + 1)};
}
