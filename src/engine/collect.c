/* Brings atoms to rank 0 for output. Each rank sorts its own by block of ids, and the blocks travel one at a
 * time, so no host ever holds more than one. */
#include <stdlib.h>

#include "base/memory.h"
#include "engine/engine.h"

enum { BLOCK_ATOMS = 1 << 16 };

/* One rank's part of a block, in any order. */
typedef struct {
    Atom *atoms;
    int64_t (*forces)[3];
} Part;

typedef struct {
    Atom *atoms;
    double (*forces)[3];
} Block;

static void assemble_block(Simulation *sim, const int *counts, Part part, Block block) {
    for (int rank = 0; rank < comm_size(); rank++) {
        if (rank > 0) {
            comm_receive(part.atoms, counts[rank] * sizeof *part.atoms, rank);
            comm_receive(part.forces, counts[rank] * sizeof *part.forces, rank);
        }
        for (int n = 0; n < counts[rank]; n++) {
            int row = part.atoms[n].id % BLOCK_ATOMS;
            block.atoms[row] = part.atoms[n];
            for (int axis = 0; axis < 3; axis++)
                block.forces[row][axis] = (double)part.forces[n][axis] / sim->device.view.quanta_per_force;
        }
    }
}

void simulation_collect(Simulation *sim, AtomSink sink, void *context) {
    Device *device = &sim->device;
    Sorter *sorter = &sim->slabs.sorter;
    int64_t total = sim->model->atoms;
    int blocks = (int)((total + BLOCK_ATOMS - 1) / BLOCK_ATOMS), room = blocks > 1 ? BLOCK_ATOMS : (int)total;
    int64_t *edges = allocate(blocks + 1, sizeof *edges);
    for (int block = 0; block <= blocks; block++)
        edges[block] = block < blocks ? (int64_t)block * BLOCK_ATOMS : total;
    sorter_mark(sorter, KEY_ID, edges, blocks);
    Part packed = {sim->slabs.arrived.data, /* idle between rebuilds, and large enough */
                   device_reserve(device, &sim->slabs.leaving, device->view.home, sizeof *packed.forces)};
    sorter_pack(sorter, packed.atoms, NULL, (int64_t *)packed.forces);

    Part part = {allocate(room, sizeof *part.atoms), allocate(room, sizeof *part.forces)};
    Block whole = {allocate(room, sizeof *whole.atoms), allocate(room, sizeof *whole.forces)};
    int *counts = allocate(comm_size(), sizeof *counts);
    for (int block = 0; block < blocks; block++) {
        int first = sorter->start[block], count = sorter->start[block + 1] - first;
        comm_allgather(&count, sizeof count, counts);
        device_copy(device, part.atoms, packed.atoms + first, count * sizeof *part.atoms);
        device_copy(device, part.forces, packed.forces + first, count * sizeof *part.forces);
        if (comm_rank() == 0) {
            assemble_block(sim, counts, part, whole);
            sink(context, whole.atoms, (const double(*)[3])whole.forces,
                 (int)(edges[block + 1] - edges[block]));
        } else {
            comm_send(part.atoms, count * sizeof *part.atoms, 0);
            comm_send(part.forces, count * sizeof *part.forces, 0);
        }
    }
    void *temporary[] = {edges, counts, part.atoms, part.forces, whole.atoms, whole.forces};
    for (size_t n = 0; n < sizeof temporary / sizeof *temporary; n++)
        free(temporary[n]);
}
