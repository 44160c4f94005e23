/* SHAKE and RATTLE for one piece, by a team of threads, in double precision. The matrix
 * (md/clusters/pattern.h) is factored exactly, so triangles that share edges converge as fast as a chain
 * does.
 *
 * A file that includes this has first defined `Team`, with lane_in(), lanes_of(), team_wait() and team_any();
 * the last two are barriers. No number depends on the size of the team. Each function here ends with a
 * barrier, unless it says otherwise. */
#ifndef SLABMD_MD_CLUSTERS_SOLVER_H
#define SLABMD_MD_CLUSTERS_SOLVER_H

#include "md/clusters/cluster_kernels.h"

enum { MOST_SWEEPS = 100 };
#define LINK_TOLERANCE 1e-7 /* relative, on lengths */

/* Keeps the matrix regular where constraints follow from each other, as those of three atoms in a line can.
 */
#define DIAGONAL_WEIGHT (1 + 1e-12)

typedef struct {
    Team team;
    const State *state;
    const Pattern *pattern;
    const PieceLink *links;
    int atom_count, link_count;
    bool has_unit_masses, is_sound;

    PieceAtom *atoms;
    Vec3d *change; /* [atom]: the move or the velocity that is being made to obey the constraints */
    Vec3d *bond;   /* [link] */
    double *values;
} Solver;

/* A thread always takes the same atoms and links, so it needs no barrier to read what it has written of them.
 */
#define FOR_OWN(n, solver, count) /* NOLINTNEXTLINE(bugprone-macro-parentheses) */ \
    NO_UNROLL for (int n = lane_in((solver)->team); (n) < (count); (n) += lanes_of((solver)->team))
#define FOR_OWN_ATOMS(n, solver) FOR_OWN(n, solver, (solver)->atom_count)
#define FOR_OWN_LINKS(k, solver) FOR_OWN(k, solver, (solver)->link_count)

INLINE Solver solver_create(Team team, const PieceArguments *work, const Pattern *pattern, char *workspace) {
    PieceAtom *atoms = (PieceAtom *)(void *)workspace;
    Vec3d *change = (Vec3d *)(void *)(atoms + pattern->atoms), *bond = change + pattern->atoms;
    Solver solver = {team,
                     &work->state,
                     pattern,
                     TABLE_OF(pattern, PieceLink, pattern->links_at),
                     pattern->atoms,
                     pattern->links,
                     work->has_unit_masses,
                     true,
                     atoms,
                     change,
                     bond,
                     (double *)(void *)(bond + pattern->links)};
    return solver;
}

INLINE double mobility(const Solver *solver, int atom) {
    const double inverse_mass = solver->atoms[atom].motion.inverse_mass;
    return solver->has_unit_masses ? minimizer_inverse_mass(inverse_mass) : inverse_mass;
}

INLINE Vec3d change_along(const Solver *solver, PieceLink link) {
    return vec3d_sub(solver->change[link.to], solver->change[link.from]);
}

INLINE void report_link(const Solver *solver, PieceLink link) {
    report_fault(solver->state, FAULT_CONSTRAINT, solver->atoms[link.from].id, solver->atoms[link.to].id);
}

/* ---- The matrix ---- */

/* A GPU's thread would wait for each update and then for its values, so it fetches a phase's first one early.
 */
INLINE void run_program(const Solver *solver, Program program, bool divides) {
    const int32_t *ends = TABLE_OF(solver->pattern, int32_t, program.ends_at);
    const Update *updates = TABLE_OF(solver->pattern, Update, program.updates_at);
    const int lane = lane_in(solver->team);
    double *values = solver->values;
    Update early = updates[lesser(lane, program.updates)];
    NO_UNROLL
    for (int phase = 0, begin = 0, end = ends[0]; phase < program.phases; phase++) {
        Update update = early;
        int next_end = ends[phase + 1];
        early = updates[lesser(end + lane, program.updates)];
        NO_UNROLL
        for (int n = begin + lane; n < end; update = updates[lesser(n, end)]) {
            double factor =
                divides ? values[update.a] / values[update.pivot] : values[update.a] * values[update.pivot];
            values[update.target] = FUSED_DOUBLE(-factor, values[update.b], values[update.target]);
            n += lanes_of(solver->team);
        }
        begin = end;
        end = next_end;
        team_wait(solver->team);
    }
}

/* Finds the bonds, each to its nearest image, and factors their matrix. */
INLINE void factor_matrix(const Solver *solver) {
    const Pattern *pattern = solver->pattern;
    const Meeting *meetings = TABLE_OF(pattern, Meeting, pattern->meetings_at);
    const Metric *box = metric_in(solver->state);
    const int meeting_count = pattern->meetings, entry_count = pattern->values - 2 * solver->link_count;
    double *diagonal = solver->values + solver->link_count, *entries = diagonal + solver->link_count;
    FOR_OWN_LINKS(k, solver) {
        PieceLink link = solver->links[k];
        const int64_t *from = solver->atoms[link.from].position, *to = solver->atoms[link.to].position;
        Vec3d bond = solver->bond[k] = to_length(box, vec3d((double)position_difference(to[0], from[0]),
                                                            (double)position_difference(to[1], from[1]),
                                                            (double)position_difference(to[2], from[2])));
        diagonal[k] = DIAGONAL_WEIGHT * (mobility(solver, link.from) + mobility(solver, link.to)) *
                      vec3d_dot(bond, bond);
    }
    team_wait(solver->team);
    FOR_OWN(n, solver, entry_count) {
        Meeting at = meetings[lesser(n, meeting_count)]; /* the spare one has a sign of 0 */
        entries[n] =
            at.sign * mobility(solver, at.atom) * vec3d_dot(solver->bond[at.first], solver->bond[at.second]);
    }
    team_wait(solver->team);
    run_program(solver, pattern->factor, true);
    FOR_OWN_LINKS(k, solver) diagonal[k] = 1 / diagonal[k];
    team_wait(solver->team);
}

/* The right-hand side says by how much each bond . change_along() is to grow. It must be behind a barrier. */
INLINE void find_impulses(const Solver *solver) {
    run_program(solver, solver->pattern->solve, false);
}

INLINE double impulse_along(const Solver *solver, int k) {
    return solver->values[k] * solver->values[solver->link_count + k];
}

/* What the impulses do to one atom, if each acts along its link's bond. */
INLINE Vec3d effect_on(const Solver *solver, int atom) {
    const int32_t *start = TABLE_OF(solver->pattern, int32_t, solver->pattern->arm_starts_at) + atom;
    const int32_t *arms = TABLE_OF(solver->pattern, int32_t, solver->pattern->arms_at);
    Vec3d sum = vec3d(0, 0, 0);
    for (int n = start[0]; n < start[1]; n++) {
        double impulse = impulse_along(solver, arms[n] >> 1);
        sum = vec3d_step(sum, arms[n] & 1 ? impulse : -impulse, solver->bond[arms[n] >> 1]);
    }
    return vec3d_scale(mobility(solver, atom), sum);
}

INLINE void correct_changes(const Solver *solver) {
    find_impulses(solver);
    FOR_OWN_ATOMS(n, solver) solver->change[n] = vec3d_step(solver->change[n], 1, effect_on(solver, n));
    team_wait(solver->team);
}

/* ---- Velocities and positions ---- */

/* RATTLE: removes from the changes whatever would stretch a link. It begins with a barrier. */
INLINE void project_changes(const Solver *solver) {
    team_wait(solver->team);
    FOR_OWN_LINKS(k, solver)
    solver->values[k] = -vec3d_dot(solver->bond[k], change_along(solver, solver->links[k]));
    team_wait(solver->team);
    correct_changes(solver);
}

/* It ends with no barrier. */
INLINE void project_velocities(const Solver *solver) {
    FOR_OWN_ATOMS(n, solver) solver->change[n] = velocity_of(solver->atoms[n].motion);
    project_changes(solver);
    FOR_OWN_ATOMS(n, solver) set_velocity(&solver->atoms[n].motion, solver->change[n]);
}

/* False for NaN too. */
INLINE bool has_length(Vec3d bond, double length, double tolerance) {
    return fabs(vec3d_dot(bond, bond) - length * length) <= 2 * tolerance * length * length;
}

/* Sets the right-hand side that would bring the links to their lengths, after the atoms have moved by their
 * changes. Each error is weighed by how far its link has turned or stretched, so that the step is Newton's as
 * far as the diagonal goes. Returns whether any is too large. */
INLINE bool find_errors(Solver *solver, bool is_last) {
    bool errs = false;
    FOR_OWN_LINKS(k, solver) {
        PieceLink link = solver->links[k];
        Vec3d old = solver->bond[k], now = vec3d_step(old, 1, change_along(solver, link));
        double error = 0.5 * (link.length * link.length - vec3d_dot(now, now));
        solver->values[k] = error * vec3d_dot(old, old) / vec3d_dot(old, now);
        if (has_length(now, link.length, LINK_TOLERANCE))
            continue;
        errs = true;
        if (is_last)
            report_link(solver, link);
    }
    errs = team_any(solver->team, errs);
    solver->is_sound = solver->is_sound && !(errs && is_last);
    return errs;
}

/* SHAKE: corrects the changes, along the present bonds, until they keep the lengths. There is always one
 * sweep, so that no small error is left to build up. It begins with a barrier. */
INLINE void shake_changes(Solver *solver) {
    team_wait(solver->team);
    NO_UNROLL
    for (int sweep = 0; (find_errors(solver, sweep == MOST_SWEEPS) || sweep == 0) && sweep < MOST_SWEEPS;
         sweep++)
        correct_changes(solver);
}

INLINE void move_by_changes(const Solver *solver) {
    const Metric *box = metric_in(solver->state);
    FOR_OWN(n, solver, solver->is_sound ? solver->atom_count : 0) {
        PieceAtom *atom = &solver->atoms[n];
        Vec3d fine = to_fine_units(box, solver->change[n]);
        const double by[3] = {fine.x, fine.y, fine.z};
        if (!is_short_move(fine)) {
            report_fault(solver->state, FAULT_TOO_FAST, atom->id, atom->id);
            continue;
        }
        UNROLL
        for (int axis = 0; axis < 3; axis++)
            atom->position[axis] = (int64_t)((uint64_t)atom->position[axis] + nearest_whole(by[axis]));
    }
    team_wait(solver->team);
}

#endif
