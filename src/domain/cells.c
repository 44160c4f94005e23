#include "domain/cells.h"

static void count_cells(const Tuning *tuning, const Box *box, int64_t atoms, CellGrid *grid) {
    double density = (double)atoms / box_volume(box);
    double cube_atoms = grid->group_size ? (double)grid->group_size : tuning->cube_atoms;
    double cube = box->is_flat ? sqrt(cube_atoms / density) : cbrt(cube_atoms / density);
    double across = fmin(1.001 * tuning->column_width * grid->radius, cube);
    double along = fmin(tuning->cell_atoms / (density * across * (box->is_flat ? 1 : across)), grid->radius);
    double most = fmin(8.0 * (double)atoms + 4096, 0x1p30);
    double slice_beats_cube = pow(grid->radius, 3) * pow((double)atoms, 2.0 / 3) / 3;
    for (;;) { /* in a box that is mostly empty, cells grow until there are not too many */
        double width[3] = {along, across, box->is_flat ? INFINITY : across}, total = 1;
        for (int axis = 0; axis < 3; axis++) {
            grid->count[axis] = (int)fmax(1, fmin(floor(box_width(box, axis) / width[axis]), 1 << 20));
            total *= grid->count[axis];
        }
        if (total <= most)
            return;
        /* Once a cell would hold a whole droplet, thin slices still divide it. */
        along = pow(across, 3) > slice_beats_cube && total > grid->count[0] ? grid->radius : 1.25 * along;
        across *= 1.25;
    }
}

/* A face that nearly meets the edge of a layer of cells leaves a few atoms alone in that layer. The searches
 * take atoms that follow each other to be close together, and these would be far apart. So the layers are
 * laid evenly about the block's middle, in the way that keeps both faces at least a quarter of a layer from
 * an edge. */
static uint32_t origin_of_layers(const Block *block, int axis, int layers) {
    if (block->last[axis] == UINT32_MAX)
        return 0;
    double layer = (double)EDGE_UNITS / layers, half = 0.5 * block->last[axis];
    bool edge_in_middle = fabs(remainder(half, layer)) > 0.25 * layer;
    return block->low[axis] + (uint32_t)(half + (edge_in_middle ? 0 : 0.5 * layer));
}

static Range kept_layers(const CellGrid *grid, const Box *box, Block block, Reach reach, int axis) {
    block.low[axis] -= grid->origin[axis];
    return block_layers(&block, axis, box_units(box, axis, reach.group),
                        box_units(box, axis, 1.001 * reach.halo + reach.group), grid->count[axis]);
}

void cells_plan(Cells *cells, const Box *box, int64_t atoms, int ranks, const Block *block, Reach reach) {
    Device *device = cells->device;
    CellGrid *grid = &cells->grid;
    grid->radius = (float)reach.list;
    const Tuning *tuning = &device->backend->tuning;
    if (tuning->group_size)
        grid->group_size = tuning->group_size((double)atoms / ranks, mean_neighbours(box, atoms, reach.list));
    count_cells(tuning, box, atoms, grid);
    for (int axis = 1; axis < 3; axis++)
        grid->origin[axis] = origin_of_layers(block, axis, grid->count[axis]);
    grid->kept_y = kept_layers(grid, box, *block, reach, 1);
    grid->kept_z = kept_layers(grid, box, *block, reach, 2);
    grid->total = grid->count[0] * grid->kept_y.count * grid->kept_z.count;
    size_t bytes = ((size_t)grid->total + 1) * sizeof(int);
    for (Zone zone = ZONE_HOME; zone < ZONE_COUNT; zone++)
        grid->start[zone] = device_reserve(device, &cells->start[zone], bytes);
    device_reserve(device, &cells->scan_scratch, device->backend->scan_scratch_bytes(grid->total + 1));
}

/* Between the kernels of a graph, one more kernel costs less than the back end's own fill. */
void cells_clear(Cells *cells, Zone zone) {
    FillArguments zeros = {.words = cells->grid.start[zone]};
    LAUNCH(cells->device, fill_words_always, &zeros, cells->grid.total + 1);
}

void cells_scan(Cells *cells, Zone zone) {
    cells->device->backend->scan(cells->grid.start[zone], cells->grid.total + 1, cells->scan_scratch.data);
}
