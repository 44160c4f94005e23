/* The force between two atoms that are not excluded: Lennard-Jones plus screened Coulomb. It is given as a
 * force over a distance, positive for repulsion, so the force on atom a is that times a - b. */
#ifndef SLABMD_PHYSICS_PAIR_H
#define SLABMD_PHYSICS_PAIR_H

#include "physics/pair_model.h"
#include "physics/real.h"

/* What depends on the two atoms. `lj_cutoff2` is read only by LJ_GENERAL. */
typedef struct {
    Real repulsion, attraction, lj_cutoff2;
    Real charges; /* from charge_pair() */
} PairTerms;

/* A switching function S, and -r dS/dr. */
typedef struct {
    Real value, decay;
} Switching;

INLINE Switching lj_switching(const PairModel *model, Real r2, Real inverse_r) {
    Real along = model->lj_switch == SWITCH_IN_R ? r2 * inverse_r : r2;
    Real x = positive_part((along - model->switch_start) * model->switch_rate);
    Real bump = x - x * x, rate = along * model->switch_rate;
    Switching switching;
    if (model->lj_switch == SWITCH_IN_R) {
        switching.value = 1.0f - x * x * x * mul_add(x, mul_add(x, splat(6.0f), splat(-15.0f)), splat(10.0f));
        switching.decay = 30.0f * bump * bump * rate;
    } else {
        switching.value = 1.0f - x * x * mul_add(x, splat(-2.0f), splat(3.0f));
        switching.decay = 12.0f * bump * rate;
    }
    return switching;
}

INLINE Real lj_energy(PairTerms terms, Real inverse_r6) {
    return inverse_r6 * (terms.repulsion * (1.0f / 12) * inverse_r6 - terms.attraction * (1.0f / 6));
}

/* -r du/dr */
INLINE Real lj_virial(PairTerms terms, Real inverse_r6) {
    return inverse_r6 * mul_add(terms.repulsion, inverse_r6, -terms.attraction);
}

/* An energy u, and -r du/dr. */
typedef struct {
    Real energy, virial;
} PairPotential;

/* What CHARMM's force switch adds to r^-power / power (Steinbach and Brooks, 1994): a parabola in `root`,
 * which is r^(-power/2). */
INLINE PairPotential charmm_switch_change(const ForceSwitch *with, float power, Real root) {
    Real x = positive_part(with->start - root);
    PairPotential change = {(with->bend[0] * x * x - with->shift) * (1 / power), -with->bend[0] * x * root};
    return change;
}

/* In GROMACS's form the force gains a x^2 + b x^3, where x is how far the pair is into the switch. */
INLINE PairPotential gromacs_switched_lj(const PairModel *model, PairTerms terms, Real r2, Real inverse_r,
                                         Real inverse_r6) {
    const ForceSwitch *twelve = &model->force_switch[0], *six = &model->force_switch[1];
    PairPotential sum = {lj_energy(terms, inverse_r6), lj_virial(terms, inverse_r6)};
    Real a = mul_add(terms.repulsion, splat(twelve->bend[0]), terms.attraction * -six->bend[0]);
    Real b = mul_add(terms.repulsion, splat(twelve->bend[1]), terms.attraction * -six->bend[1]);
    Real r = r2 * inverse_r, x = positive_part(r - twelve->start);
    sum.energy -=
        x * x * x * (a * (1.0f / 3) + b * 0.25f * x) +
        (terms.repulsion * (twelve->shift * (1.0f / 12)) - terms.attraction * (six->shift * (1.0f / 6)));
    sum.virial = mul_add(x * x * r, mul_add(x, b, a), sum.virial);
    return sum;
}

/* Lennard-Jones under a switch, within the cutoff. Callers pay only for the part that they read. */
INLINE PairPotential switched_lj(const PairModel *model, PairTerms terms, Real r2, Real inverse_r,
                                 Real inverse_r6) {
    if (model->lj_switch < SWITCH_FORCE_GROMACS) {
        Switching switching = lj_switching(model, r2, inverse_r);
        Real energy = lj_energy(terms, inverse_r6);
        PairPotential product = {
            energy * switching.value,
            mul_add(lj_virial(terms, inverse_r6), switching.value, energy * switching.decay)};
        return product;
    }
    if (model->lj_switch == SWITCH_FORCE_GROMACS)
        return gromacs_switched_lj(model, terms, r2, inverse_r, inverse_r6);
    PairPotential sum = {lj_energy(terms, inverse_r6), lj_virial(terms, inverse_r6)};
    PairPotential repulsive = charmm_switch_change(&model->force_switch[0], 12, inverse_r6);
    PairPotential attractive =
        charmm_switch_change(&model->force_switch[1], 6, inverse_r * inverse_r * inverse_r);
    sum.energy += terms.repulsion * repulsive.energy - terms.attraction * attractive.energy;
    sum.virial += terms.repulsion * repulsive.virial - terms.attraction * attractive.virial;
    return sum;
}

INLINE Real polynomial(const float *coefficients, int count, Real t) {
    Real value = splat(coefficients[count - 1]);
    UNROLL
    for (int n = count - 2; n >= 0; n--)
        value = mul_add(value, t, splat(coefficients[n]));
    return value;
}

/* One of the model's two polynomials, which has `extra` terms more than `term_count`. */
INLINE Real screening_polynomial(const PairModel *model, const float *coefficients, int term_count, int extra,
                                 Real r2) {
    if (term_count == LONG_SCREENING ||
        (term_count == ANY_SCREENING && model->screening_terms == LONG_SCREENING))
        return polynomial(coefficients, LONG_SCREENING + extra,
                          mul_add(r2, splat(model->screening_rate), splat(model->screening_offset)));
    return polynomial(coefficients, (term_count == ANY_SCREENING ? (int)SHORT_SCREENING : term_count) + extra,
                      r2);
}

/* 2 k_rf for a reaction field. Under Ewald summation, the force over r that the grid supplies to two unit
 * charges (physics/splitting.h). */
INLINE Real screening(const PairModel *model, int term_count, Real r2) {
    return screening_polynomial(model, model->screening, term_count, 0, r2);
}

/* What the reaction field adds to the energy of two unit charges, or minus what the grid does. */
INLINE Real screening_energy(const PairModel *model, int term_count, Real r2) {
    return screening_polynomial(model, model->screening_energy, term_count, 1, r2);
}

/* Of two unit charges. */
INLINE Real coulomb_force_over_r(const PairModel *model, int screening_terms, Real r2, Real inverse_r) {
    return mul_add(inverse_r, inverse_r * inverse_r, -screening(model, screening_terms, r2));
}

/* In the pair unit, and 0 beyond the cutoffs. Where speed matters, the form and terms are constants. */
INLINE Real pair_force_over_r(const PairModel *model, LjForm form, int screening_terms, PairTerms terms,
                              Real r2) {
    bool needs_root = screening_terms != NO_COULOMB || form == LJ_GENERAL;
    Real inverse_r = needs_root ? inverse_root(r2) : r2;
    Real inverse_r2 = needs_root ? inverse_square(r2, inverse_r) : inverse(r2);
    Real inverse_r6 = inverse_r2 * inverse_r2 * inverse_r2;

    Real virial = lj_virial(terms, inverse_r6);
    if (form == LJ_GENERAL && model->lj_switch != SWITCH_NONE)
        virial = switched_lj(model, terms, r2, inverse_r, inverse_r6).virial;
    Real force_over_r =
        where_below(r2, form == LJ_GENERAL ? terms.lj_cutoff2 : splat(model->cutoff2), virial * inverse_r2);
    if (screening_terms == NO_COULOMB)
        return force_over_r;
    return mul_add(where_below(r2, splat(model->coulomb_cutoff2), terms.charges),
                   coulomb_force_over_r(model, screening_terms, r2, inverse_r), force_over_r);
}

/* What pair_force_over_r() gives, to the bit, when there is no Lennard-Jones term. */
INLINE Real coulomb_only_force_over_r(const PairModel *model, int screening_terms, Real charges, Real r2) {
    return where_below(r2, splat(model->coulomb_cutoff2),
                       charges * coulomb_force_over_r(model, screening_terms, r2, inverse_root(r2)));
}

/* An energy in the pair unit, and what would be left of it at the cutoff. Both are 0 beyond the cutoff. */
typedef struct {
    Real value, edge;
} CutEnergy;

INLINE Real cubed(Real x) {
    return x * x * x;
}

INLINE CutEnergy cut_lj_energy(const PairModel *model, LjForm form, PairTerms terms, Real r2) {
    Real cutoff2 = form == LJ_GENERAL ? terms.lj_cutoff2 : splat(model->cutoff2);
    Real inverse_r6 = cubed(inverse(r2)), lj = lj_energy(terms, inverse_r6), edge = splat(0.0f);
    if (form == LJ_GENERAL && model->lj_switch != SWITCH_NONE)
        lj = switched_lj(model, terms, r2, inverse_root(r2), inverse_r6).energy;
    else
        edge = lj_energy(terms, cubed(inverse(cutoff2)));
    CutEnergy energy = {where_below(r2, cutoff2, model->lj_shifted ? lj - edge : lj),
                        where_below(r2, cutoff2, model->lj_shifted ? splat(0.0f) : edge)};
    return energy;
}

/* Short screening is always Ewald's, which leaves nothing at the cutoff. */
INLINE CutEnergy cut_coulomb_energy(const PairModel *model, int screening_terms, Real charges, Real r2) {
    Real cutoff2 = splat(model->coulomb_cutoff2), product = where_below(r2, cutoff2, charges);
    Real shape = inverse_root(r2) + screening_energy(model, screening_terms, r2);
    CutEnergy energy = {where_below(r2, cutoff2, product * shape),
                        screening_terms == SHORT_SCREENING ? splat(0.0f) : product * model->coulomb_edge};
    return energy;
}

#endif
