#include "forces/setup/cmap.h"

#include <stdlib.h>

#include "base/memory.h"

/* The slope at node `at` of the periodic cubic spline through `size` values that lie `stride` apart. The
 * slopes obey s[i-1] + 4 s[i] + s[i+1] = 3 (y[i+1] - y[i-1]), whose inverse falls off by sqrt(3) - 2 from
 * node to node. */
static double spline_slope(const double *values, size_t stride, int size, int at) {
    double slope = 0, weight = 3;
    for (int distance = 1; distance <= 30; distance++) {
        weight *= distance == 1 ? 2 - sqrt(3) : sqrt(3) - 2;
        int after = (at + distance) % size, before = ((at - distance) % size + size) % size;
        slope += weight * (values[after * stride] - values[before * stride]);
    }
    return slope;
}

void cmap_nodes(const double *energies, int size, CmapNode *nodes) {
    int count = size * size;
    double *by_psi = allocate(count, sizeof *by_psi);
    for (int n = 0; n < count; n++)
        by_psi[n] = spline_slope(energies + n % size, size, size, n / size);
    for (int n = 0; n < count; n++) {
        int phi = n % size, line = n - phi;
        nodes[n] = (CmapNode){(float)energies[n], (float)spline_slope(energies + line, 1, size, phi),
                              (float)by_psi[n], (float)spline_slope(by_psi + line, 1, size, phi)};
    }
    free(by_psi);
}
