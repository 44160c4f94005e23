#include "app/run/explain.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "app/report/terminal.h"
#include "base/memory.h"

typedef struct {
    char text[2048];
    size_t length;
} Lines;

#define ADD_LINE(lines, ...)                                                                               \
    ((lines)->length += (lines)->length < sizeof(lines)->text - 256                                        \
                            ? (size_t)snprintf((lines)->text + (lines)->length, 256, "      " __VA_ARGS__) \
                            : 0)

/* Prints a heading and then each rank's lines. */
static void tell(const Comm *comm, const char *heading, const Lines *mine) {
    Lines *all = allocate(comm->size, sizeof *all);
    comm_allgather(comm, mine, sizeof *mine, all);
    say("  %s\n", heading);
    for (int rank = 0; rank < comm->size; rank++)
        say("%s", all[rank].text);
    free(all);
}

/* A line for each message that `counted` has sent, with items of this size. */
static void list_messages(Exchange *counted, size_t item_bytes, bool also_empty, Lines *lines) {
    const Comm *comm = counted->transport->comm;
    int32_t *counts = exchange_fetch_counts(counted);
    for (int rank = 0; rank < comm->size; rank++) {
        if (counts[rank] || (also_empty && counted->out.capacity[rank]))
            ADD_LINE(lines, "rank %d -> rank %d: %d atoms, %zu bytes\n", comm->rank, rank, counts[rank],
                     counts[rank] * item_bytes);
    }
    free(counts);
}

static void tell_migration(Simulation *sim) {
    Exchange *exchange = &sim->domain.migration.exchange;
    const Comm *comm = sim->comm;
    int32_t *arrived = device_fetch(&sim->device, exchange->in.mailboxes.counts, comm->size, sizeof *arrived);
    int home = sim->device.control->atoms.home, kept = home;
    for (int rank = 0; rank < comm->size; rank++)
        kept -= exchange->in.capacity[rank] ? arrived[rank] : 0;
    free(arrived);
    Lines lines = {0};
    ADD_LINE(&lines, "rank %d kept %d atoms and now owns %d\n", comm->rank, kept, home);
    list_messages(exchange, sizeof(Atom), false, &lines);
    tell(comm, "Migration: atoms that have left their block go to their new owner, with all their fields.",
         &lines);
}

static void tell_export(Simulation *sim, bool rebuilt) {
    Lines lines = {0};
    list_messages(&sim->domain.halo.selection, rebuilt ? sizeof(HaloAtom) : sizeof(Coordinates), true,
                  &lines);
    tell(sim->comm,
         rebuilt
             ? "Halo: each rank chooses the atoms near its lower faces, and sends them down with their ids."
             : "Export: the halo's atoms are known, so only their coordinates go down. Meanwhile each rank\n"
               "  computes the forces among its own atoms.",
         &lines);
}

static void tell_embedding(Simulation *sim) {
    Exchange *selection = &sim->domain.halo.selection;
    int32_t *counts = exchange_fetch_counts(selection);
    Lines densities = {0}, slopes = {0};
    for (int rank = 0; rank < sim->comm->size; rank++)
        if (selection->out.capacity[rank])
            ADD_LINE(&densities, "rank %d -> rank %d: %d atoms, %zu bytes\n", rank, sim->comm->rank,
                     counts[rank], counts[rank] * sim->domain.halo.payloads[HALO_DENSITIES].item_bytes);
    free(counts);
    tell(sim->comm,
         "Densities: an atom's embedding energy depends on all its neighbours. What a rank has added to the\n"
         "  density at its halo atoms goes up to their owners.",
         &densities);
    list_messages(selection, sim->domain.halo.payloads[HALO_SLOPES].item_bytes, true, &slopes);
    tell(sim->comm,
         "Embedding slopes: a pair's force needs the slope of that energy at both atoms, so the owners send "
         "it\n"
         "  down. Meanwhile each rank computes the forces among its own atoms.",
         &slopes);
}

/* The forces that one rank has returned are still in its mailbox. */
static void list_returned(Simulation *sim, int rank, int count, Lines *lines) {
    Device *device = &sim->device;
    const Halo *halo = &sim->domain.halo;
    Mailbox box;
    device_copy(device, &box, halo->payloads[HALO_FORCES].in.mailboxes.boxes + rank, sizeof box);
    int64_t *words =
        device_fetch(device, box.data + MESSAGE_HEADER_BYTES, in_whole_chunks(count), sizeof(FixedForce));
    int felt = 0, strongest = 0;
    double most = 0, force[3] = {0};
    for (int n = 0; n < count; n++) {
        double each[3];
        for (int axis = 0; axis < 3; axis++)
            each[axis] = (double)words[component_index((MessageSlot){words, n}, axis)] /
                         sim->field.tables.fixed_per_force;
        double size = hypot(hypot(each[0], each[1]), each[2]);
        felt += size > 0;
        if (size > most) {
            most = size;
            strongest = n;
            memcpy(force, each, sizeof force);
        }
    }
    ADD_LINE(lines, "rank %d -> rank %d: %d forces, %zu bytes; %d are not zero\n", rank, sim->comm->rank,
             count, count * sizeof(FixedForce), felt);
    if (felt) {
        int32_t index;
        Position reference;
        device_copy(device, &index, halo->arguments.exported + box.first + strongest, sizeof index);
        device_copy(device, &reference, sim->domain.atoms.arrays.reference + index, sizeof reference);
        ADD_LINE(lines, "    the strongest is (%.4g, %.4g, %.4g), on atom %d\n", force[0], force[1], force[2],
                 reference.tag);
    }
    free(words);
}

static void tell_return(Simulation *sim) {
    Exchange *selection = &sim->domain.halo.selection;
    int32_t *counts = exchange_fetch_counts(selection);
    Lines lines = {0};
    for (int rank = 0; rank < sim->comm->size; rank++)
        if (selection->out.capacity[rank])
            list_returned(sim, rank, counts[rank], &lines);
    free(counts);
    tell(sim->comm,
         "Return: a pair that spans a face was computed once, below the face. The forces on halo atoms go\n"
         "  back up, and their owners add them.",
         &lines);
}

void explain_step(Simulation *sim) {
    const int *grid = sim->domain.grid.count;
    bool rebuilt = sim->runner.cursor.age == 0;
    say("\nStep %lld is the first %s step.\n", (long long)simulation_step(sim),
        rebuilt ? "rebuild" : "ordinary");
    say("  Kick and drift: the atom that has gone farthest since the lists were built has moved %.3g.\n",
        sim->runner.moved);
    if (rebuilt)
        say("  That is too far, or the lists are too old, so they are built anew, with a skin of %.3g and a "
            "halo "
            "%.3g wide.\n",
            simulation_skin(sim), simulation_halo_width(sim));
    else
        say("  That is less than half the skin of %.3g, so no pair can have been missed.\n",
            simulation_skin(sim));
    if (sim->comm->size == 1) {
        say("  One rank owns all atoms, so nothing is sent. Start several with mpirun to see the "
            "exchange.\n");
    } else {
        if ((grid[0] > 1) + (grid[1] > 1) + (grid[2] > 1) > 1)
            say("  The ranks are %d x %d x %d blocks, so each imports across its upper faces, edges and "
                "corner.\n",
                grid[0], grid[1], grid[2]);
        if (rebuilt)
            tell_migration(sim);
        tell_export(sim, rebuilt);
        if (sim->domain.halo.embedding)
            tell_embedding(sim);
        tell_return(sim);
    }
    say("  Kick: the new forces finish the step.\n\n");
}
