/* Between the atoms' arrays and the pieces. Each piece is solved by one rank. Its atoms' owners send that
 * rank their state, and get the result back:
 *
 *     pack_for_pieces -> unpack_for_pieces -> the solver -> pack_solved -> unpack_solved
 *                                                       \-> keep_solved, for the solver's own atoms
 *
 * The solver changes no atom itself, since other pieces may still be reading it. */
#ifndef SLABMD_MD_CLUSTERS_CLUSTER_KERNELS_H
#define SLABMD_MD_CLUSTERS_CLUSTER_KERNELS_H

#include "comm/message_kernels.h"
#include "md/clusters/pattern.h"
#include "md/integrate/verlet_formulas.h"

/* md/clusters/jobs.h has each of these. */
typedef enum {
    JOB_VERLET, /* the halves of a step that VerletArguments asks for; without the second, JOB_NET_FORCE too
                 */
    JOB_NET_FORCE, /* finds ListArrays.net_forces */
    JOB_PROJECT,   /* makes the velocities obey the constraints */
    JOB_RESTORE,   /* the positions too, after the atoms have been moved as if they were free */
    JOB_VIRIAL     /* adds up that of the constraint forces, and has no result for the atoms */
} PieceJob;

typedef struct ALIGNED(16) {
    int64_t position[3];
    int32_t id, kind;
    Motion motion;
    Vec force; /* in quanta */
    /* In a message, its slot. After the solver, its index if this rank is to keep the result, and else -1. */
    int32_t place;
} PieceAtom;

/* One of a rank's pieces. */
typedef struct ALIGNED(16) {
    int32_t first_slot;
    uint32_t pattern_at;
    size_t workspace_at; /* for a back end that works on all at once, but not in faster memory of its own */
} Task;

/* A GPU gives a larger piece more threads. */
typedef enum { PIECE_TINY, PIECE_SMALL, PIECE_LARGE, PIECE_HUGE, PIECE_SIZES } PieceSize;

typedef struct PieceArguments {
    union {
        State state;
        VerletArguments verlet;
    };
    PieceJob job;
    bool has_unit_masses;          /* as in the minimiser */
    bool is_strained;              /* for JOB_RESTORE: a change of the box has moved the atoms */
    const int64_t *converged_step; /* for JOB_RESTORE: null, or FireState's */
    int first_sum, sum_count;      /* for JOB_VIRIAL: of the tensor's parts */

    const Task *tasks;
    int size_start[PIECE_SIZES + 1]; /* among the tasks */
    int most_bytes[PIECE_SIZES];     /* of a pattern and its workspace together */
    const char *patterns;
    char *workspace;
    const int32_t *ids; /* [slot] */
    PieceAtom *slots;
} PieceArguments;

/* Of the solver (md/clusters/solver.h). */
ANYWHERE size_t workspace_bytes(const Pattern *pattern) {
    size_t bytes = pattern->atoms * (sizeof(PieceAtom) + sizeof(Vec3d)) + pattern->links * sizeof(Vec3d) +
                   pattern->values * sizeof(double);
    return (bytes + 15) / 16 * 16;
}

INLINE PieceAtom piece_atom(const AtomArrays *atoms, int i, int place) {
    Atom atom = load_atom(atoms, i);
    PieceAtom made = {{atom.position[0], atom.position[1], atom.position[2]},
                      atom.id,
                      atom.kind,
                      atoms->motion[i],
                      force_in_quanta(atoms, i),
                      place};
    return made;
}

INLINE void keep_result(const PieceArguments *work, int i, const PieceAtom *solved) {
    const AtomArrays *atoms = &work->verlet.atoms;
    bool drifts = work->job == JOB_VERLET && work->verlet.starts;
    atoms->motion[i] = solved->motion;
    if (drifts)
        clear_force(atoms, i);
    else if (work->job == JOB_VERLET || work->job == JOB_NET_FORCE)
        work->verlet.lists.net_forces[i] = solved->force;
    if (!drifts && work->job != JOB_RESTORE)
        return;
    AtomPosition at = position_of(atoms, i);
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        at.high.at[axis] = high_part(solved->position[axis]);
        at.low.at[axis] = low_part(solved->position[axis]);
    }
    atoms->position[i] = at.high;
    atoms->position_low[i] = at.low;
    note_distance2(&work->state, distance2_moved(metric_in(&work->state), at.high, at.reference));
}

INLINE void keep_solved(const PieceArguments *work, int slot) {
    PieceAtom solved = work->slots[slot];
    if (solved.place >= 0)
        keep_result(work, solved.place, &solved);
}

/* ---- Between ranks ---- */

/* One of the slots that an atom has. */
typedef struct {
    int32_t rank, slot;
    bool is_core;
} Route;

/* What travels in one place of a message, until the next rebuild. */
typedef struct {
    int32_t atom;
    Route route;
} Parcel;

typedef struct {
    union {
        State state;
        PieceArguments work;
    };
    int rank;
    int32_t lowest_id, highest_id;
    const int32_t *route_start; /* [id - lowest_id], and the end of the last */
    const Route *routes;
    Parcel *parcels;        /* of each place of `out` */
    int32_t *slot_of;       /* of each place of `in` */
    Mailboxes out, in;      /* of PieceAtom, to the solvers */
    Mailboxes back, solved; /* the same places as `in` and `out`, for the way back */
} RouteArguments;

/* At a rebuild, which is the last time that a lack of room can be mended. */
INLINE void route_to_pieces(const RouteArguments *post, int i) {
    if (i >= home_count(&post->state))
        return;
    int32_t id = id_of(&post->work.verlet.atoms, i);
    if (id < post->lowest_id || id > post->highest_id)
        return;
    const int32_t *start = post->route_start + (id - post->lowest_id);
    for (int n = start[0]; n < start[1]; n++) {
        Parcel parcel = {i, post->routes[n]};
        if (parcel.route.rank == post->rank)
            continue;
        Mailbox box = post->out.boxes[parcel.route.rank];
        int place = fetch_add(&post->out.counts[parcel.route.rank], 1);
        if (place < box.capacity)
            post->parcels[box.first + place] = parcel;
        else
            void_cycle(&post->state);
    }
}

INLINE void pack_for_pieces(const RouteArguments *post, int thread) {
    MessageSlot place = message_slot(&post->out, thread);
    if (!place.items)
        return;
    Parcel parcel = post->parcels[thread];
    ((PieceAtom *)place.items)[place.n] =
        piece_atom(&post->work.verlet.atoms, parcel.atom, parcel.route.slot);
}

INLINE void unpack_for_pieces(const RouteArguments *post, int thread) {
    MessageSlot place = message_slot(&post->in, thread);
    if (!place.items)
        return;
    PieceAtom atom = ((const PieceAtom *)place.items)[place.n];
    post->work.slots[atom.place] = atom;
    post->slot_of[thread] = atom.place;
}

INLINE void pack_solved(const RouteArguments *post, int thread) {
    MessageSlot place = message_slot(&post->back, thread);
    if (place.items)
        ((PieceAtom *)place.items)[place.n] = post->work.slots[post->slot_of[thread]];
}

INLINE void unpack_solved(const RouteArguments *post, int thread) {
    MessageSlot place = message_slot(&post->solved, thread);
    if (!place.items || !post->parcels[thread].route.is_core)
        return;
    PieceAtom solved = ((const PieceAtom *)place.items)[place.n];
    keep_result(&post->work, post->parcels[thread].atom, &solved);
}

#define CLUSTER_KERNELS(X)                        \
    X(keep_solved, PieceArguments, is_idle)       \
    X(route_to_pieces, RouteArguments, is_idle)   \
    X(pack_for_pieces, RouteArguments, is_idle)   \
    X(unpack_for_pieces, RouteArguments, is_idle) \
    X(pack_solved, RouteArguments, is_idle)       \
    X(unpack_solved, RouteArguments, is_idle)
CLUSTER_KERNELS(DECLARE_KERNEL)

#endif
