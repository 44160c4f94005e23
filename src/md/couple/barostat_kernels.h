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
 * changed. md/couple/strain_kernels.h says how the atoms follow the box. */
#ifndef SLABMD_MD_COUPLE_BAROSTAT_KERNELS_H
#define SLABMD_MD_COUPLE_BAROSTAT_KERNELS_H

#include "md/couple/strain_kernels.h"
#include "physics/timetable.h"

/* A probe sees the stiffness before the atoms have found new places. What lasts of it is nearly all in a
 * crystal, a third in water, and far less in molecules with stiff bonds. The mobility goes by a share that
 * suits all of them. */
#define RELAXATION 8.0
#define FIRST_STRAIN 1e-4 /* when nothing is known of the material */

/* What the last coupling knew, beside its Strain. */
typedef struct {
    double pv[3];        /* before it, and without the corrections */
    double second_order; /* the part of its work that was estimated */
    bool is_driven;      /* the drive was far above the noise, as it is before the box has settled */
} Attempt;

/* Every kernel here is one thread. */
typedef struct {
    union {
        State state;
        StrainArguments change;
    };
    Attempt *last;
    int dimensions, coupled_axes; /* so many, from x on, are scaled alike */
    bool moves[3];
    double pressure[3]; /* P0, as an energy density */
    double share;       /* of the time constant, from one coupling to the next */

    double boltzmann;
    Timetable temperature;
    uint64_t seed;
} BarostatArguments;

/* Keeps of a vector only what the barostat may change: axes that are scaled alike get their mean. */
INLINE Vec3d along_free_axes(const BarostatArguments *barostat, const double values[3]) {
    double mean = 0, kept[3];
    for (int axis = 0; axis < 3; axis++)
        mean += axis < barostat->coupled_axes ? values[axis] / barostat->coupled_axes : 0;
    for (int axis = 0; axis < 3; axis++)
        kept[axis] = !barostat->moves[axis] ? 0 : axis < barostat->coupled_axes ? mean : values[axis];
    return vec3d(kept[0], kept[1], kept[2]);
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

INLINE Vec3d draw_strain(const BarostatArguments *barostat, Attempt *last) {
    const State *state = &barostat->state;
    double volume = box_filled_volume(&state->control->box), excess[3], most_p0v = 0;
    double heat = barostat->boltzmann * timetable_at(&barostat->temperature, current_step(state));
    double extra_virial = corrections_at(&barostat->change.corrections, volume).virial;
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

    Attempt *last = barostat->last;
    Vec3d e = draw_strain(barostat, last);
    const double strain[3] = {e.x, e.y, e.z};
    double factor[3], work = last->second_order =
                          0.5 * fitted_stiffness(&state->control->history.stiffness) * vec3d_dot(e, e);
    for (int axis = 0; axis < 3; axis++) {
        factor[axis] = exp(strain[axis]);
        work -= strain[axis] * last->pv[axis];
    }
    note_work(state, work + apply_strain(&barostat->change, strain, factor));
}

/* In the step after a strain. Old probes count for less and less, and are soon forgotten while the box is on
 * its way, since the material is then changing. */
INLINE void probe_stiffness(const BarostatArguments *barostat, int thread) {
    (void)thread;
    const State *state = &barostat->state;
    const Attempt *last = barostat->last;
    double changes[3];
    for (int axis = 0; axis < 3; axis++)
        changes[axis] = present_pv(state, axis) - last->pv[axis];
    Vec3d strain = along_free_axes(barostat, barostat->change.last->strain),
          change = along_free_axes(barostat, changes);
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

#define BAROSTAT_KERNELS(X)                   \
    X(strain_box, BarostatArguments, is_idle) \
    X(probe_stiffness, BarostatArguments, is_idle)
BAROSTAT_KERNELS(DECLARE_KERNEL)

#endif
