/* Spreads charges onto the grid, and gathers forces from it. */
#include "kernels/mesh.h"

#include "cpu/cpu.h"

static void visit_points(const View *view, const MeshView *mesh, bool spreading) {
    const int *points = mesh->points;
    for (int i = 0; i < view->home; i++) {
        Site site = view->site[i];
        Spline x = spline_at(site.at[0], points[0], mesh->order),
               y = spline_at(site.at[1], points[1], mesh->order),
               z = spline_at(site.at[2], points[2], mesh->order);
        float amount = spreading ? spread_amount(view, mesh, site.tag) : 0.0f;
        Vec slope = vec(0.0f, 0.0f, 0.0f);
        for (int c = 0; c < mesh->order; c++) {
            int plane = window_plane(mesh, z.first, c);
            for (int b = 0; plane >= 0 && b < mesh->order; b++) {
                for (int a = 0; a < mesh->order; a++) {
                    int n = plane + (y.first + b) % points[1] * points[0] + (x.first + a) % points[0];
                    if (spreading) {
                        uint32_t share = (uint32_t)lrintf(amount * z.weight[c] * y.weight[b] * x.weight[a]);
                        mesh->density[n] = (int32_t)((uint32_t)mesh->density[n] + share);
                    } else {
                        slope = vec_step(slope, mesh->potential[n],
                                         vec(x.slope[a] * y.weight[b] * z.weight[c],
                                             x.weight[a] * y.slope[b] * z.weight[c],
                                             x.weight[a] * y.weight[b] * z.slope[c]));
                    }
                }
            }
        }
        if (!spreading)
            add_mesh_force(view, mesh, i, site.tag, slope);
    }
}

static void spread(const View *view, const MeshView *mesh) {
    visit_points(view, mesh, true);
}

static void gather(const View *view, const MeshView *mesh) {
    visit_points(view, mesh, false);
}

void PER_ISA(install_mesh)(Backend *backend) {
    backend->spread = spread;
    backend->gather = gather;
}
