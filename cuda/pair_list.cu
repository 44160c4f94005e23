#include "pair_list.cuh"

namespace gpu {
namespace {

/* A warp for each column of each zone. */
__global__ void __launch_bounds__(BLOCK)
    cut_columns_kernel(const __grid_constant__ ForceView view, const __grid_constant__ Groups groups) {
    await_previous_kernel();
    bool is_open = !is_idle(&view.state);
    if (thread_number() == 0 && is_open)
        *groups.counts = {true, {0, 0}, 0, 0};
    else if (thread_number() == 0)
        groups.counts->is_open = false;
    int column = int(thread_number() / WARP), zone = int(blockIdx.y);
    if (column >= groups.columns)
        return;
    /* Whether a rebuild is idle can change while this runs, so all columns are cut regardless. */
    const int *start = view.cells.start[zone] + column * view.cells.count[0];
    int begin = start[0], end = start[view.cells.count[0]], own = end / groups.size - begin / groups.size;
    int first_slot = begin / groups.size + (groups.are_in_order ? column : 0);
    int spare = groups.are_in_order ? first_slot + own
                                    : groups.slots_used(view, Zone(zone)) - groups.columns + column;
    int base = zone == ZONE_HOME ? 0 : home_count(&view.state);
    Range *members = groups.members + (zone == ZONE_HOME ? 0 : groups.slots[ZONE_HOME]);
    for (int n = lane_number(); n <= own; n += WARP) {
        int first = min(begin + n * groups.size, end), slot = n < own ? first_slot + n : spare;
        if (slot < groups.slots[zone])
            members[slot] = {base + first, min(groups.size, end - first)};
    }
}

} // namespace

PairList::PairList(Device *on, Grains in) : device(on), grains(in), groups{} {
    groups.counts = static_cast<BuildCounts *>(device_allocate(device, 1, sizeof(BuildCounts)));
}

PairList::~PairList() {
    device_release(device, members.data);
    device_release(device, groups.counts);
}

BuildCounts PairList::plan_groups(const ForceView &view) {
    constexpr int MOST_ATOMS = 1 << 30; /* a search keeps two flags beside an index */
    if (view.atoms.capacity > MOST_ATOMS)
        fail_machine("a GPU lists at most %d atoms, halo included; use more ranks", MOST_ATOMS);
    groups.size = view.cells.group_size;
    groups.columns = view.cells.total / view.cells.count[0];
    groups.slots[ZONE_HOME] = view.atoms.capacity / groups.size + groups.columns;
    groups.slots[ZONE_HALO] = view.atoms.home ? view.halo_capacity / groups.size + groups.columns : 0;
    groups.members =
        reserve<Range>(device, &members, size_t(groups.slots[ZONE_HOME]) + groups.slots[ZONE_HALO]);
    BuildCounts wanted = {};
    device_copy(device, &wanted, groups.counts, sizeof wanted);
    device->backend->fill(groups.counts, 0, sizeof wanted);
    return wanted;
}

void PairList::cut_columns(const ForceView &view) const {
    Geometry shape = with_threads(size_t(groups.columns) * WARP);
    shape.layers = view.atoms.home ? ZONE_COUNT : 1;
    run(cut_columns_kernel, early(shape), view, groups);
}

} // namespace gpu
