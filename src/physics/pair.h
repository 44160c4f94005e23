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
    Real x = (along - model->switch_start) * model->switch_rate;
    x = where_below(splat(0.0f), x, x);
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

/* What a force switch adds to r^-power / power. `root` is r^(-power/2). */
INLINE PairPotential force_switch_change(Switch form, const ForceSwitch *with, float power, Real r,
                                         Real root) {
    PairPotential potential = {splat(-with->shift * (1 / power)), splat(0.0f)};
    if (form == SWITCH_FORCE_CHARMM) { /* Steinbach and Brooks (1994): a parabola in `root` */
        Real x = where_below(root, splat(with->start), with->start - root);
        potential.energy += with->bend[0] * (1 / power) * x * x;
        potential.virial -= with->bend[0] * x * root;
    } else { /* the force gains a x^2 + b x^3 */
        Real x = where_below(splat(with->start), r, r - with->start);
        potential.energy -= x * x * x * (with->bend[0] * (1.0f / 3) + with->bend[1] * 0.25f * x);
        potential.virial += r * x * x * mul_add(x, splat(with->bend[1]), splat(with->bend[0]));
    }
    return potential;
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
    Real r = r2 * inverse_r, inverse_r3 = inverse_r * inverse_r * inverse_r;
    PairPotential twelve = force_switch_change(model->lj_switch, &model->force_switch[0], 12, r, inverse_r6);
    PairPotential six = force_switch_change(model->lj_switch, &model->force_switch[1], 6, r, inverse_r3);
    PairPotential sum = {
        lj_energy(terms, inverse_r6) + (terms.repulsion * twelve.energy - terms.attraction * six.energy),
        lj_virial(terms, inverse_r6) + (terms.repulsion * twelve.virial - terms.attraction * six.virial)};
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
    Real inverse_r2 = needs_root ? inverse_r * inverse_r : inverse(r2);
    Real inverse_r6 = inverse_r2 * inverse_r2 * inverse_r2;

    Real virial = lj_virial(terms, inverse_r6);
    if (form == LJ_GENERAL) {
        if (model->lj_switch != SWITCH_NONE)
            virial = switched_lj(model, terms, r2, inverse_r, inverse_r6).virial;
        virial = where_below(r2, terms.lj_cutoff2, virial);
    }
    Real force_over_r = virial * inverse_r2;
    if (screening_terms != NO_COULOMB)
        force_over_r = mul_add(where_below(r2, splat(model->coulomb_cutoff2), terms.charges),
                               coulomb_force_over_r(model, screening_terms, r2, inverse_r), force_over_r);
    return where_below(r2, splat(model->cutoff2), force_over_r);
}

/* What pair_force_over_r() gives, to the bit, when there is no Lennard-Jones term. */
INLINE Real coulomb_only_force_over_r(const PairModel *model, int screening_terms, Real charges, Real r2) {
    return where_below(r2, splat(model->coulomb_cutoff2),
                       charges * coulomb_force_over_r(model, screening_terms, r2, inverse_root(r2)));
}

#endif
