/* What of pairs, listed or not, does not depend on the shape of a back end's pair list. */
#ifndef SLABMD_FORCES_PAIR_PAIR_KERNELS_H
#define SLABMD_FORCES_PAIR_PAIR_KERNELS_H

#include "forces/view.h"
#include "forces/virial.h"
#include "physics/listed_pair.h"

/* What becomes of a pair's force that cannot be held, in quanta. Dynamics cannot go on. A minimiser needs
 * only its direction, and a NaN, which comes of a very close contact, counts as repulsion. */
INLINE Vec capped_force(const ForceView *view, Fault fault, int i, int j, bool attracts, Vec d) {
    float r2 = vec_dot(d, d), cap = (attracts ? -0.5f : 0.5f) * LARGEST_FIXED;
    if (view->field.caps_forces && r2 > 1e-30f)
        return vec_scale(cap * inverse_root(r2), d);
    report_atoms(view, fault, i, j);
    return vec(0.0f, 0.0f, 0.0f);
}

/* A hydrogen without a Lennard-Jones term is drawn into an oxygen by a force that has no bound. So a
 * minimiser limits any attraction within a distance at which no two atoms belong, and the atoms around them
 * can then push them apart. */
INLINE float without_fusion(const ForceView *view, float force_over_r, Vec d) {
    float r2 = vec_dot(d, d);
    return r2 < view->field.fusion_distance2 && r2 > 1e-30f && force_over_r < 0.0f
               ? fmaxf(force_over_r, -2.0f * inverse_root(r2))
               : force_over_r;
}

/* The force of a pair on atom i, however strong. */
INLINE FixedForce strong_pair_force(const ForceView *view, int i, int j, float force_over_r, Vec d) {
    force_over_r = without_fusion(view, force_over_r, d);
    if (fits_fixed(vec_scale(force_over_r * FIXED_PER_UNIT, d)))
        return exact_fixed(force_over_r, d);
    return round_fixed(capped_force(view, FAULT_PAIR, i, j, force_over_r < 0.0f, d));
}

/* On atom i, which is at `position`. The partner's is exactly the opposite. */
INLINE FixedForce listed_pair_force(const ForceView *view, int i, Position position, ListedPair pair) {
    const FieldTables *field = &view->field;
    const Parameters *row = &field->parameters[pair.row];
    Position other = view->atoms.position[pair.partner];
    Vec d = separation(box_of(view), position, other);
    ListedResult result = listed_evaluate(&field->pairs, row, position.tag, other.tag, vec_dot(d, d));
    if (nears_half_box(position, other)) {
        if (row->style >= STYLE_BOND_HARMONIC) /* pairs just take the nearest image */
            report_atoms(view, FAULT_HALF_BOX, i, pair.partner);
        d = mean_separation(box_of(view), position, other);
    }
    Vec force = vec_scale(result.force_over_r * field->fixed_per_force, d);
    if (result.broken || !fits_fixed(force))
        force = capped_force(view, result.broken ? FAULT_FENE : FAULT_PAIR, i, pair.partner,
                             result.broken || result.force_over_r < 0.0f, d);
    return round_fixed(force);
}

/* Of every `lanes`-th listed pair of atom i, from `lane` on. */
INLINE FixedForce listed_forces(const ForceView *view, int i, Position position, int lane, int lanes) {
    Range range = view->lists.listed_range[i];
    FixedForce total = {0, 0, 0};
    NO_UNROLL
    for (int n = lane; n < range.count; n += lanes) {
        ListedPair pair = view->lists.listed[range.first + n];
        if (pair.partner >= 0)
            fixed_add(&total, listed_pair_force(view, i, position, pair));
    }
    return total;
}

typedef struct {
    Sum lj, coulomb, edge;
    Virial virial;
} PairSums;

INLINE void pair_sums_add(PairSums *sums, PairEnergy energy) {
    sum_add_float(&sums->lj, energy.lj);
    sum_add_float(&sums->coulomb, energy.coulomb);
    sum_add_float(&sums->edge, energy.edge);
}

INLINE void measure_pair(const ForceView *view, Position a, Position b, PairSums *sums) {
    const PairModel *model = &view->field.pairs;
    Vec d = separation(box_of(view), a, b);
    float r2 = vec_dot(d, d);
    if (!(r2 < model->cutoff2))
        return;
    PairTerms terms = pair_terms(model, LJ_GENERAL, a.tag, b.tag);
    virial_add(&sums->virial, d, vec_scale(general_force_over_r(model, terms, r2), d));
    pair_sums_add(sums, pair_energy(model, terms, r2));
}

INLINE void accumulate_pairs(const State *state, const PairSums *sums) {
    accumulate_sum(state, SUM_LJ, sums->lj);
    accumulate_sum(state, SUM_COULOMB, sums->coulomb);
    accumulate_sum(state, SUM_EDGE, sums->edge);
    accumulate_virial(state, &sums->virial);
}

INLINE void measure_listed_pairs(const ForceView *view, int i) {
    if (i >= atom_count(&view->state))
        return;
    PairSums sums = {{0, 0}, {0, 0}, {0, 0}, no_virial()};
    Sum bond = {0, 0}, angle = {0, 0};
    Position position = view->atoms.position[i];
    Range range = view->lists.listed_range[i];
    for (int n = range.first; n < range.first + range.count; n++) {
        ListedPair pair = view->lists.listed[n];
        if (pair.partner < i)
            continue;
        Position other = view->atoms.position[pair.partner];
        Vec d = separation(box_of(view), position, other);
        const Parameters *row = &view->field.parameters[pair.row];
        ListedResult result =
            listed_evaluate(&view->field.pairs, row, position.tag, other.tag, vec_dot(d, d));
        d = mean_separation(box_of(view), position, other);
        virial_add(&sums.virial, d, vec_scale(result.force_over_r, d));

        pair_sums_add(&sums, result.pair);
        if (row->style == STYLE_UREY_BRADLEY)
            sum_add_float(&angle, result.bond);
        else
            sum_add_float(&bond, result.bond);
    }
    accumulate_pairs(&view->state, &sums);
    accumulate_sum(&view->state, SUM_BOND, bond);
    accumulate_sum(&view->state, SUM_ANGLE, angle);
}

#define PAIR_KERNELS(X) X(measure_listed_pairs, ForceView, is_idle)
PAIR_KERNELS(DECLARE_KERNEL)

#endif
