/* The stages of md/integrate/verlet_stages.h for a batch of bodies. Each stage is a loop around the formula
 * for one body, which the compiler can vectorise because the batch is kept in rows. */
#include "cpu/simd/verlet.h"

#include "cpu/simd/batch.h"

/* The first atoms of all bodies, or the second, or the third. */
typedef struct {
    Selection selection;
    int32_t indices[BATCH];
    Rows motion, force, high, low, reference;
    Vec3dRows position, start; /* as in BodyState */
} Members;

typedef struct {
    int count;
    Members members[3];
    double length[WATER_SIZE][BATCH];
    int32_t solved[BATCH];
} Bodies;

INLINE int members_of(Shape shape) {
    return shape == SHAPE_WATER ? 3 : 1;
}

#define FOR_MEMBERS(each, bodies, shape) /* NOLINTNEXTLINE(bugprone-macro-parentheses) */ \
    for (Members *each = (bodies)->members; each < (bodies)->members + members_of(shape); each++)

INLINE void take_body(const Bodies *bodies, int n, Shape shape, BodyState *state) {
    state->atoms = members_of(shape);
    state->body.constraints = 3;
    state->body.triangle = true;
    FOR_ATOMS(k, state) {
        state->body.length[k] = shape == SHAPE_WATER ? bodies->length[k][n] : 0;
        state->motion[k] = motion_in(&bodies->members[k].motion, n);
        state->body.inverse_mass[k] = state->motion[k].inverse_mass;
        state->position[k] = vec3d_in(&bodies->members[k].position, n);
    }
}

INLINE void kick(const VerletArguments *verlet, Bodies *bodies, Shape shape) {
    FOR_MEMBERS(atoms, bodies, shape) {
        const Rows *force = &atoms->force;
        for (int n = 0; n < bodies->count; n++) {
            Motion motion = motion_in(&atoms->motion, n);
            half_kick(verlet, &motion, vec(force->value[0][n], force->value[1][n], force->value[2][n]));
            put_velocity(&atoms->motion, n, motion);
        }
    }
}

INLINE void project(Bodies *bodies, Shape shape) {
    if (shape == SHAPE_ATOM)
        return;
    INDEPENDENT
    for (int n = 0; n < bodies->count; n++) {
        BodyState state;
        take_body(bodies, n, shape, &state);
        project_motions(&state, shape, state.motion);
        FOR_ATOMS(k, &state) put_velocity(&bodies->members[k].motion, n, state.motion[k]);
    }
}

INLINE void friction_steps(const VerletArguments *verlet, int64_t step, int count, Members *atoms) {
    Friction friction[BATCH];
    RandomBits bits[BATCH];
    const float noise = noise_gain(verlet, step);
    for (int n = 0; n < count; n++)
        friction[n] = verlet->friction[position_in_rows(&atoms->low, n).tag];
    for (int n = 0; n < count; n++)
        bits[n] = friction_bits(verlet, position_in_rows(&atoms->reference, n).tag, step);
    for (int n = 0; n < count; n++) {
        Motion motion = motion_in(&atoms->motion, n);
        friction_step(friction[n], noise, bits[n], &motion);
        put_velocity(&atoms->motion, n, motion);
    }
}

INLINE void apply_friction(const VerletArguments *verlet, Bodies *bodies, Shape shape) {
    Rows before[3];
    float gains[BATCH];
    for (int k = 0; k < members_of(shape); k++) {
        before[k] = bodies->members[k].motion;
        friction_steps(verlet, current_step(&verlet->state), bodies->count, &bodies->members[k]);
    }
    INDEPENDENT
    for (int n = 0; n < bodies->count; n++) {
        BodyState state;
        Motion earlier[MAX_GROUP_ATOMS];
        take_body(bodies, n, shape, &state);
        FOR_ATOMS(k, &state) earlier[k] = motion_in(&before[k], n);
        gains[n] = end_friction_step(&state, shape, earlier);
        FOR_ATOMS(k, &state) put_velocity(&bodies->members[k].motion, n, state.motion[k]);
    }
    uint64_t work = 0;
    for (int n = 0; n < bodies->count; n++)
        work += (uint64_t)llrintf(gains[n]);
    atomic_add(&verlet->work[atom_number(bodies->members[0].selection, 0) / BATCH % WORK_STRIPES],
               (int64_t)work);
}

INLINE void drift(const VerletArguments *verlet, Bodies *bodies, Shape shape, int halves) {
    INDEPENDENT
    for (int n = 0; n < bodies->count; n++) {
        BodyState state;
        take_body(bodies, n, shape, &state);
        bodies->solved[n] &= drift_body(&state, shape, verlet->dt, halves);
        FOR_ATOMS(k, &state) {
            put_velocity(&bodies->members[k].motion, n, state.motion[k]);
            put_vec3d(&bodies->members[k].position, n, state.position[k]);
        }
    }
}

INLINE Vec3d displacement_of(const VerletArguments *verlet, const Members *atoms, int n, Shape shape) {
    Vec3d end = vec3d_in(&atoms->position, n);
    return displacement(shape, verlet->dt, shape == SHAPE_ATOM ? end : vec3d_in(&atoms->start, n), end);
}

/* False, with nothing stored, if an atom is too fast. */
INLINE bool displace_together(const VerletArguments *verlet, int count, Members *atoms, Shape shape) {
    const AtomArrays *arrays = &verlet->atoms;
    const Metric box = *metric_in(&verlet->state);
    int32_t all_short = 1, moved2 = 0;
    for (int n = 0; n < count; n++) {
        Vec3d fine = to_fine_units(&box, displacement_of(verlet, atoms, n, shape));
        Position high = position_in_rows(&atoms->high, n), low = position_in_rows(&atoms->low, n);
        all_short &= is_short_move(fine);
        move_position(&high, &low, fine);
        put_position(&atoms->high, n, high);
        put_position(&atoms->low, n, low);
    }
    if (!all_short)
        return false;
    for (int n = 0; n < count; n++)
        moved2 = greater(moved2, bits_of_float(distance2_moved(&box, position_in_rows(&atoms->high, n),
                                                               position_in_rows(&atoms->reference, n))));
    join_records(arrays->position, atoms->selection, &atoms->high);
    join_records(arrays->position_low, atoms->selection, &atoms->low);
    note_distance2(&verlet->state, float_of_bits(moved2));
    return true;
}

/* Where something has gone wrong, the atoms are taken one by one, to find out which. */
INLINE void displace(const VerletArguments *verlet, Bodies *bodies, Shape shape) {
    const Members *members = bodies->members;
    bool solved = true;
    for (int n = 0; shape != SHAPE_ATOM && n < bodies->count; n++) {
        solved = solved && bodies->solved[n];
        if (!bodies->solved[n])
            report_fault(&verlet->state, FAULT_CONSTRAINT, position_in_rows(&members[0].reference, n).tag,
                         position_in_rows(&members[1].reference, n).tag);
    }
    FOR_MEMBERS(atoms, bodies, shape) {
        if (solved && displace_together(verlet, bodies->count, atoms, shape))
            continue;
        for (int n = 0; n < bodies->count; n++)
            if (bodies->solved[n])
                displace_atom(&verlet->state, &verlet->atoms, (int)atom_number(atoms->selection, n),
                              displacement_of(verlet, atoms, n, shape));
    }
}

#include "md/integrate/verlet_stages.h"

/* The selection is passed by value, so that the compiler sees whether it has indices. */
INLINE void load_members(const AtomArrays *arrays, Selection selection, bool clears_forces, Members *atoms) {
    atoms->selection = selection;
    split_records(arrays->motion, selection, &atoms->motion);
    split_records(arrays->position, selection, &atoms->high);
    split_records(arrays->position_low, selection, &atoms->low);
    split_records(arrays->reference, selection, &atoms->reference);
    for (int axis = 0; axis < 3; axis++) {
        int64_t *force = arrays->force + force_index(arrays, axis, 0), taken[BATCH];
        int64_t kept_bits = clears_forces ? 0 : -1; /* a mask keeps the loop free of branches */
        uint64_t high_bits = 0;
        INDEPENDENT
        for (int n = 0; n < selection.count; n++) { /* only 32 bits can be converted in vectors */
            taken[n] = force[atom_number(selection, n)];
            force[atom_number(selection, n)] = taken[n] & kept_bits;
            atoms->force.value[axis][n] = (float)(int32_t)taken[n];
            high_bits |= (uint64_t)taken[n] - INT32_MIN;
        }
        for (int n = 0; high_bits >> 32 && n < selection.count; n++)
            atoms->force.value[axis][n] = (float)taken[n];
    }
}

INLINE void integrate_batch(const VerletArguments *verlet, Bodies *bodies, Shape shape) {
    for (int n = 0; n < BATCH; n++)
        bodies->solved[n] = true;
    verlet_stages(verlet, bodies, shape);
    FOR_MEMBERS(atoms, bodies, shape) join_records(verlet->atoms.motion, atoms->selection, &atoms->motion);
}

void PER_ISA(integrate_free_atoms)(const VerletArguments *shared) {
    const VerletArguments verlet = *shared;
    int count = is_idle(&verlet.state) ? 0 : home_count(&verlet.state);
    for (int first = 0; first < count; first += BATCH) {
        Bodies bodies;
        bodies.count = lesser(BATCH, count - first);
        load_members(&verlet.atoms, (Selection){bodies.count, first, NULL}, verlet.starts,
                     &bodies.members[0]);
        memset(&bodies.members[0].position, 0, sizeof(Vec3dRows));
        integrate_batch(&verlet, &bodies, SHAPE_ATOM);
    }
}

INLINE void load_waters(const VerletArguments *verlet, const Group *groups, bool clears_forces,
                        Bodies *bodies) {
    const Members *leaders = &bodies->members[0];
    for (int k = 0; k < 3; k++) {
        const Metric box = *metric_in(&verlet->state);
        Members *atoms = &bodies->members[k];
        for (int n = 0; n < bodies->count; n++) {
            atoms->indices[n] = groups[n].atom[k];
            bodies->length[k][n] = verlet->kinds[groups[n].kind].group.length[k];
        }
        load_members(&verlet->atoms, (Selection){bodies->count, 0, atoms->indices}, clears_forces, atoms);
        for (int n = 0; n < bodies->count; n++)
            put_vec3d(&atoms->position, n,
                      fine_separation(&box, position_in_rows(&atoms->high, n),
                                      position_in_rows(&atoms->low, n), position_in_rows(&leaders->high, n),
                                      position_in_rows(&leaders->low, n)));
        atoms->start = atoms->position;
    }
}

void PER_ISA(integrate_waters)(const VerletArguments *shared) {
    const VerletArguments verlet = *shared;
    int count = is_idle(&verlet.state) ? 0 : verlet.lists.counts->waters;
    for (int first = 0; first < count; first += BATCH) {
        Bodies bodies;
        bodies.count = lesser(BATCH, count - first);
        load_waters(&verlet, verlet.lists.groups + first, verlet.starts, &bodies);
        integrate_batch(&verlet, &bodies, SHAPE_WATER);
    }
}
