/* Pairs that are too strong for 32 bits are added one at a time. */
#include "cpu/simd/singles.h"

#include "cpu/simd/lanes.h"
#include "forces/tables/tabulated_kernels.h"

void PER_ISA(add_strong_pair)(const ForceView *view, int i, int j, float force_over_r) {
    Vec d = separation(box_of(view), view->atoms.position[i], view->atoms.position[j]);
#if !LANES_FUSE /* the vector loop then rounds the product before it rounds to quanta */
    if (fits_fixed(vec_scale(force_over_r * FIXED_PER_UNIT, d))) {
        d = vec_scale(without_fusion(view, force_over_r, d), d);
        force_over_r = 1.0f;
    }
#endif
    add_opposite_forces(view, i, j, strong_pair_force(view, i, j, force_over_r, d));
}

void PER_ISA(add_strong_tabulated)(const ForceView *view, int i, int j, float force_over_r) {
    if (is_in_table(view, i, j, force_over_r))
        PER_ISA(add_strong_pair)(view, i, j, force_over_r);
}
