/* Spreading onto PME's grid and gathering from it. An atom has a thread for each of its points along x, so
 * that each row of its stencil is one access to memory. */
#include "gpu.cuh"
#include "kernels/mesh.h"

namespace gpu {
namespace {

__host__ __device__ constexpr int lanes_for(int order) {
    return order == 4 ? 4 : 8;
}

/* One thread's slice of an atom's stencil: all y and z, at one x. */
template <int order> struct Slice {
    int i;
    bool active;
    int32_t species;
    float weight_x = 0.0f, slope_x = 0.0f;
    Spline y, z;
    int rows[order]; /* within a plane */

    __device__ Slice(const View &view, const MeshView &mesh) {
        int lane = int(thread_number() % lanes_for(order));
        i = int(thread_number() / lanes_for(order));
        Site site = view.site[min(i, view.home - 1)];
        active = i < view.home && lane < order && !is_idle(&view);
        species = site.tag;
        Spline x = spline_at(site.at[0], mesh.points[0], order);
        y = spline_at(site.at[1], mesh.points[1], order);
        z = spline_at(site.at[2], mesh.points[2], order);
#pragma unroll
        for (int k = 0; k < order; k++) {
            weight_x = k == lane ? x.weight[k] : weight_x;
            slope_x = k == lane ? x.slope[k] : slope_x;
            rows[k] = wrap_index(y.first + k, mesh.points[1]) * mesh.points[0] +
                      wrap_index(x.first + lane, mesh.points[0]);
        }
    }
};

template <int order>
__global__ void __launch_bounds__(BLOCK)
    spread_kernel(const __grid_constant__ View view, const __grid_constant__ MeshView mesh) {
    Slice<order> slice(view, mesh);
    float amount = spread_amount(&view, &mesh, slice.species) * slice.weight_x;
    if (!slice.active || amount == 0.0f)
        return;
#pragma unroll
    for (int n = 0; n < order; n++) {
        int plane = window_plane(&mesh, slice.z.first, n);
#pragma unroll
        for (int m = 0; m < order; m++)
            if (plane >= 0)
                atomicAdd(&mesh.density[plane + slice.rows[m]],
                          __float2int_rn(amount * slice.z.weight[n] * slice.y.weight[m]));
    }
}

template <int order>
__global__ void __launch_bounds__(BLOCK)
    gather_kernel(const __grid_constant__ View view, const __grid_constant__ MeshView mesh) {
    Slice<order> slice(view, mesh);
    Vec slope = vec(0.0f, 0.0f, 0.0f);
    if (slice.active) {
#pragma unroll
        for (int n = 0; n < order; n++) {
            int plane = max(window_plane(&mesh, slice.z.first, n), 0);
            float value = 0.0f, by_y = 0.0f;
#pragma unroll
            for (int m = 0; m < order; m++) {
                float potential = __ldg(&mesh.potential[plane + slice.rows[m]]);
                value = fmaf(slice.y.weight[m], potential, value);
                by_y = fmaf(slice.y.slope[m], potential, by_y);
            }
            slope = vec(fmaf(slice.z.weight[n], value, slope.x), fmaf(slice.z.weight[n], by_y, slope.y),
                        fmaf(slice.z.slope[n], value, slope.z));
        }
        slope = vec(slope.x * slice.slope_x, slope.y * slice.weight_x, slope.z * slice.weight_x);
    }
#pragma unroll
    for (int step = lanes_for(order) / 2; step; step /= 2)
        slope = vec(slope.x + __shfl_down_sync(WHOLE_WARP, slope.x, step),
                    slope.y + __shfl_down_sync(WHOLE_WARP, slope.y, step),
                    slope.z + __shfl_down_sync(WHOLE_WARP, slope.z, step));
    if (slice.active && thread_number() % lanes_for(order) == 0)
        add_mesh_force(&view, &mesh, slice.i, slice.species, slope);
}

} // namespace

void spread(const View *view, const MeshView *mesh) {
    auto kernel = mesh->order == 4   ? spread_kernel<4>
                  : mesh->order == 5 ? spread_kernel<5>
                                     : spread_kernel<6>;
    run(kernel, size_t(view->home) * lanes_for(mesh->order), *view, *mesh);
}

void gather(const View *view, const MeshView *mesh) {
    auto kernel = mesh->order == 4   ? gather_kernel<4>
                  : mesh->order == 5 ? gather_kernel<5>
                                     : gather_kernel<6>;
    run(kernel, size_t(view->home) * lanes_for(mesh->order), *view, *mesh);
}

} // namespace gpu
