#include "domain/grid.h"

#include <stdlib.h>

#include "base/memory.h"

/* An FFT library's bits can depend on alignment, so planes and slices that are transformed singly all get the
 * same. */
static int aligned_stride(const Grid *grid, int count, size_t size) {
    int grain = grid->one_by_one ? 256 / (int)size : 1;
    return (count + grain - 1) / grain * grain;
}

static int half_x(const Grid *grid) {
    return grid->points[0] / 2 + 1;
}

Range grid_share(int count, int rank) {
    int first = (int)((int64_t)count * rank / comm_size());
    return (Range){first, (int)((int64_t)count * (rank + 1) / comm_size()) - first};
}

static void *plan(const Grid *grid, FftShape shape, int batch) {
    const int *n = grid->points;
    FftLayout layout = {shape, {n[0], n[1], n[2]}, batch, grid->plane_stride, grid->wave_stride};
    return grid->device->backend->fft_create(&layout);
}

void grid_init(Grid *grid, Device *device, Transport transport, const int points[3], bool reproducible) {
    *grid = (Grid){.device = device,
                   .points = {points[0], points[1], points[2]},
                   .direct = comm_size() == 1 && !reproducible,
                   .one_by_one = reproducible,
                   .planes = grid_share(points[2], comm_rank()),
                   .slices = grid_share(points[1], comm_rank()),
                   .windows = allocate(comm_size(), sizeof(Range)),
                   .halo = channel_create(device, transport, TAG_GRID),
                   .swap = channel_create(device, transport, TAG_TRANSPOSE)};
    grid->plane_stride = aligned_stride(grid, points[0] * points[1], sizeof(float));
    grid->wave_stride = aligned_stride(grid, half_x(grid) * points[1], sizeof(Complex));
    grid->slice_stride = aligned_stride(grid, half_x(grid) * points[2], sizeof(Complex));
    grid->wave_count = grid->slices.count * grid->slice_stride;
    size_t planes = grid->planes.count;
    grid->values = device_allocate(device, planes * grid->plane_stride, sizeof(float));
    grid->waves = device_allocate(device, grid->wave_count, sizeof(Complex));
    if (grid->direct) {
        grid->plane_plan = plan(grid, FFT_VOLUME, 1);
        return;
    }
    grid->counts = device_allocate(device, planes * grid->plane_stride, sizeof(int32_t));
    grid->plane_waves = device_allocate(device, planes * grid->wave_stride, sizeof(Complex));
    grid->by_slices = device_allocate(device, planes * grid->wave_stride, sizeof(Complex));
    grid->by_planes = device_allocate(device, grid->wave_count, sizeof(Complex));
    if (grid->planes.count)
        grid->plane_plan = plan(grid, FFT_PLANES, reproducible ? 1 : grid->planes.count);
    if (grid->slices.count)
        grid->line_plan = plan(grid, FFT_LINES, half_x(grid) * (reproducible ? 1 : grid->slices.count));
}

void grid_destroy(Grid *grid) {
    channel_destroy(grid->halo);
    channel_destroy(grid->swap);
    const void *arrays[] = {grid->counts,    grid->values, grid->plane_waves, grid->by_slices,
                            grid->by_planes, grid->waves,  grid->inbox.data};
    for (size_t n = 0; n < sizeof arrays / sizeof *arrays; n++)
        device_release(grid->device, arrays[n]);
    if (grid->plane_plan)
        grid->device->backend->fft_destroy(grid->plane_plan);
    if (grid->line_plan)
        grid->device->backend->fft_destroy(grid->line_plan);
    free(grid->windows);
}

/* Points that one rank holds in its window and another owns: where they are in each, and how many. */
typedef struct {
    size_t in_window, in_owned;
    int count;
} Overlap;

/* A window that wraps can meet a share twice: on lap 0 and on lap 1. */
static Overlap overlap(const Grid *grid, int holder, int owner, int lap) {
    Range window = grid->windows[holder], owned = grid_share(grid->points[2], owner);
    owned.first += lap * grid->points[2];
    int first = greater(window.first, owned.first);
    int end = lesser(window.first + window.count, owned.first + owned.count);
    if (end <= first)
        return (Overlap){0, 0, 0};
    size_t stride = grid->plane_stride;
    return (Overlap){(first - window.first) * stride, (first - owned.first) * stride,
                     (end - first) * grid->plane_stride};
}

static void add_to_owners(Grid *grid, int32_t *window) {
    Device *device = grid->device;
    int me = comm_rank(), meetings = 2 * comm_size();
    size_t arriving = 0;
    for (int n = 0; n < meetings; n++)
        arriving += n / 2 == me ? 0 : overlap(grid, n / 2, me, n % 2).count;
    int32_t *next = device_reserve(device, &grid->inbox, arriving, sizeof *next);
    for (int n = 0; n < meetings; n++) {
        Overlap out = overlap(grid, me, n / 2, n % 2), in = overlap(grid, n / 2, me, n % 2);
        if (n / 2 == me)
            continue;
        channel_send(grid->halo, n / 2, window + out.in_window, out.count * sizeof *window);
        channel_receive(grid->halo, n / 2, next, in.count * sizeof *next);
        next += in.count;
    }
    channel_start(grid->halo);
    channel_finish(grid->halo, "grid halo, added", device->clock.phase, device->clock.phase);

    next = grid->inbox.data;
    for (int n = 0; n < meetings; n++) {
        Overlap in = overlap(grid, n / 2, me, n % 2);
        LAUNCH(device, add_grid, in.count, n / 2 == me ? window + in.in_window : next,
               grid->counts + in.in_owned);
        next += n / 2 == me ? 0 : in.count;
    }
    device->backend->fill(window, 0, (size_t)grid->windows[me].count * grid->plane_stride * sizeof *window);
}

void grid_add_windows(Grid *grid, int32_t *window) {
    if (!grid->direct)
        add_to_owners(grid, window);
    LAUNCH(grid->device, grid_to_real, grid->planes.count * grid->plane_stride,
           grid->direct ? window : grid->counts, grid->values);
}

void grid_fill_window(Grid *grid, float *window) {
    if (grid->direct)
        return;
    for (int n = 0; n < 2 * comm_size(); n++) {
        Overlap out = overlap(grid, n / 2, comm_rank(), n % 2), in = overlap(grid, comm_rank(), n / 2, n % 2);
        channel_send(grid->halo, n / 2, grid->values + out.in_owned, out.count * sizeof *window);
        channel_receive(grid->halo, n / 2, window + in.in_window, in.count * sizeof *window);
    }
    channel_start(grid->halo);
    channel_finish(grid->halo, "grid halo, filled", grid->device->clock.phase, grid->device->clock.phase);
}

static void transform_planes(Grid *grid, bool forward) {
    size_t calls = grid->one_by_one ? grid->planes.count : grid->planes.count > 0;
    for (size_t n = 0; n < calls; n++)
        grid->device->backend->fft_run(grid->plane_plan, forward, grid->values + n * grid->plane_stride,
                                       grid->direct ? grid->waves
                                                    : grid->plane_waves + n * grid->wave_stride);
}

static void transform_lines(Grid *grid, bool forward) {
    size_t calls = grid->one_by_one ? grid->slices.count : grid->slices.count > 0;
    for (size_t n = 0; n < calls; n++)
        grid->device->backend->fft_run(grid->line_plan, forward, NULL, grid->waves + n * grid->slice_stride);
}

/* A copy between a message, which is dense and ordered [y][z][x], and waves with the given strides for y, z
 * and x. */
static void reorder(const Grid *grid, Complex *message, Complex *waves, int ys, int zs,
                    const size_t strides[3], bool to_message) {
    size_t dense[3] = {(size_t)zs * half_x(grid), half_x(grid), 1};
    Reorder copy = {.count = {ys, zs, half_x(grid)}, .to = to_message ? message : waves};
    copy.from = to_message ? waves : message;
    memcpy(copy.to_stride, to_message ? dense : strides, sizeof dense);
    memcpy(copy.from_stride, to_message ? strides : dense, sizeof dense);
    if (ys && zs)
        grid->device->backend->reorder(&copy);
}

static void reorder_planes(const Grid *grid, bool to_message) {
    size_t strides[3] = {half_x(grid), grid->wave_stride, 1};
    reorder(grid, grid->by_slices, grid->plane_waves, grid->points[1], grid->planes.count, strides,
            to_message);
}

static void reorder_slices(const Grid *grid, bool to_message) {
    size_t strides[3] = {grid->slice_stride, 1, grid->points[2]};
    for (int rank = 0; rank < comm_size(); rank++) {
        Range planes = grid_share(grid->points[2], rank);
        reorder(grid, grid->by_planes + (size_t)planes.first * grid->slices.count * half_x(grid),
                grid->waves + planes.first, grid->slices.count, planes.count, strides, to_message);
    }
}

static void swap(Grid *grid, bool forward) {
    size_t per_slice = (size_t)grid->planes.count * half_x(grid),
           per_plane = (size_t)grid->slices.count * half_x(grid);
    for (int rank = 0; rank < comm_size(); rank++) {
        Range slices = grid_share(grid->points[1], rank), planes = grid_share(grid->points[2], rank);
        Complex *part[2] = {grid->by_planes + planes.first * per_plane,
                            grid->by_slices + slices.first * per_slice};
        size_t count[2] = {planes.count * per_plane, slices.count * per_slice};
        channel_send(grid->swap, rank, part[forward], count[forward] * sizeof(Complex));
        channel_receive(grid->swap, rank, part[!forward], count[!forward] * sizeof(Complex));
    }
    channel_start(grid->swap);
    channel_finish(grid->swap, "transpose", grid->device->clock.phase, grid->device->clock.phase);
}

void grid_forward(Grid *grid) {
    transform_planes(grid, true);
    if (grid->direct)
        return;
    reorder_planes(grid, true);
    swap(grid, true);
    reorder_slices(grid, false);
    transform_lines(grid, true);
}

void grid_backward(Grid *grid) {
    if (!grid->direct) {
        transform_lines(grid, false);
        reorder_slices(grid, true);
        swap(grid, false);
        reorder_planes(grid, false);
    }
    transform_planes(grid, false);
}
