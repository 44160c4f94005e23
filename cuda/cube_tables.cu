/* Pair tables and EAM over the list of cubes.cuh: each atom adds up its own density and its own force. The
 * part of a table that pairs use is a few kilobytes, and stays in the first-level cache. */
#include "cube_rows.cuh"

#include "forces/tables/tabulated_kernels.h"

namespace gpu {
namespace {

template <bool ALLOY>
__global__ void __launch_bounds__(BLOCK, 8)
    densities_kernel(const __grid_constant__ TableView tables, const __grid_constant__ CubePass pass) {
    Cube cube(tables.view, pass);
    if (cube.has_nothing_to_do())
        return;
    int64_t total = 0;
    cube.each_row([&](const auto &row, const int * /* candidates */) {
        uint32_t element = ALLOY ? element_of(&tables, cube.own.tag) : 0;
        row.each(
            [&](Neighbour other) {
                uint32_t from = ALLOY ? element_of(&tables, other.tag) : 0;
                total += llrintf(eam_density(&tables.eam, ALLOY, from, element, vec_dot(other.d, other.d)) *
                                 FIXED_PER_DENSITY);
            },
            [] {});
    });
    if (total)
        atomic_add(&tables.embedding.density[cube.i], total);
}

template <TablePass PASS, bool MIXTURE> struct TabulatedPairs {
    static constexpr bool WATCHES_DISTANCE = false, HAS_CHARGES = false;
    static constexpr float weak_r2 = 0.0f;
    const TableView &tables;

    DEVICE float force_over_r(int a, int b, float r2) const {
        return tabulated_pair(&tables, PASS, MIXTURE, a, b, r2).force_over_r;
    }

    DEVICE PairEnergy energy(int a, int b, float r2) const {
        return tabulated_energy(&tables, PASS, MIXTURE, a, b, r2);
    }

    DEVICE FixedForce strong_force(int i, int j, float over_r, Vec d) const {
        return is_in_table(&tables.view, i, j, over_r) ? strong_pair_force(&tables.view, i, j, over_r, d)
                                                       : FixedForce{0, 0, 0};
    }
};

template <TablePass PASS, bool MIXTURE, bool MEASURES>
__global__ void __launch_bounds__(BLOCK, MEASURES ? 4 : 6)
    table_forces_kernel(const __grid_constant__ TableView tables, const __grid_constant__ CubePass pass) {
    Cube cube(tables.view, pass);
    if (cube.has_nothing_to_do())
        return;
    FixedForce total =
        add_up_forces<MEASURES>(tables.view, pass, cube, TabulatedPairs<PASS, MIXTURE>{tables});
    if (total.x | total.y | total.z)
        add_force(&tables.view.atoms, cube.i, total);
}

template <bool MIXTURE, bool MEASURES> auto kernel_for(TablePass pass) {
    return pass == PASS_DENSITIES ? densities_kernel<MIXTURE>
           : pass == PASS_TABLE   ? table_forces_kernel<PASS_TABLE, MIXTURE, MEASURES>
                                  : table_forces_kernel<PASS_EAM_FORCES, MIXTURE, MEASURES>;
}

template <bool MIXTURE> auto kernel_for(const TableView &tables) {
    return tables.state.measures ? kernel_for<MIXTURE, true>(tables.pass)
                                 : kernel_for<MIXTURE, false>(tables.pass);
}

} // namespace

void CubeList::add_tabulated(const TableView &tables, Zone zone) const {
    const Position *positions = positions_for(&tables, tables.pass);
    CubePass pass = {arrays, grains, positions, zone};
    run(is_mixture(&tables) ? kernel_for<true>(tables) : kernel_for<false>(tables), shape_for(zone), tables,
        pass);
}

} // namespace gpu
