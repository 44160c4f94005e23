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

/* One thread's share of the energies and the virial of pairs. It starts as zeros. */
typedef struct {
    Sum lj, coulomb, edge;
    Sum bond, angle; /* of listed pairs */
    Virial virial;
} PairSums;

INLINE void pair_sums_add(PairSums *sums, PairEnergy energy) {
    sum_add_float(&sums->lj, energy.lj);
    sum_add_float(&sums->coulomb, energy.coulomb);
    sum_add_float(&sums->edge, energy.edge);
}

INLINE void accumulate_pairs(const State *state, const PairSums *sums) {
    accumulate_sum(state, SUM_LJ, sums->lj);
    accumulate_sum(state, SUM_COULOMB, sums->coulomb);
    accumulate_sum(state, SUM_EDGE, sums->edge);
    accumulate_sum(state, SUM_BOND, sums->bond);
    accumulate_sum(state, SUM_ANGLE, sums->angle);
    accumulate_virial(state, &sums->virial);
}

/* The force on a listed pair's first atom. The partner's is exactly the opposite. Adds the energy and the
 * virial to `sums`, unless that is null. */
INLINE FixedForce listed_pair_force(const ForceView *view, const Position *positions, ListedPair pair,
                                    PairSums *sums) {
    const FieldTables *field = &view->field;
    const Parameters *row = &field->parameters[pair.row];
    Position position = positions[pair.atom], other = positions[pair.partner];
    Vec d = separation(box_of(view), position, other);
    ListedResult result = listed_evaluate(&field->pairs, row, position.tag, other.tag, vec_dot(d, d));
    if (nears_half_box(position, other)) {
        if (row->style >= STYLE_BOND_HARMONIC) /* pairs just take the nearest image */
            report_atoms(view, FAULT_HALF_BOX, pair.atom, pair.partner);
        d = mean_separation(box_of(view), position, other);
    }
    if (sums) {
        virial_add(&sums->virial, d, vec_scale(result.force_over_r, d));
        pair_sums_add(sums, result.pair);
        sum_add_float(&sums->angle, row->style == STYLE_UREY_BRADLEY ? result.bond : 0.0f);
        sum_add_float(&sums->bond, row->style == STYLE_UREY_BRADLEY ? 0.0f : result.bond);
    }
    Vec force = vec_scale(result.force_over_r * field->fixed_per_force, d);
    if (result.broken || !fits_fixed(force))
        force = capped_force(view, result.broken ? FAULT_FENE : FAULT_PAIR, pair.atom, pair.partner,
                             result.broken || result.force_over_r < 0.0f, d);
    return round_fixed(force);
}

INLINE void add_opposite_forces(const ForceView *view, int i, int j, FixedForce force) {
    add_force(&view->atoms, i, force);
    add_force(&view->atoms, j, fixed_negated(force));
}

#endif
