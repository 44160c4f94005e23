/* --explain: tells the story of the first ordinary step and of the first rebuild step, with the run's own
 * numbers. */
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "engine/engine.h"
#include "io/terminal.h"
#include "physics/quanta.h"

typedef struct {
    char text[1024];
    size_t length;
} Lines;

#define ADD_LINE(lines, ...)                                                                               \
    ((lines)->length += (lines)->length < sizeof(lines)->text - 256                                        \
                            ? (size_t)snprintf((lines)->text + (lines)->length, 256, "      " __VA_ARGS__) \
                            : 0)

/* Prints a heading and then each rank's lines, which it clears. */
static void tell(const char *heading, Lines *mine) {
    Lines *all = allocate(comm_size(), sizeof *all);
    comm_allgather(mine, sizeof *mine, all);
    say("  %s\n", heading);
    for (int rank = 0; rank < comm_size(); rank++)
        say("%s", all[rank].text);
    free(all);
    *mine = (Lines){0};
}

static void tell_migration(const Simulation *sim, Lines *lines) {
    int me = comm_rank();
    ADD_LINE(lines, "rank %d kept %d atoms and now owns %d\n", me, sim->slabs.sent[me],
             sim->device.view.home);
    for (int rank = 0; rank < comm_size(); rank++)
        if (rank != me && sim->slabs.sent[rank])
            ADD_LINE(lines, "rank %d -> rank %d: %d atoms, %zu bytes\n", me, rank, sim->slabs.sent[rank],
                     sim->slabs.sent[rank] * sizeof(Atom));
    tell("Migration: atoms that have left their slab go to their new owner, with all their fields.", lines);
}

static void tell_export(const Simulation *sim, bool rebuilt, Lines *lines) {
    const Pulses *down = &sim->halo.down;
    for (const Pulse *pulse = down->pulses; pulse < down->pulses + down->count; pulse++)
        ADD_LINE(lines, "rank %d -> rank %d: %d atoms, %zu bytes\n", comm_rank(), pulse->peer, pulse->count,
                 pulse->count * (rebuilt ? sizeof(Atom) : (size_t)COORDINATE_BYTES));
    tell(rebuilt
             ? "Halo: each rank chooses the atoms near its lower face, and sends them down whole, ids "
               "included."
             : "Export: the halo's atoms are known, so only their coordinates go down. Meanwhile each rank\n"
               "  computes the forces among its own atoms.",
         lines);
}

static void tell_return(Simulation *sim, Lines *lines) {
    Device *device = &sim->device;
    const Pulses *down = &sim->halo.down;
    Quanta *forces = device_fetch(device, sim->halo.lower.data, down->atoms, sizeof *forces), *next = forces;
    for (const Pulse *pulse = down->pulses; pulse < down->pulses + down->count; next += pulse++->count) {
        int felt = 0, strongest = 0;
        double most = 0;
        for (int n = 0; n < pulse->count; n++) {
            double size = hypot(hypot((double)next[n].x, (double)next[n].y), (double)next[n].z);
            felt += size > 0;
            strongest = size > most ? n : strongest;
            most = fmax(most, size);
        }
        ADD_LINE(lines, "rank %d -> rank %d: %d forces, %zu bytes; %d are not zero\n", pulse->peer,
                 comm_rank(), pulse->count, pulse->count * sizeof *next, felt);
        if (!felt)
            continue;
        int32_t index;
        Site anchor;
        device_copy(device, &index, (int32_t *)sim->halo.exported.data + strongest, sizeof index);
        device_copy(device, &anchor, device->view.anchor + index, sizeof anchor);
        double unit = 1 / device->view.quanta_per_force;
        ADD_LINE(lines, "    the strongest is (%.4g, %.4g, %.4g), on atom %d\n",
                 unit * (double)next[strongest].x, unit * (double)next[strongest].y,
                 unit * (double)next[strongest].z, anchor.tag);
    }
    free(forces);
    tell("Return: a pair that spans a face was computed once, below the face. The forces on halo atoms go\n"
         "  back up, and their owners add them.",
         lines);
}

void explain_step(Simulation *sim, bool rebuilt) {
    if (sim->explained[rebuilt])
        return;
    sim->explained[rebuilt] = true;
    Lines lines = {0};
    say("\nStep %lld is the first %s step.\n", (long long)sim->step, rebuilt ? "rebuild" : "ordinary");
    say("  Kick and drift: the atom that has gone farthest since the lists were built has moved %.3g.\n",
        reviewed_displacement(sim));
    if (rebuilt)
        say("  That is too near half the skin, so they are built anew, with a skin of %.3g and a halo %.3g "
            "wide.\n",
            sim->lists.skin, simulation_halo_width(sim));
    else
        say("  That is less than half the skin of %.3g, so no pair can have been missed.\n", sim->lists.skin);
    if (sim->device.view.alone) {
        say("  One rank owns all atoms, so nothing is sent. Start several with mpirun to see the "
            "exchange.\n");
    } else {
        if (rebuilt)
            tell_migration(sim, &lines);
        tell_export(sim, rebuilt, &lines);
        tell_return(sim, &lines);
    }
    say("  Kick: the new forces finish the step.\n\n");
}
