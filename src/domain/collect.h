/* Brings atoms to rank 0 for output. They travel one portion of ids at a time, so that rank 0 never holds
 * many times its own share. A system that fits in one portion can be kept as a snapshot, and written while
 * the run goes on. */
#ifndef SLABMD_DOMAIN_COLLECT_H
#define SLABMD_DOMAIN_COLLECT_H

#include "comm/comm.h"
#include "domain/atoms.h"

/* Gets all atoms in order of id, over several calls. `forces` is null unless they were asked for. */
typedef void (*AtomSink)(void *context, const Atom *atoms, const Vec *forces, int count);

/* One array on the device, and the pinned memory that it is copied to. */
typedef struct {
    Buffer packed, held;
} Column;

/* Set the first four members, and leave the rest zero. */
typedef struct {
    Atoms *atoms;
    const Comm *comm;
    int64_t total;          /* atoms on all ranks */
    double fixed_per_force; /* see physics/fixed_force.h */

    const Vec
        *extra_forces; /* of the home atoms, to be added to those that the step has computed; may be null */
    Column states, forces; /* of one portion, in no order */
    Buffer counter;
    bool has_snapshot;
} Collector;

void collector_destroy(Collector *collector);

/* Collective. Keeps the atoms as they are now, until the snapshot is dropped. False if they are too many. */
bool take_snapshot(Collector *collector, bool with_forces);
void drop_snapshot(Collector *collector);

/* The sink is called on rank 0. This is collective, unless there is a snapshot. Then it uses neither MPI nor
 * the device, and any thread may call it. */
void collect_atoms(Collector *collector, bool with_forces, AtomSink sink, void *context);

/* Collective, and not while there is a snapshot. Gives one rank the atoms of a range of ids, in order. */
void collect_range(Collector *collector, int first, int count, int receiver, Atom *atoms);

#endif
