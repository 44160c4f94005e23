/* Choosing the halo at a rebuild, and packing and unpacking its payloads at every step. */
#ifndef SLABMD_DOMAIN_HALO_KERNELS_H
#define SLABMD_DOMAIN_HALO_KERNELS_H

#include "comm/message_kernels.h"
#include "domain/cell_grid.h"
#include "domain/embedding.h"
#include "domain/ownership.h"

/* How an atom joins a halo. */
typedef struct {
    Position at;   /* the tag is the id */
    Position home; /* the tag is the kind */
} HaloAtom;

typedef struct {
    int32_t rank;
    Block block;
} Importer;

typedef struct {
    State state;
    AtomArrays atoms;
    CellGrid cells;
    Block block;
    HaloShape shape;
    const Importer *importers; /* the blocks whose halo reaches this one */
    int importer_count;
    Mailboxes out, in;            /* of HaloAtom */
    int32_t *exported, *imported; /* the atom of each place in `out`, and in `in` */
    SortSlot *slots;              /* of each place in `in` */
    int32_t *needed;              /* room for atoms, home and halo */
} SelectArguments;

/* Fixes each home atom's home position, and offers the atom to every block that may need it. */
INLINE void select_exports(const SelectArguments *select, int i) {
    const AtomArrays *atoms = &select->atoms;
    if (i >= home_count(&select->state))
        return;
    HaloAtom offered = {atoms->reference[i], atoms->reference[leader_of(atoms, i)]};
    offered.home.tag = 0;
    atoms->home[i] = offered.home;
    offered.home.tag = kind_of(atoms, i);
    for (int n = 0; n < select->importer_count; n++) {
        const Importer *importer = &select->importers[n];
        if (!imports(&importer->block, &select->shape, offered.home))
            continue;
        MessageSlot place = append_to_message(&select->out, importer->rank);
        if (place.items) {
            ((HaloAtom *)place.items)[place.n] = offered;
            select->exported[select->out.boxes[importer->rank].first + place.n] = i;
        }
    }
}

INLINE void bin_imports(const SelectArguments *select, int thread) {
    MessageSlot place = message_slot(&select->in, thread);
    if (place.items)
        select->slots[thread] =
            take_cell_slot(&select->cells, ZONE_HALO, ((const HaloAtom *)place.items)[place.n].at);
}

INLINE void place_imports(const SelectArguments *select, int thread) {
    const AtomArrays *atoms = &select->atoms;
    const int *start = select->cells.start[ZONE_HALO];
    int home = home_count(&select->state), halo = start[select->cells.total];
    bool fits = home + halo <= atoms->capacity;
    if (thread == 0) {
        *select->needed = home + halo;
        if (fits)
            select->state.control->atoms.halo = halo;
        else
            void_cycle(&select->state);
    }
    MessageSlot place = message_slot(&select->in, thread);
    if (!fits || !place.items)
        return;
    HaloAtom arrived = ((const HaloAtom *)place.items)[place.n];
    int i = select->imported[thread] = home + start[select->slots[thread].bin] + select->slots[thread].slot;
    Atom atom = {{0, 0, 0}, {0, 0, 0}, arrived.at.tag, arrived.home.tag, 0};
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        atom.position[axis] = join_parts(arrived.at.at[axis], 0);
    store_atom(atoms, i, &atom);
    arrived.home.tag = outside_axes(&select->block, arrived.home);
    atoms->home[i] = arrived.home;
}

/* ---- Payloads: a thread for each place of the messages ---- */

typedef struct {
    State state;
    AtomArrays atoms;
    Mailboxes mailboxes;
    const int32_t *indices; /* the atom of each place */
    EmbeddingArrays embedding;
} PayloadArguments;

typedef struct {
    uint32_t at[3];
} Coordinates;

INLINE void pack_positions(const PayloadArguments *halo, int thread) {
    MessageSlot place = message_slot(&halo->mailboxes, thread);
    if (!place.items)
        return;
    Position position = halo->atoms.position[halo->indices[thread]];
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        ((uint32_t *)place.items)[component_index(place, axis)] = position.at[axis];
}

INLINE void unpack_positions(const PayloadArguments *halo, int thread) {
    MessageSlot place = message_slot(&halo->mailboxes, thread);
    if (!place.items)
        return;
    const uint32_t *words = (const uint32_t *)place.items;
    Coordinates received = {{words[component_index(place, 0)], words[component_index(place, 1)],
                             words[component_index(place, 2)]}};
    Position *position = &halo->atoms.position[halo->indices[thread]];
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        position->at[axis] = received.at[axis];
}

INLINE void pack_forces(const PayloadArguments *halo, int thread) {
    MessageSlot place = message_slot(&halo->mailboxes, thread);
    if (!place.items)
        return;
    int i = halo->indices[thread];
    FixedForce force = force_on(&halo->atoms, i);
    int64_t *words = (int64_t *)place.items;
    words[component_index(place, 0)] = force.x;
    words[component_index(place, 1)] = force.y;
    words[component_index(place, 2)] = force.z;
    clear_force(&halo->atoms, i);
}

INLINE void unpack_forces(const PayloadArguments *halo, int thread) {
    MessageSlot place = message_slot(&halo->mailboxes, thread);
    if (!place.items)
        return;
    const int64_t *words = (const int64_t *)place.items;
    FixedForce force = {words[component_index(place, 0)], words[component_index(place, 1)],
                        words[component_index(place, 2)]};
    add_force(&halo->atoms, halo->indices[thread], force);
}

INLINE void pack_densities(const PayloadArguments *halo, int thread) {
    MessageSlot place = message_slot(&halo->mailboxes, thread);
    if (!place.items)
        return;
    int64_t *density = &halo->embedding.density[halo->indices[thread]];
    ((int64_t *)place.items)[place.n] = *density;
    *density = 0;
}

INLINE void unpack_densities(const PayloadArguments *halo, int thread) {
    MessageSlot place = message_slot(&halo->mailboxes, thread);
    if (place.items)
        atomic_add(&halo->embedding.density[halo->indices[thread]], ((const int64_t *)place.items)[place.n]);
}

INLINE void pack_slopes(const PayloadArguments *halo, int thread) {
    MessageSlot place = message_slot(&halo->mailboxes, thread);
    if (place.items)
        ((int32_t *)place.items)[place.n] = halo->embedding.position[halo->indices[thread]].tag;
}

INLINE void unpack_slopes(const PayloadArguments *halo, int thread) {
    MessageSlot place = message_slot(&halo->mailboxes, thread);
    if (!place.items)
        return;
    Position position = halo->atoms.position[halo->indices[thread]];
    position.tag = ((const int32_t *)place.items)[place.n];
    halo->embedding.position[halo->indices[thread]] = position;
}

#define HALO_KERNELS(X)                            \
    X(select_exports, SelectArguments, is_idle)    \
    X(bin_imports, SelectArguments, is_idle)       \
    X(place_imports, SelectArguments, is_idle)     \
    X(pack_positions, PayloadArguments, is_idle)   \
    X(unpack_positions, PayloadArguments, is_idle) \
    X(pack_forces, PayloadArguments, is_idle)      \
    X(unpack_forces, PayloadArguments, is_idle)    \
    X(pack_densities, PayloadArguments, is_idle)   \
    X(unpack_densities, PayloadArguments, is_idle) \
    X(pack_slopes, PayloadArguments, is_idle)      \
    X(unpack_slopes, PayloadArguments, is_idle)
HALO_KERNELS(DECLARE_KERNEL)

#endif
