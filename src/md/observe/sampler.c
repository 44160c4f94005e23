#include "md/observe/sampler.h"

#include <stdlib.h>

#include "base/memory.h"
#include "forces/pme/pme.h"
#include "model/ewald.h"

static size_t layer_size(const Range brick[3]) {
    return (size_t)brick[0].count * brick[1].count * brick[2].count;
}

static void add_brick(FieldSums *sums, int layer, const Range brick[3], const int64_t *counts) {
    const int *points = sums->points;
    for (int z = 0; z < brick[2].count; z++) {
        int64_t *plane = field_sums_plane(sums, layer, wrap_index(brick[2].first + z, points[2]));
        for (int y = 0; y < brick[1].count; y++) {
            int64_t *row = plane + (size_t)wrap_index(brick[1].first + y, points[1]) * points[0];
            for (int x = 0; x < brick[0].count; x++)
                row[wrap_index(brick[0].first + x, points[0])] += *counts++;
        }
    }
}

/* Rank 0 asks one rank after another, so that no messages pile up. */
static void gather_bricks(Sampler *sampler) {
    const Comm *comm = sampler->simulation->comm;
    const SamplerArguments *own = &sampler->arguments;
    Range(*bricks)[3] = allocate(comm->size, sizeof *bricks);
    comm_allgather(comm, own->brick, sizeof own->brick, bricks);
    if (comm->rank > 0)
        comm_receive(comm, NULL, 0, 0);
    for (int rank = comm->rank; rank < (comm->rank == 0 ? comm->size : comm->rank + 1); rank++) {
        size_t size = layer_size(bricks[rank]);
        int64_t *counts = allocate(size, sizeof *counts);
        if (rank != comm->rank)
            comm_send(comm, NULL, 0, rank);
        for (int layer = 0; layer < field_layers(sampler->simulation->model); layer++) {
            if (rank == comm->rank)
                device_copy(&sampler->simulation->device, counts, own->counts + layer * size,
                            size * sizeof *counts);
            else
                comm_receive(comm, counts, size * sizeof *counts, rank);
            if (comm->rank == 0)
                add_brick(sampler->sums, layer, bricks[rank], counts);
            else
                comm_send(comm, counts, size * sizeof *counts, 0);
        }
        free(counts);
    }
    free(bricks);
    comm_barrier(comm);
}

void sampler_hand_over(Sampler *sampler) {
    Device *device = &sampler->simulation->device;
    const SamplerArguments *own = &sampler->arguments;
    const int64_t known = sampler->sums->tally.samples;
    device_copy(device, &sampler->sums->tally, own->tally, sizeof(Tally));
    if (sampler->sums->tally.samples == known)
        return;
    gather_bricks(sampler);
    device->backend->fill(
        own->counts, 0, field_layers(sampler->simulation->model) * layer_size(own->brick) * sizeof(int64_t));
}

static void follow_plan(void *self, double max_displacement) {
    Sampler *sampler = self;
    Simulation *simulation = sampler->simulation;
    SamplerArguments *own = &sampler->arguments;
    sampler_hand_over(sampler);
    Brick brick =
        brick_of(&simulation->domain, simulation->comm->rank, own->points, own->order, max_displacement);
    own->atoms = simulation->domain.atoms.arrays;
    if (memcmp(own->brick, brick.along, sizeof own->brick) == 0)
        return;
    memcpy(own->brick, brick.along, sizeof own->brick);
    own->counts = device_renew(&simulation->device, own->counts,
                               field_layers(simulation->model) * layer_size(own->brick), sizeof(int64_t));
}

void sampler_take_sample(void *sampler) {
    SamplerArguments *own = &((Sampler *)sampler)->arguments;
    Device *device = &((Sampler *)sampler)->simulation->device;
    LAUNCH(device, sample_atoms, own, device_limit((int64_t)own->atoms.capacity * own->order));
    LAUNCH(device, tally_sample, own, 1);
}

void sampler_start(Sampler *sampler, Simulation *simulation, FieldSums *sums, const int points[3],
                   int64_t period) {
    const EwaldScheme *scheme = ewald_for_fields(simulation->model).scheme;
    comm_broadcast(simulation->comm, &sums->tally, sizeof sums->tally, 0);
    *sampler = (Sampler){simulation,
                         sums,
                         {.points = {points[0], points[1], points[2]},
                          .order = scheme->order,
                          .type_mask = simulation->field.tables.pairs.type_mask,
                          .window = scheme->window,
                          .has_charges = simulation->model->coulomb.method != COULOMB_NONE,
                          .tally = device_upload(&simulation->device, &sums->tally, 1, sizeof(Tally))}};
    follow_plan(sampler, skin_max_displacement(&simulation->runner.plan.skin));
    couplings_add(&simulation->couplings, (Coupling){.period = period,
                                                     .act[ON_FULL_STEP] = sampler_take_sample,
                                                     .self = sampler,
                                                     .plan = follow_plan});
}

void sampler_restart(Sampler *sampler, int64_t step) {
    if (sampler->simulation->comm->rank == 0)
        field_sums_clear(sampler->sums, step);
    sampler->sums->tally = (Tally){0};
    sampler->simulation->device.backend->fill(sampler->arguments.tally, 0, sizeof(Tally));
}
