/* What can be asked of a piece. A back end defines its Team (md/clusters/solver.h), includes this, and calls
 * work_on_piece() for each Task. */
#ifndef SLABMD_MD_CLUSTERS_JOBS_H
#define SLABMD_MD_CLUSTERS_JOBS_H

#include "forces/virial.h"
#include "md/clusters/solver.h"

/* Where two cores meet, each has solved the link between them by itself. */
#define SEAM_TOLERANCE 1e-5

/* ---- Velocity Verlet's stages ---- */

typedef Solver Bodies;

INLINE void kick(const VerletArguments *verlet, Solver *solver, Shape shape) {
    (void)shape;
    FOR_OWN_ATOMS(n, solver) half_kick(verlet, &solver->atoms[n].motion, solver->atoms[n].force);
}

INLINE void project(Solver *solver, Shape shape) {
    (void)shape;
    project_velocities(solver);
}

/* Of this thread's atoms in the core, in the unit of VerletArguments.work. */
INLINE int64_t own_kinetic_energy(const Solver *solver) {
    int64_t energy = 0;
    FOR_OWN(n, solver, solver->pattern->core)
    energy += llrint(0x1p32 * kinetic_energy(solver->atoms[n].motion));
    return energy;
}

/* What the velocities lose by the first projection is not the thermostat's doing. */
INLINE void apply_friction(const VerletArguments *verlet, Solver *solver, Shape shape) {
    (void)shape;
    const int64_t step = current_step(&verlet->state);
    const float noise = noise_gain(verlet, step);
    factor_matrix(solver);
    project_velocities(solver);
    int64_t before = own_kinetic_energy(solver);
    FOR_OWN_ATOMS(n, solver) {
        PieceAtom *atom = &solver->atoms[n];
        friction_step(verlet->friction[atom->kind], noise, friction_bits(verlet, atom->id, step),
                      &atom->motion);
    }
    project_velocities(solver);
    if (lane_in(solver->team) < solver->pattern->core)
        atomic_add(&verlet->work[(uint32_t)solver->atoms[lane_in(solver->team)].id % WORK_STRIPES],
                   own_kinetic_energy(solver) - before);
}

INLINE void drift(const VerletArguments *verlet, Solver *solver, Shape shape, int halves) {
    (void)shape;
    const double time = 0.5 * halves * verlet->dt, rate = 1 / time;
    FOR_OWN_ATOMS(n, solver) solver->change[n] = vec3d_scale(time, velocity_of(solver->atoms[n].motion));
    shake_changes(solver);
    FOR_OWN_ATOMS(n, solver) set_velocity(&solver->atoms[n].motion, vec3d_scale(rate, solver->change[n]));
    move_by_changes(solver);
}

/* keep_result() does this. */
INLINE void displace(const VerletArguments *verlet, Solver *solver, Shape shape) {
    (void)verlet, (void)solver, (void)shape;
}

#include "md/integrate/verlet_stages.h"

INLINE void check_seams(const Solver *solver) {
    const int core = solver->pattern->core;
    FOR_OWN(k, solver, core < solver->atom_count ? solver->link_count : 0) {
        PieceLink link = solver->links[k];
        if (link.from < core && link.to >= core && !has_length(solver->bond[k], link.length, SEAM_TOLERANCE))
            report_link(solver, link);
    }
}

/* ---- Forces ---- */

/* In quanta, over a mass. */
INLINE Vec3d free_acceleration(const Solver *solver, int atom) {
    Vec force = solver->atoms[atom].force;
    return vec3d_scale(mobility(solver, atom), vec3d(force.x, force.y, force.z));
}

/* Leaves in the changes what the constraints allow of the accelerations. */
INLINE void project_accelerations(const Solver *solver) {
    FOR_OWN_ATOMS(n, solver) solver->change[n] = free_acceleration(solver, n);
    project_changes(solver);
}

INLINE void find_net_forces(const Solver *solver) {
    project_accelerations(solver);
    FOR_OWN_ATOMS(n, solver) {
        Vec3d force = vec3d_scale(1 / mobility(solver, n), solver->change[n]);
        solver->atoms[n].force = vec((float)force.x, (float)force.y, (float)force.z);
    }
}

INLINE Vec3d velocity_along(const Solver *solver, PieceLink link) {
    return vec3d_sub(velocity_of(solver->atoms[link.to].motion),
                     velocity_of(solver->atoms[link.from].motion));
}

/* The forces are those of constraint_forces() in physics/constraints.h. */
INLINE void add_up_virial(const PieceArguments *work, const Solver *solver) {
    const double quantum = 1 / (double)work->verlet.fixed_per_force;
    const double kick_time = work->state.control->history.has_stepped ? 0.5 * work->verlet.dt : 0;
    project_accelerations(solver);
    FOR_OWN_LINKS(k, solver) {
        PieceLink link = solver->links[k];
        Vec3d pull = vec3d_sub(free_acceleration(solver, link.to), free_acceleration(solver, link.from));
        Vec3d rate = velocity_along(solver, link),
              extra = vec3d_scale(kick_time * quantum, change_along(solver, link));
        solver->values[k] =
            -quantum * vec3d_dot(solver->bond[k], pull) - vec3d_dot(rate, rate) - vec3d_dot(extra, extra);
    }
    team_wait(solver->team);
    find_impulses(solver);
    Virial virial = no_virial();
    FOR_OWN_LINKS(k, solver) {
        if (solver->links[k].from < solver->pattern->core)
            virial_add_double(&virial, solver->bond[k],
                              vec3d_scale(impulse_along(solver, k), solver->bond[k]));
    }
    UNROLL
    for (int part = 0; part < TENSOR_PARTS; part++)
        if (part < work->sum_count)
            accumulate_sum(&work->state, work->first_sum + part, virial.part[part]);
}

/* ---- After the atoms have been moved as if they were free ---- */

/* A change of the box does the work that the pressure says only if it keeps the volume of phase space. So
 * where the impulses shorten a link, they speed up its turning, as a skater's arms do. This overwrites the
 * bonds. */
INLINE void keep_angular_momenta(const Solver *solver) {
    FOR_OWN_LINKS(k, solver) solver->bond[k] = velocity_along(solver, solver->links[k]);
    team_wait(solver->team);
    FOR_OWN_ATOMS(n, solver) {
        Motion *motion = &solver->atoms[n].motion;
        set_velocity(motion, vec3d_sub(velocity_of(*motion), effect_on(solver, n)));
    }
}

/* Takes the shortest way back to the lengths. The bonds are found anew in each sweep, so it may be a long
 * one. */
INLINE void restore_lengths(const PieceArguments *work, Solver *solver) {
    NO_UNROLL
    for (int sweep = 0;; sweep++) {
        FOR_OWN_ATOMS(n, solver) solver->change[n] = vec3d(0, 0, 0);
        team_wait(solver->team);
        if ((!find_errors(solver, sweep == MOST_SWEEPS) && sweep > 0) || sweep == MOST_SWEEPS)
            return;
        correct_changes(solver);
        if (work->is_strained)
            keep_angular_momenta(solver);
        move_by_changes(solver);
        factor_matrix(solver);
    }
}

/* ---- A task ---- */

INLINE void load_piece(const PieceArguments *work, const Solver *solver, int first_slot) {
    const AtomArrays *atoms = &work->verlet.atoms;
    const int home = home_count(&work->state);
    FOR_OWN_ATOMS(n, solver) {
        int i = index_of(atoms, work->ids[first_slot + n]);
        bool is_home = i >= 0 && i < home;
        PieceAtom atom = is_home ? piece_atom(atoms, i, i) : work->slots[first_slot + n];
        atom.place = is_home && n < solver->pattern->core ? i : -1;
        solver->atoms[n] = atom;
    }
    team_wait(solver->team);
}

INLINE void do_job(const PieceArguments *work, Solver *solver) {
    const VerletArguments *verlet = &work->verlet;
    const PieceJob job = work->job;
    if (job == JOB_VERLET) {
        if (verlet->finishes)
            check_seams(solver);
        verlet_stages(verlet, solver, SHAPE_GROUP);
    }
    if (job == JOB_NET_FORCE || (job == JOB_VERLET && !verlet->starts))
        find_net_forces(solver);
    if (job == JOB_VIRIAL)
        add_up_virial(work, solver);
    if (job == JOB_RESTORE)
        restore_lengths(work, solver);
    if (job == JOB_RESTORE || job == JOB_PROJECT)
        project_velocities(solver);
}

/* `pattern` is the task's, or a copy that is behind a barrier. The workspace has its workspace_bytes(). */
INLINE void work_on_piece(const PieceArguments *work, Team team, Task task, const Pattern *pattern,
                          char *workspace) {
    Solver solver = solver_create(team, work, pattern, workspace);
    load_piece(work, &solver, task.first_slot);
    if (!work->converged_step || *work->converged_step < 0) {
        factor_matrix(&solver);
        do_job(work, &solver);
    }
    FOR_OWN_ATOMS(n, &solver) work->slots[task.first_slot + n] = solver.atoms[n];
}

#endif
