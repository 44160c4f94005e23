/* Terms of two atoms: bonds, 1-4 pairs and the Ewald correction of an excluded pair. */
#ifndef SLABMD_PHYSICS_LINK_H
#define SLABMD_PHYSICS_LINK_H

#include "physics/pair_energy.h"
#include "physics/parameters.h"

/* In the system's units. Callers that read the strength alone pay for nothing else. */
typedef struct {
    float strength;
    float bond; /* energy */
    PairEnergy pair;
    bool broken;
} LinkResult;

/* Takes out what the mesh adds for a pair that must not interact. */
INLINE void exclusion_link(const PairModel *model, float charges, float r2, LinkResult *result) {
    float r = sqrtf(r2), x = model->alpha * r, at_contact = 1.12837917f * model->alpha; /* 2 / sqrt(pi) */
    result->pair.coulomb = -charges * (x > 1e-4f ? erff(x) / r : at_contact);
    if (r2 < model->coulomb_cutoff2)
        result->strength = -charges * screening(model, LONG_SCREENING, r2);
    else /* sharing erff with the energy would make the usual case pay for it */
        result->strength = -charges * (erff(x) / r - at_contact * expf(-x * x)) / r2;
}

/* Lennard-Jones and Coulomb with no cutoff and no screening, added to the result. */
INLINE void plain_link(PairTerms terms, float r2, LinkResult *result) {
    float inverse_r = inverse_root(r2), inverse_r2 = inverse_r * inverse_r, inverse_r6 = cubed(inverse_r2);
    result->pair.lj += lj_energy(terms, inverse_r6);
    result->pair.coulomb += terms.charges * inverse_r;
    result->strength += (lj_virial(terms, inverse_r6) + terms.charges * inverse_r) * inverse_r2;
}

INLINE void scaled_link(const PairModel *model, const float scale[2], PairTerms terms, float r2,
                        LinkResult *result) {
    terms.repulsion *= scale[0];
    terms.attraction *= scale[0];
    terms.charges *= scale[1];
    PairTerms unscreened = {0.0f, 0.0f, 0.0f, terms.charges * model->force_unit};
    if (model->alpha > 0)
        terms.charges = 0.0f;
    result->pair = pair_energy(model, terms, r2);
    result->strength = pair_strength(model, LJ_GENERAL, CONSTANT_SCREENING, terms, r2) * model->force_unit;
    if (model->alpha > 0)
        plain_link(unscreened, r2, result);
}

INLINE void fene_link(const float parameter[4], float r2, LinkResult *result) {
    float k = parameter[0], limit2 = parameter[1] * parameter[1], epsilon = parameter[2];
    float sigma2 = parameter[3] * parameter[3], slack = 1.0f - r2 * inverse(limit2);
    result->broken = !(slack > 0.0f);
    result->strength = -k * inverse(slack);
    result->bond = -0.5f * k * limit2 * logf(slack);
    if (r2 < 1.25992105f * sigma2) { /* 2^(1/3): the repulsive core ends at the minimum */
        float inverse_r2 = inverse(r2), ratio6 = cubed(sigma2 * inverse_r2);
        PairTerms core = {48.0f * epsilon, 24.0f * epsilon, 0.0f, 0.0f};
        result->strength += lj_virial(core, ratio6) * inverse_r2;
        result->bond += lj_energy(core, ratio6) + epsilon;
    }
}

INLINE void harmonic_link(const float parameter[2], float r2, LinkResult *result) {
    float r = sqrtf(r2), stretch = r - parameter[1];
    result->strength = r > 0.0f ? -parameter[0] * stretch / r : 0.0f;
    result->bond = 0.5f * parameter[0] * stretch * stretch;
}

INLINE LinkResult link_evaluate(const PairModel *model, const Parameters *row, int32_t tag_a, int32_t tag_b,
                                float r2) {
    LinkResult result = {0.0f, 0.0f, {0.0f, 0.0f, 0.0f, 0.0f}, false};
    const float *value = row->value;
    if (row->style == STYLE_BOND_FENE) {
        fene_link(value, r2, &result);
    } else if (row->style == STYLE_EXCLUSION) {
        exclusion_link(model, charge_pair(model, tag_a, tag_b) * model->force_unit, r2, &result);
    } else if (row->style == STYLE_PAIR) {
        PairTerms terms = {12.0f * value[0], 6.0f * value[1], 0.0f, value[2]};
        plain_link(terms, r2, &result);
    } else if (row->style == STYLE_SCALED_PAIR) {
        scaled_link(model, value, pair_terms(model, LJ_GENERAL, tag_a, tag_b), r2, &result);
    } else {
        harmonic_link(value, r2, &result);
    }
    result.pair.virial = result.strength * r2;
    return result;
}

#endif
