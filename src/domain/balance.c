#include "domain/balance.h"

#include <stdlib.h>

#include "base/memory.h"
#include "domain/balance_kernels.h"
#include "domain/blocks.h"

static const double TOLERATED_IMBALANCE = 1.03;

enum {
    BINS_PER_LAYER = 256, /* of the histogram that places the faces */
    STEPS_TO_RETRY = 200, /* where the faces could not even out the work, and things have become no worse */
    QUICK_TRIES = 3,      /* work is spread over a rank's atoms by a guess, so one move may fall short */
};

Balancer balancer_create(int64_t atoms, int ranks) {
    return (Balancer){.fair_share = (double)atoms / ranks};
}

int64_t balance_work(const Device *device, int atoms) {
    return device->backend->queues ? atoms : device->counted_work;
}

/* The busiest rank's, over the mean. */
static double imbalance_of(const Balancer *balancer, const Device *device, const Comm *comm,
                           int64_t most_atoms) {
    if (device->backend->queues)
        return (double)most_atoms / balancer->fair_share;
    int64_t most = device->counted_work, total = most;
    comm_max(comm, &most, 1);
    comm_sum(comm, &total, 1);
    return (double)most * comm->size / fmax((double)total, 1);
}

bool balance_is_due(Balancer *balancer, const Device *device, const Comm *comm, int64_t most_atoms,
                    int64_t step) {
    if (comm->size == 1)
        return false;
    double imbalance = imbalance_of(balancer, device, comm, most_atoms), one_atom = 1 / balancer->fair_share;
    if (balancer->achieved == 0)
        balancer->achieved = imbalance;
    bool is_resting = step - balancer->last_step < STEPS_TO_RETRY &&
                      balancer->tries >= (device->backend->queues ? 1 : QUICK_TRIES);
    if (imbalance <= TOLERATED_IMBALANCE * (is_resting ? balancer->achieved : 1) + one_atom)
        return false;
    balancer->tries++;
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
    for (int layer = 1, bin = 0; layer < layers && total > 0; layer++) {
        int64_t wanted = total / ATOM_WORK * layer / layers * ATOM_WORK;
        while (below + counts[bin] <= wanted)
            below += counts[bin++];
        double part = (double)(wanted - below) / (double)counts[bin];
        double fraction = place_near(counts, bins, bin, part, 2 * counts[bin] * layers <= total) / bins;
        faces[layer] = (int64_t)fmin(fmax(fraction * EDGE_UNITS, (double)faces[layer - 1] + 1),
                                     (double)(EDGE_UNITS - (layers - layer)));
    }
}

/* Staggered faces give a block more neighbours, and so more messages. Sets whose own faces would lie near the
 * common ones therefore take those. */
static void place_sets(BlockGrid *grid, int axis, const int64_t *counts, int bins) {
    int layers = grid->count[axis], sets = sets_of_faces(grid, axis);
    int64_t *all = allocate(bins, sizeof *all), *common = allocate(layers + 1, sizeof *common);
    for (size_t n = 0; n < (size_t)sets * bins; n++)
        all[n % bins] += counts[n];
    common[layers] = EDGE_UNITS;
    place_faces(common, layers, all, bins);
    for (size_t set = 0; set < (size_t)sets; set++) {
        int64_t *faces = grid->faces[axis] + set * (layers + 1);
        bool is_near = true;
        place_faces(faces, layers, counts + set * bins, bins);
        for (int n = 1; n < layers; n++) {
            double width = fmin((double)(common[n] - common[n - 1]), (double)(common[n + 1] - common[n]));
            is_near =
                is_near && fabs((double)(faces[n] - common[n])) < 0.5 * (TOLERATED_IMBALANCE - 1) * width;
        }
        if (is_near)
            memcpy(faces, common, (layers + 1) * sizeof *faces);
    }
    free(all);
    free(common);
}

/* The work that a rank has counted is shared among its atoms as the histogram weighs them. */
static void scale_to_counted_work(int64_t *counts, size_t bins, int64_t work) {
    int64_t guessed = 0;
    for (size_t n = 0; n < bins; n++)
        guessed += counts[n];
    for (size_t n = 0; n < bins && guessed > 0; n++)
        counts[n] = llround((double)counts[n] * (double)work / (double)guessed);
}

void balance_faces(BlockGrid *grid, Atoms *atoms, const Comm *comm) {
    Device *device = atoms->device;
    int home = device_read_control(device)->atoms.home;
    HistogramArguments histogram = {.atoms = atoms->arrays,
                                    .grid = *grid,
                                    .term_work = (int)lroundf(ATOM_WORK * device->backend->tuning.term_work)};
    for (int axis = 2; axis >= 0; axis--) {
        if (grid->count[axis] > 1) {
            histogram.axis = axis;
            histogram.bins = BINS_PER_LAYER * grid->count[axis];
            int bins = histogram.bins * sets_of_faces(grid, axis);
            histogram.counts = device_allocate(device, bins, sizeof(int64_t));
            LAUNCH(device, count_along_axis, &histogram, home);
            int64_t *counts = device_fetch(device, histogram.counts, bins, sizeof *counts);
            if (!device->backend->queues)
                scale_to_counted_work(counts, bins, device->counted_work);
            comm_sum(comm, counts, bins);
            place_sets(grid, axis, counts, histogram.bins);
            device_release(device, histogram.counts);
            free(counts);
        }
        histogram.grid.faces[axis] =
            device_upload(device, grid->faces[axis], face_count(grid, axis), sizeof(int64_t));
    }
    for (int axis = 0; axis < 3; axis++)
        device_release(device, histogram.grid.faces[axis]);
}
