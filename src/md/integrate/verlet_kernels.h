/* Velocity Verlet with a thread for each body, which it keeps in registers. */
#ifndef SLABMD_MD_INTEGRATE_VERLET_KERNELS_H
#define SLABMD_MD_INTEGRATE_VERLET_KERNELS_H

#include "md/integrate/verlet_formulas.h"

typedef struct {
    BodyState state;
    Group group;
    Vec force[MAX_GROUP_ATOMS];
    Vec3d start[MAX_GROUP_ATOMS];
    AtomPosition leader;
    bool solved;
    bool counts_work; /* of the friction step; false in all but one of several threads that share a body */
} Bodies;

/* A group's spare places name its leader. So loads can go over all places without a branch, and a GPU then
 * waits for them all at once. */
#define FOR_PLACES(n, shape) \
    UNROLL                   \
    for (int n = 0; n < atom_capacity(shape); n++) /* NOLINT(bugprone-macro-parentheses) */

/* All but the forces. */
INLINE Bodies load_body_at_rest(const VerletArguments *verlet, Group group, Shape shape) {
    const AtomArrays *atoms = &verlet->atoms;
    Bodies one;
    memset(&one, 0, sizeof one);
    BodyState *state = &one.state;
    one.group = group;
    one.leader = position_of(atoms, group.atom[0]);
    one.solved = one.counts_work = true;
    state->atoms = 1;
    if (shape != SHAPE_ATOM) {
        const GroupShape *held = &verlet->kinds[group.kind].group;
        state->atoms = shape == SHAPE_WATER ? 3 : lesser(held->satellites + 1, atom_capacity(shape));
        state->body.constraints = shape == SHAPE_WATER ? 3 : held->constraints;
        state->body.triangle = state->body.constraints == state->atoms;
        UNROLL
        for (int k = 0; k < constraint_capacity(shape); k++)
            state->body.length[k] = held->length[k];
    }
    FOR_PLACES(n, shape) {
        int i = group.atom[n];
        state->motion[n] = atoms->motion[i];
        state->body.inverse_mass[n] = n < state->atoms ? state->motion[n].inverse_mass : 0;
        if (n > 0)
            one.start[n] = state->position[n] =
                fine_separation(metric_in(&verlet->state), atoms->position[i], atoms->position_low[i],
                                one.leader.high, one.leader.low);
    }
    return one;
}

INLINE void load_forces(const VerletArguments *verlet, Bodies *one, Shape shape) {
    FOR_PLACES(n, shape) one->force[n] = force_in_quanta(&verlet->atoms, one->group.atom[n]);
}

INLINE Bodies load_body(const VerletArguments *verlet, Group group, Shape shape) {
    Bodies one = load_body_at_rest(verlet, group, shape);
    load_forces(verlet, &one, shape);
    return one;
}

INLINE void kick(const VerletArguments *verlet, Bodies *one, Shape shape) {
    (void)shape;
    FOR_ATOMS(n, &one->state) half_kick(verlet, &one->state.motion[n], one->force[n]);
}

INLINE void project(Bodies *one, Shape shape) {
    project_motions(&one->state, shape, one->state.motion);
}

INLINE void apply_friction(const VerletArguments *verlet, Bodies *one, Shape shape) {
    BodyState *state = &one->state;
    Motion before[MAX_GROUP_ATOMS] = {{{0, 0, 0}, 0}};
    const int64_t step = current_step(&verlet->state);
    const float noise = noise_gain(verlet, step);
    Friction friction[MAX_GROUP_ATOMS];
    RandomBits bits[MAX_GROUP_ATOMS];
    FOR_PLACES(n, shape) {
        friction[n] = verlet->friction[kind_of(&verlet->atoms, one->group.atom[n])];
        bits[n] = friction_bits(verlet, id_of(&verlet->atoms, one->group.atom[n]), step);
    }
    FOR_PLACES(n, shape) {
        before[n] = state->motion[n];
        friction_step(friction[n], noise, bits[n], &state->motion[n]);
    }
    float gain = end_friction_step(state, shape, before);
    if (one->counts_work)
        atomic_add(&verlet->work[(uint32_t)one->group.atom[0] % WORK_STRIPES], llrintf(gain));
}

INLINE void drift(const VerletArguments *verlet, Bodies *one, Shape shape, int halves) {
    one->solved = drift_body(&one->state, shape, verlet->dt, halves) && one->solved;
}

INLINE void report_unsolved(const VerletArguments *verlet, const Bodies *one) {
    const int32_t *atom = one->group.atom;
    report_fault(&verlet->state, FAULT_CONSTRAINT, id_of(&verlet->atoms, atom[0]),
                 id_of(&verlet->atoms, atom[1]));
}

INLINE void displace(const VerletArguments *verlet, Bodies *one, Shape shape) {
    const AtomArrays *atoms = &verlet->atoms;
    const int32_t *atom = one->group.atom;
    if (!one->solved) {
        report_unsolved(verlet, one);
        return;
    }
    AtomPosition at[MAX_GROUP_ATOMS]; /* a group has no registers to spare, and reads them again */
    float moved2 = 0.0f;
    FOR_PLACES(n, shape) at[n] = shape == SHAPE_ATOM ? one->leader : position_of(atoms, atom[n]);
    FOR_PLACES(n, shape) {
        Vec3d by = displacement(shape, verlet->dt, one->start[n], one->state.position[n]);
        if (n < one->state.atoms)
            moved2 = fmaxf(moved2, move_atom(&verlet->state, atoms, atom[n], at[n], by));
    }
    note_distance2(&verlet->state, moved2);
}

#include "md/integrate/verlet_stages.h"

INLINE void integrate_loaded_body(const VerletArguments *verlet, Bodies *one, Shape shape) {
    if (verlet->starts) {
        FOR_ATOMS(n, &one->state) clear_force(&verlet->atoms, one->group.atom[n]);
    }
    verlet_stages(verlet, one, shape);
    FOR_ATOMS(n, &one->state) verlet->atoms.motion[one->group.atom[n]] = one->state.motion[n];
}

INLINE void integrate_body(const VerletArguments *verlet, Group group, Shape shape) {
    Bodies one = load_body(verlet, group, shape);
    integrate_loaded_body(verlet, &one, shape);
}

/* For a system without constraints. */
INLINE void integrate_atoms(const VerletArguments *verlet, int i) {
    Group alone = {{i, i, i, i, i}, 0};
    if (i < home_count(&verlet->state))
        integrate_body(verlet, alone, SHAPE_ATOM);
}

INLINE void integrate_waters(const VerletArguments *verlet, int n) {
    if (n < verlet->lists.counts->waters)
        integrate_body(verlet, verlet->lists.groups[n], SHAPE_WATER);
}

/* All other bodies. Free atoms have threads of their own, the second half of the launch, because the threads
 * of a warp would take their different ways one after the other. */
INLINE void integrate_groups(const VerletArguments *verlet, int thread) {
    const ListArrays *lists = &verlet->lists;
    bool takes_atoms = thread >= verlet->group_threads;
    NO_UNROLL
    for (int n = thread - takes_atoms * verlet->group_threads; n < lists->counts->other_groups;
         n += verlet->group_threads) {
        Group group = lists->groups[lists->group_capacity - 1 - n];
        if (takes_atoms != (group.atom[1] == group.atom[0]))
            continue;
        if (takes_atoms)
            integrate_body(verlet, group, SHAPE_ATOM);
        else if (group.atom[MAX_GROUP_ATOMS - 1] == group.atom[0])
            integrate_body(verlet, group, SHAPE_SMALL_GROUP);
        else
            integrate_body(verlet, group, SHAPE_GROUP);
    }
}

/* A thread for each of WORK_STRIPES: hands the friction steps' work over to one of the module's own sums. */
INLINE void collect_friction_work(const VerletArguments *verlet, int stripe) {
    Sum work = {0, verlet->work[stripe]};
    verlet->work[stripe] = 0;
    accumulate_sum(&verlet->state, SUM_OWN, work);
}

#define VERLET_KERNELS(X)                              \
    X(collect_friction_work, VerletArguments, is_idle) \
    X(integrate_atoms, VerletArguments, is_idle)       \
    X(integrate_waters, VerletArguments, is_idle)      \
    X(integrate_groups, VerletArguments, is_idle)
VERLET_KERNELS(DECLARE_KERNEL)

#endif
