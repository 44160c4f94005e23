/* Constant pressure by stochastic cell rescaling (Bernetti and Bussi, 2020). At each coupling x, y and z are
 * multiplied by exp(e), each with its own strain
 *
 *     e = m (P V - P0 V + kT) + sqrt(2 m kT) R,
 *
 * where R is a normal number. The first term is the drive. It is the slope of the enthalpy, and the kT in it
 * comes from measuring volumes by their logarithm. Whatever the mobility m is, the volume then has the right
 * distribution. But if m is too small the box never settles, and if it is too large the box swings. The right
 * m is the inverse of the material's stiffness, which differs a millionfold between a gas and a metal. So the
 * barostat probes it: one step after a strain, it takes the pressure again, and sees how much that has
 * changed.
 *
 * A body is a constraint group or a free atom. It follows the box with its centre of mass, and keeps its
 * shape. P V is that of the centres. Atoms with coupled constraints follow it one by one, and are then
 * pulled back to their lengths; their P V includes the constraint forces. */
#ifndef SLABMD_MD_COUPLE_BAROSTAT_KERNELS_H
#define SLABMD_MD_COUPLE_BAROSTAT_KERNELS_H

#include "md/observe/kinetics.h"
#include "physics/corrections.h"

/* A probe sees the stiffness before the atoms have found new places. What lasts of it is nearly all in a
 * crystal, a third in water, and far less in molecules with stiff bonds. The mobility goes by a share that
 * suits all of them. */
#define RELAXATION 8.0
#define FIRST_STRAIN 1e-4 /* when nothing is known of the material */

/* The last coupling. */
typedef struct {
    double strain[3];
    double pv[3];        /* before it, and without the corrections */
    double second_order; /* the part of its work that was estimated */
    double slowing[3];   /* what a velocity gains, as a fraction */
    bool is_driven;      /* the drive was far above the noise, as it is before the box has settled */
} Strain;

typedef struct {
    union {
        State state;
        VerletArguments verlet;
    };
    Strain *last;
    int dimensions, coupled_axes; /* so many, from x on, are scaled alike */
    bool moves[3];
    double pressure[3]; /* P0, as an energy density */
    double share;       /* of the time constant, from one coupling to the next */

    double boltzmann;
    Ramp temperature;
    uint64_t seed;
    Corrections corrections;
} BarostatArguments;

/* ---- Each body ---- */

typedef struct {
    double mass;
    Vec3d velocity;
    Vec3d arm[MAX_GROUP_ATOMS]; /* from the centre to each atom */
} Centre;

INLINE Centre centre_of(const Bodies *body) {
    Centre centre = {0, {0, 0, 0}, {{0, 0, 0}}};
    Vec3d moment = vec3d(0, 0, 0);
    FOR_ATOMS(n, &body->state) {
        centre.mass += mass_in_body(body, n);
        moment = vec3d_step(moment, mass_in_body(body, n), body->start[n]);
        centre.velocity =
            vec3d_step(centre.velocity, mass_in_body(body, n), velocity_of(body->state.motion[n]));
    }
    centre.velocity = vec3d_scale(1 / centre.mass, centre.velocity);
    FOR_ATOMS(n, &body->state) centre.arm[n] = vec3d_step(body->start[n], -1 / centre.mass, moment);
    return centre;
}

INLINE Vec3d by_axis(Vec3d a, Vec3d b) {
    return vec3d(a.x * b.x, a.y * b.y, a.z * b.z);
}

/* What turns the virial of the atoms into P V of the centres: their motion, with its half kicks
 * (md/observe/kinetics.h), less the virial of the forces about each centre. */
INLINE void sum_body_pv(const VerletArguments *verlet, const Bodies *body, Shape shape) {
    (void)shape;
    Centre centre = centre_of(body);
    Vec3d pv = vec3d_scale(centre.mass, by_axis(centre.velocity, centre.velocity)), impulse = vec3d(0, 0, 0);
    FOR_ATOMS(n, &body->state) {
        Vec3d force = force_in_body(verlet, body, n);
        pv = vec3d_sub(pv, by_axis(centre.arm[n], force));
        impulse = vec3d_step(impulse, 0.5 * verlet->dt, force);
    }
    pv = vec3d_step(pv, 1 / centre.mass, by_axis(impulse, impulse));
    accumulate(&verlet->state, SUM_OWN, pv.x);
    accumulate(&verlet->state, SUM_OWN + 1, pv.y);
    accumulate(&verlet->state, SUM_OWN + 2, pv.z);
}

BODY_KERNEL(sum_pv, VerletArguments, sum_body_pv)

/* Positions are fractions of the box, so the new box has stretched the body too, and its arms must be mended.
 * The centre's velocity is scaled inversely, which keeps the volume of phase space. */
INLINE void strain_body(const BarostatArguments *barostat, const Bodies *body, Shape shape) {
    const AtomArrays *atoms = &barostat->verlet.atoms;
    const double *gain = barostat->last->slowing;
    const Vec3d slowing = vec3d(gain[0], gain[1], gain[2]);
    (void)shape;
    Centre centre = centre_of(body);
    FOR_ATOMS(n, &body->state) {
        int i = body->group.atom[n];
        displace_atom(&barostat->state, atoms, i, by_axis(slowing, centre.arm[n]));
        set_velocity(&atoms->motion[i],
                     vec3d_step(velocity_of(body->state.motion[n]), 1, by_axis(slowing, centre.velocity)));
    }
}

BODY_KERNEL(strain_bodies, BarostatArguments, strain_body)

/* ---- One thread ---- */

/* Keeps of a vector only what the barostat may change: axes that are scaled alike get their mean. */
INLINE Vec3d along_free_axes(const BarostatArguments *barostat, const double values[3]) {
    double mean = 0, kept[3];
    for (int axis = 0; axis < 3; axis++)
        mean += axis < barostat->coupled_axes ? values[axis] / barostat->coupled_axes : 0;
    for (int axis = 0; axis < 3; axis++)
        kept[axis] = !barostat->moves[axis] ? 0 : axis < barostat->coupled_axes ? mean : values[axis];
    return vec3d(kept[0], kept[1], kept[2]);
}

INLINE double present_pv(const State *state, int axis) {
    return total_of(state, SUM_VIRIAL + axis) + total_of(state, SUM_OWN + axis);
}

/* The slope of a least-squares line through the probes. */
INLINE double fitted_stiffness(const Stiffness *sums) {
    return sums->strain2 > 0 ? sums->response / sums->strain2 : 0;
}

/* By how much P V falls per unit of strain. The pressure also jitters by itself, and while that hides the
 * answer, the stiffer guess is the safe one. It makes the strains smaller than they could be, but never so
 * small that the next probes tell nothing. */
INLINE double safe_stiffness(const Stiffness *sums) {
    double slope = fitted_stiffness(sums), most = sqrt(sums->change2 / sums->strain2);
    double error = sqrt(fmax(most * most - slope * slope, 0.0) / sums->probes);
    return fmin(most, fabs(slope) + 2 * error);
}

/* The pressure's jitter makes the drive noisy too, so a finite step would spread the volume too widely. This
 * takes as much variance out of the noise as the drive brings, along the drive's direction. Both are in units
 * of the noise's spread. */
INLINE Vec3d allow_for_drive(Vec3d drive, Vec3d noise) {
    double drive2 = vec3d_dot(drive, drive);
    double taken =
        drive2 < 1 ? 1 / (1 + sqrt(1 - drive2)) : 1 / drive2; /* leaves sqrt(1 - drive2) of it, or none */
    return vec3d_step(noise, -taken * vec3d_dot(drive, noise), drive);
}

INLINE double largest_part(Vec3d v) {
    return fmax(fabs(v.x), fmax(fabs(v.y), fabs(v.z)));
}

/* A box far from its pressure must not rush there, since atoms that touch would be pushed into each other. In
 * an ideal gas none touch, and its whole stiffness is the 2 P V that comes from scaling the velocities. */
INLINE double largest_drive(double pv, double stiffness) {
    double gas_share = fmin(2 * fabs(pv) / stiffness, 1.0);
    return 0.004 + 0.02 * gas_share * gas_share;
}

INLINE Vec3d draw_strain(const BarostatArguments *barostat, Strain *last) {
    const State *state = &barostat->state;
    double volume = box_volume(&state->control->box), excess[3], most_p0v = 0;
    double heat = barostat->boltzmann * ramp_at(barostat->temperature, current_step(state));
    double extra_virial = corrections_at(&barostat->corrections, volume).virial;
    for (int axis = 0; axis < 3; axis++) {
        double p0v = barostat->pressure[axis] * volume;
        last->pv[axis] = present_pv(state, axis);
        excess[axis] = last->pv[axis] + extra_virial / barostat->dimensions - p0v + heat;
        most_p0v = fmax(most_p0v, barostat->moves[axis] ? fabs(p0v) : 0.0);
    }

    const Stiffness *probes = &state->control->history.stiffness;
    if (!(probes->change2 > 0 && probes->strain2 > 0)) {
        Vec3d toward = along_free_axes(barostat, excess);
        last->is_driven = true;
        return vec3d_scale(largest_part(toward) > 0 ? FIRST_STRAIN / largest_part(toward) : 0, toward);
    }

    /* An ideal gas has the stiffness P0 V for each dimension, and all of that lasts. It makes the mobility
     * fall as the box grows, and a random walk gathers where its steps are short. The drive makes up for
     * that. */
    double probed = safe_stiffness(probes), as_gas = barostat->dimensions * most_p0v;
    double stiffness = probed / RELAXATION + as_gas, mobility = barostat->share / stiffness;
    for (int axis = 0; axis < 3; axis++)
        excess[axis] -= heat * as_gas / stiffness;
    Vec3d drive = vec3d_scale(mobility, along_free_axes(barostat, excess));

    /* A box that has settled must not feel the limit, so that stays above the noise. */
    double largest = largest_part(drive), spread = sqrt(2 * mobility * heat);
    double allowed =
        fmax(largest_drive(largest_part(along_free_axes(barostat, last->pv)), probed), 1.5 * spread);
    if (largest > allowed)
        drive = vec3d_scale(allowed / largest, drive);
    last->is_driven = largest > 3 * spread;
    if (!(spread > 0))
        return drive;

    float normal[3];
    random_normals(random_bits(barostat->seed, RANDOM_BAROSTAT, 0, current_step(state)), normal);
    const double noise[3] = {normal[0], normal[1], normal[2]};
    return vec3d_step(drive, spread,
                      allow_for_drive(vec3d_scale(1 / spread, drive), along_free_axes(barostat, noise)));
}

/* The work is -e (P V), by the trapezoid rule. The rule's second point is estimated, until a probe has it. */
INLINE void strain_box(const BarostatArguments *barostat, int thread) {
    (void)thread;
    const State *state = &barostat->state;

    Strain *last = barostat->last;
    Vec3d e = draw_strain(barostat, last);
    const double strain[3] = {e.x, e.y, e.z};
    double factor[3], work = last->second_order =
                          0.5 * fitted_stiffness(&state->control->history.stiffness) * vec3d_dot(e, e);
    for (int axis = 0; axis < 3; axis++) {
        factor[axis] = exp(strain[axis]);
        last->strain[axis] = strain[axis];
        last->slowing[axis] = 1 / factor[axis] - 1;
        work -= strain[axis] * last->pv[axis];
    }
    CorrectionTerms was = corrections_at(&barostat->corrections, box_volume(&state->control->box));
    scale_box(state, factor);
    CorrectionTerms now = corrections_at(&barostat->corrections, box_volume(&state->control->box));
    note_work(state, work + (now.lj - was.lj) + (now.coulomb - was.coulomb));
}

/* In the step after a strain. Old probes count for less and less, and are soon forgotten while the box is on
 * its way, since the material is then changing. */
INLINE void probe_stiffness(const BarostatArguments *barostat, int thread) {
    (void)thread;
    const State *state = &barostat->state;
    const Strain *last = barostat->last;
    double changes[3];
    for (int axis = 0; axis < 3; axis++)
        changes[axis] = present_pv(state, axis) - last->pv[axis];
    Vec3d strain = along_free_axes(barostat, last->strain), change = along_free_axes(barostat, changes);
    if (!(vec3d_dot(strain, strain) > 0)) /* the run has begun since, or nothing drives a box at 0 K */
        return;
    note_work(state, -0.5 * vec3d_dot(strain, change) - last->second_order);

    Stiffness *sums = &state->control->history.stiffness;
    double kept = last->is_driven ? 0.5 : 0.98;
    sums->probes = kept * sums->probes + 1;
    sums->strain2 = kept * sums->strain2 + vec3d_dot(strain, strain);
    sums->response = kept * sums->response - vec3d_dot(strain, change);
    sums->change2 = kept * sums->change2 + vec3d_dot(change, change);
}

#define BAROSTAT_KERNELS(X)                      \
    X(sum_pv, VerletArguments, is_idle)          \
    X(strain_box, BarostatArguments, is_idle)    \
    X(strain_bodies, BarostatArguments, is_idle) \
    X(probe_stiffness, BarostatArguments, is_idle)
BAROSTAT_KERNELS(DECLARE_KERNEL)

#endif
