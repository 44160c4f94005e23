#include "forces/pme/grid.h"

enum { AT_BRICKS, AT_PLANES }; /* the ends of the halo */
enum { BY_PLANES, BY_SLICES }; /* and of the transpose */

static bool is_split(const Grid *grid) {
    return grid->comm->size > 1;
}

static size_t row_waves(const Grid *grid) {
    return grid->points[0] / 2 + 1;
}

Range grid_share(const Grid *grid, int axis, int rank) {
    int64_t count = grid->points[axis], first = count * rank / grid->comm->size;
    return (Range){(int)first, (int)(count * (rank + 1) / grid->comm->size - first)};
}

static void plan_transpose(Grid *grid) {
    size_t row = row_waves(grid) * sizeof(Complex) / sizeof(int32_t);
    for (int rank = 0; rank < grid->comm->size; rank++) {
        Range slices = grid_share(grid, 1, rank), planes = grid_share(grid, 2, rank);
        for (size_t z = 0; z < (size_t)grid->planes.count; z++)
            route_add(&grid->transpose.ends[BY_PLANES], rank, (z * grid->points[1] + slices.first) * row,
                      slices.count * row);
        route_add(&grid->transpose.ends[BY_SLICES], rank, row * planes.first * grid->slices.count,
                  row * planes.count * grid->slices.count);
    }
    route_settle(&grid->transpose);
}

void grid_init(Grid *grid, Device *device, const Transport *transport, const FftOperations *operations,
               const int points[3]) {
    *grid = (Grid){.device = device,
                   .comm = transport->comm,
                   .operations = operations,
                   .fft = operations->create(points),
                   .points = {points[0], points[1], points[2]},
                   .plane_points = points[0] * points[1]};
    grid->planes = grid_share(grid, 2, grid->comm->rank);
    grid->slices = grid_share(grid, 1, grid->comm->rank);
    grid->wave_count = (int)(row_waves(grid) * grid->slices.count * points[2]);
    grid->plane_waves = grid->waves = device_allocate(device, grid->wave_count, sizeof(Complex));
    if (!is_split(grid))
        return;
    grid->plane_waves =
        device_allocate(device, row_waves(grid) * points[1] * grid->planes.count, sizeof(Complex));
    route_init(&grid->halo, device, transport, "grid halo, added", "grid halo, filled");
    route_init(&grid->transpose, device, transport, "transpose", "transpose");
    plan_transpose(grid);
}

void grid_destroy(Grid *grid) {
    if (is_split(grid)) {
        route_destroy(&grid->halo);
        route_destroy(&grid->transpose);
        device_release(grid->device, grid->plane_waves);
    }
    device_release(grid->device, grid->stored_counts.data);
    device_release(grid->device, grid->stored_values.data);
    device_release(grid->device, grid->waves);
    grid->operations->destroy(grid->fft);
}

/* Adds to one end of the halo the points that a brick has in common with a share of the planes. */
static void add_overlap(Grid *grid, int end, int rank, const Brick *brick, Range planes) {
    Range x = brick->along[0], y = brick->along[1], z = brick->along[2];
    int before_wrap = lesser(x.count, grid->points[0] - x.first);
    for (int k = 0; k < z.count; k++) {
        int owned = (z.first + k) % grid->points[2] - planes.first;
        if (rank == grid->comm->rank && owned == k - grid->planes_in_brick)
            continue;
        for (int j = 0; j < y.count && owned >= 0 && owned < planes.count; j++) {
            size_t row =
                (end == AT_BRICKS ? (size_t)k * grid->brick_stride : (size_t)owned * grid->plane_points) +
                (size_t)((y.first + j) % grid->points[1]) * grid->points[0];
            route_add(&grid->halo.ends[end], rank, row + x.first, before_wrap);
            route_add(&grid->halo.ends[end], rank, row, x.count - before_wrap);
        }
    }
}

/* The brick may wrap, and so meet the planes in two places. They are laid over the longer stretch. */
static int place_planes(const Grid *grid) {
    Range brick = grid->brick.along[2], planes = grid->planes;
    int above = wrap_index(planes.first - brick.first, grid->points[2]), below = above - grid->points[2];
    int common_above = lesser(brick.count - above, planes.count),
        common_below = lesser(brick.count, below + planes.count);
    return common_below > greater(common_above, 0) ? below : lesser(above, brick.count);
}

/* The fewest rows by which planes can follow each other, if each uses only these. A range that wraps is in
 * two pieces, and the upper one must fit between the lower ones of two later planes. */
static int interlocking_rows(Range used, int rows) {
    int lower = used.first + used.count - rows, upper = rows - used.first, stride = used.count;
    while (lower > 0 && stride < rows &&
           (used.first % stride < lower || used.first % stride + upper > stride))
        stride++;
    return stride;
}

/* The brick and the planes either overlap, or follow each other, whichever takes less memory. */
static void lay_out_memory(Grid *grid) {
    int shift = place_planes(grid), thickness = grid->brick.along[2].count;
    size_t plane = grid->plane_points, planes = grid->planes.count * plane;
    size_t brick_start = greater(-shift, 0) * plane, planes_start = greater(shift, 0) * plane;
    size_t stored = brick_start + greater(thickness, shift + grid->planes.count) * plane;
    size_t stride = (size_t)interlocking_rows(grid->brick.along[1], grid->points[1]) * grid->points[0];
    size_t narrow_brick =
        ((thickness - 1) * stride + plane + 63) / 64 * 64; /* which keeps the planes aligned */
    bool interlocks = narrow_brick + planes < stored;
    if (interlocks) {
        brick_start = 0;
        planes_start = narrow_brick;
        stored = narrow_brick + planes;
    }
    grid->brick_stride = (int)(interlocks ? stride : plane);
    grid->planes_in_brick = interlocks ? thickness : shift;
    grid->stored_bytes = stored * sizeof(int32_t);
    int32_t *counts = device_reserve(grid->device, &grid->stored_counts, grid->stored_bytes);
    float *values = device_reserve(grid->device, &grid->stored_values, grid->stored_bytes);
    grid->brick_counts = counts + brick_start;
    grid->brick_values = values + brick_start;
    grid->counts = counts + planes_start;
    grid->values = values + planes_start;
    grid->device->backend->fill(values, 0, grid->stored_bytes);
    grid_clear(grid);
}

void grid_plan(Grid *grid, const Brick *bricks) {
    grid->brick = bricks[grid->comm->rank];
    lay_out_memory(grid);
    if (!is_split(grid))
        return;
    route_clear(&grid->halo);
    for (int rank = 0; rank < grid->comm->size; rank++) {
        add_overlap(grid, AT_BRICKS, rank, &grid->brick, grid_share(grid, 2, rank));
        add_overlap(grid, AT_PLANES, rank, &bricks[rank], grid->planes);
    }
    route_settle(&grid->halo);
}

void grid_clear(Grid *grid) {
    grid->device->backend->fill(grid->stored_counts.data, 0, grid->stored_bytes);
}

void grid_add_bricks(Grid *grid) {
    if (is_split(grid))
        route_carry(&grid->halo, AT_BRICKS, grid->brick_counts, grid->counts, true);
}

void grid_fill_bricks(Grid *grid) {
    if (is_split(grid))
        route_carry(&grid->halo, AT_PLANES, grid->values, grid->brick_values, false);
}

static void counts_to_slices(Grid *grid) {
    uint64_t *overflow = (uint64_t *)&grid->device->state.control->status.fault[FAULT_PME];
    grid->operations->planes_forward(grid->fft, grid->planes.count, grid->counts, grid->plane_waves,
                                     overflow);
    if (is_split(grid))
        route_carry(&grid->transpose, BY_PLANES, grid->plane_waves, grid->waves, false);
}

static void slices_to_values(Grid *grid) {
    if (is_split(grid))
        route_carry(&grid->transpose, BY_SLICES, grid->waves, grid->plane_waves, false);
    grid->operations->planes_backward(grid->fft, grid->planes.count, grid->plane_waves, grid->values);
}

void grid_forward(Grid *grid) {
    counts_to_slices(grid);
    grid->operations->slices_forward(grid->fft, grid->slices.count, grid->waves);
}

void grid_backward(Grid *grid) {
    grid->operations->slices_backward(grid->fft, grid->slices.count, grid->waves);
    slices_to_values(grid);
}

void grid_convolve(Grid *grid, const float *influence) {
    counts_to_slices(grid);
    grid->operations->slices_convolve(grid->fft, grid->slices.count, grid->waves, influence);
    slices_to_values(grid);
}
