#include "domain/balance.h"

#include <stdlib.h>

#include "domain/balance_kernels.h"

static const double TOLERATED_IMBALANCE = 1.03;

enum {
    BINS_PER_LAYER = 256, /* of the histogram that places the faces */
    STEPS_TO_RETRY = 200, /* where planes could not even out the atoms, and things have become no worse */
};

Balancer balancer_create(int64_t atoms, int ranks, bool is_weighed) {
    double fair_share = (double)atoms / ranks;
    return (Balancer){fair_share, fair_share, 0, is_weighed && ranks > 1};
}

bool balance_is_due(Balancer *balancer, int64_t most_atoms, int64_t step) {
    double most = (double)most_atoms;
    if (balancer->achieved == 0)
        balancer->achieved = most;
    bool is_recent = step - balancer->last_step < STEPS_TO_RETRY;
    if (!balancer->is_due &&
        most <= TOLERATED_IMBALANCE * (is_recent ? balancer->achieved : balancer->fair_share) + 1)
        return false;
    balancer->is_due = false;
    balancer->achieved = 0;
    balancer->last_step = step;
    return true;
}

/* In bins: the place that has `part` of this bin's atoms below it, if they are evenly spread. But beside
 * empty bins, as between the planes of a crystal, the middle of the gap is taken, which atoms will not soon
 * cross. */
static double place_near(const int64_t *counts, int bins, int bin, double part, bool may_round) {
    int low = bin + (part > 0.5), high = low;
    while (low > 0 && !counts[low - 1])
        low--;
    while (high < bins && !counts[high])
        high++;
    return may_round && high > low ? 0.5 * (low + high) : bin + part;
}

/* No block becomes quite empty of space. */
static void place_faces(int64_t *faces, int layers, const int64_t *counts, int bins) {
    int64_t total = 0, below = 0;
    for (int bin = 0; bin < bins; bin++)
        total += counts[bin];
    for (int layer = 1, bin = 0; layer < layers; layer++) {
        int64_t wanted = total / ATOM_WORK * layer / layers * ATOM_WORK;
        while (below + counts[bin] <= wanted)
            below += counts[bin++];
        double part = (double)(wanted - below) / (double)counts[bin];
        double fraction = place_near(counts, bins, bin, part, 2 * counts[bin] * layers <= total) / bins;
        faces[layer] = (int64_t)fmin(fmax(fraction * EDGE_UNITS, (double)faces[layer - 1] + 1),
                                     (double)(EDGE_UNITS - (layers - layer)));
    }
}

void balance_faces(BlockGrid *grid, Atoms *atoms, const Comm *comm) {
    Device *device = atoms->device;
    int home = device_read_control(device)->atoms.home;
    for (int axis = 0; axis < 3; axis++) {
        if (grid->count[axis] == 1)
            continue;
        int bins = BINS_PER_LAYER * grid->count[axis];
        HistogramArguments histogram = {.atoms = atoms->arrays,
                                        .axis = axis,
                                        .bins = bins,
                                        .term_work =
                                            (int)lroundf(ATOM_WORK * device->backend->tuning.term_work),
                                        .counts = device_allocate(device, bins, sizeof(int64_t))};
        LAUNCH(device, count_along_axis, &histogram, home);
        int64_t *counts = device_fetch(device, histogram.counts, bins, sizeof *counts);
        comm_sum(comm, counts, bins);
        place_faces(grid->faces[axis], grid->count[axis], counts, bins);
        device_release(device, histogram.counts);
        free(counts);
    }
}
