/* Moving atoms about in memory. Migration, the choice of a halo, output and the spatial sort are all one
 * counting sort: each atom takes a ticket from its bin's counter, the counts are summed into starts, and the
 * atom goes to its bin's start plus its ticket. The order within a bin is arbitrary, which cannot change a
 * sum of integers. */
#ifndef SLABMD_KERNELS_SORT_H
#define SLABMD_KERNELS_SORT_H

#include "kernels/kernels.h"
#include "kernels/shared.h"

/* A new per-atom field is added to Atom, here and in place_records(). */
INLINE Atom record_of(const View *view, int i) {
    Site site = view->site[i], fine = view->fine[i];
    Motion motion = view->motion[i];
    Atom atom;
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        atom.position[axis] = join_parts(site.at[axis], fine.at[axis]);
        atom.velocity[axis] = motion.velocity[axis];
    }
    atom.id = view->anchor[i].tag;
    atom.kind = fine.tag;
    atom.home_z = view->alone ? 0 : view->home_z[i];
    return atom;
}

/* Lets the compiler move a record in three wide accesses. */
typedef struct ALIGNED(16) {
    Atom atom;
} AlignedAtom;

INLINE Atom load_record(const Atom *records, int n) {
    AlignedAtom aligned = ((const AlignedAtom *)records)[n];
    return aligned.atom;
}

INLINE void store_record(Atom *records, int n, Atom atom) {
    AlignedAtom aligned = {atom};
    ((AlignedAtom *)records)[n] = aligned;
}

/* One thread, before each rebuild. In a replay it also closes the last cycle's account and opens the next. */
INLINE void open_rebuild(const View *view, const OpenArguments *open, int i) {
    (void)i;
    Control *control = view->control;
    if (open->slots) {
        bool halted = control->counts.overflowed || has_fault(control);
        control->step += control->limit;
        control->age = control->limit ? control->limit : control->age;
        control->cycles += control->limit > 0;
        control->idle_slots += control->planned - control->limit;
        int64_t left = halted ? 0 : control->target - control->step;
        control->limit = control->planned = left < open->slots ? (int32_t)left : open->slots;
        if (!control->limit)
            return;
    }
    ListCounts none = {0, {0, 0, 0}, 0, 0, 0, 0, 0};
    control->counts = none;
    control->moved2 = 0;
}

INLINE int32_t leader_id(const View *view, int i) {
    return view->anchor[i].tag + view->kinds[view->fine[i].tag].leader;
}

INLINE void freeze_home_z(const View *view, const NoArguments *none, int i) {
    (void)none;
    int32_t leader = leader_id(view, i);
    uint32_t z = view->site[leader == view->anchor[i].tag ? i : index_of(view, leader)].at[2];
    uint32_t rise = view->site[i].at[2] - z;
    view->home_z[i] = z;
    shared_max(&view->control->group_height, (int32_t)((int32_t)rise < 0 ? ~rise : rise));
}

INLINE void mark_atoms(const View *view, const MarkArguments *mark, int i) {
    int64_t key = mark->key == KEY_HOME_Z ? (int64_t)view->home_z[i]
                  : mark->key == KEY_ID   ? view->anchor[i].tag
                                          : leader_id(view, i);
    Ticket ticket = {-1, 0};
    if (key >= mark->edges[0] && key < mark->edges[mark->bins]) {
        int low = 0, high = mark->bins;
        while (high - low > 1) {
            int middle = (low + high) / 2;
            if (key < mark->edges[middle])
                high = middle;
            else
                low = middle;
        }
        ticket.bin = low;
        ticket.place = claim(&mark->counts[low], 1);
    }
    view->ticket[i] = ticket;
}

INLINE void pack_marked(const View *view, const PackArguments *pack, int i) {
    Ticket ticket = view->ticket[i];
    if (ticket.bin < 0)
        return;
    int n = pack->bin_start[ticket.bin] + ticket.place;
    store_record(pack->records, n, record_of(view, i));
    if (pack->indices)
        pack->indices[n] = i;
    for (int axis = 0; pack->forces && axis < 3; axis++)
        pack->forces[3 * (size_t)n + axis] = *force_entry(view, axis, i);
}

INLINE void take_cell_ticket(const View *view, Zone zone, const Atom *atom, int n) {
    const CellGrid *cells = &view->cells;
    int layer = window_layer(cells, part_of_edge(coarse_part(atom->position[2]), cells->count[2]));
    int cell = column_cell(cells, part_of_edge(coarse_part(atom->position[1]), cells->count[1]), layer) +
               part_of_edge(coarse_part(atom->position[0]), cells->count[0]);
    Ticket ticket = {cell, claim_quiet(&cells->start[zone][cell])};
    view->ticket[n] = ticket;
}

INLINE void bin_records(const View *view, const RecordArguments *sort, int n) {
    Atom atom = load_record(sort->records, n);
    take_cell_ticket(view, sort->zone, &atom, n);
}

/* For a rank that is alone: pack_marked and bin_records in one. */
INLINE void stage_atoms(const View *view, const RecordArguments *sort, int i) {
    Atom atom = record_of(view, i);
    store_record(sort->records, i, atom);
    take_cell_ticket(view, ZONE_HOME, &atom, i);
}

INLINE void place_records(const View *view, const RecordArguments *sort, int n) {
    Ticket ticket = view->ticket[n];
    int i =
        (sort->zone == ZONE_HALO ? view->home : 0) + view->cells.start[sort->zone][ticket.bin] + ticket.place;
    Atom atom = load_record(sort->records, n);
    const KindDigest *digest = &view->digests[atom.kind];
    Site site = {{0, 0, 0}, digest->species}, fine = {{0, 0, 0}, atom.kind};
    Motion motion = {{0, 0, 0}, digest->inverse_mass};
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        site.at[axis] = coarse_part(atom.position[axis]);
        fine.at[axis] = fine_part(atom.position[axis]);
        motion.velocity[axis] = atom.velocity[axis];
    }
    view->site[i] = site;
    view->fine[i] = fine;
    view->motion[i] = motion;
    site.tag = atom.id;
    view->anchor[i] = site;
    if (sort->indices)
        sort->indices[n] = i;
    if (!view->alone)
        view->home_z[i] = atom.home_z;

    if (view->index_table && view->alone) {
        view->index_table[atom.id] = i;
    } else if (view->index_table) {
        uint32_t entry = atom.id & view->index_mask;
        while (!fill_if_empty(&view->index_table[entry], i))
            entry = next_entry(view, entry, atom.id);
    }
    if (view->has_links) {
        Range range = {claim(&view->control->counts.links, digest->links), digest->links};
        view->link_range[i] = range;
    }
}

#endif
