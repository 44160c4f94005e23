/* A pair's force as the kernels of tiles compute it. Any force field can take the formulas of physics/pair.h.
 * But a step of water is hardly more than these few instructions, so the two usual force fields under PME
 * have them rearranged. They round differently, and so are chosen by the force field alone (tile_setup.cu).
 *
 *   - The screening cancels Coulomb's force at the cutoff and exceeds it from there on. So the multiply-add
 * that subtracts them also cuts the force off, if it clamps its result to between 0 and 1, which costs
 * nothing. In the kernels' unit of length, only pairs closer than any bond reach the upper limit.
 *   - GROMACS's force switch multiplies r^-12 by the same factor as r^-6, if that moves no force by more than
 * a quarter of a quantum. The repulsion is next to nothing out there. */
#ifndef SLABMD_CUDA_TILE_FORMULAS_CUH
#define SLABMD_CUDA_TILE_FORMULAS_CUH

#include "forces/pair/pair_kernels.h"
#include "tally.cuh"
#include "tiles.cuh"

namespace gpu {

/* What each kernel over tiles is told. */
struct TilePass {
    TileArrays list;
    Grains grains;
    TileUnits units;
    Zone zone;
};

/* What a formula needs of two atoms, in TileUnits. */
struct TilePair {
    Vec d; /* from the candidate to the member */
    float r2, charges;
    int types[2];
    const float2 *lj_row; /* the member's, in TileUnits.lj */
};

template <FormulaName NAME> struct Formula {
    static constexpr bool IS_QUICK = NAME == EWALD_CUT || NAME == EWALD_SWITCHED;
    static constexpr LjForm FORM = NAME == ANY_FORMULA ? LJ_GENERAL : LJ_TABLE;
    static constexpr int SCREENING = IS_QUICK                 ? SHORT_SCREENING
                                     : NAME == CONSTANT_FIELD ? CONSTANT_SCREENING
                                                              : ANY_SCREENING;
    static constexpr float CLAMPED_BELOW = 1.01f; /* a squared distance */

    const PairModel &model;
    const TileUnits &units;

    DEVICE const float2 *lj_row(int type) const {
        const auto *row = reinterpret_cast<const float2 *>(units.lj) + type * model.type_count;
        return IS_QUICK ? as_computed(row) : nullptr;
    }

    /* Without `has_lj` the pair must have no Lennard-Jones term, and the result is then the same. With
     * `clamps` it is wrong for a pair closer than CLAMPED_BELOW. */
    DEVICE float force_over_r(const TilePair &pair, bool has_lj, bool clamps) const {
        if (!IS_QUICK)
            return units.length *
                   (has_lj ? pair_force_over_r(&model, FORM, SCREENING, terms_of(pair), true_r2(pair))
                           : coulomb_only_force_over_r(&model, SCREENING, true_charges(pair), true_r2(pair)));
        float inverse_r = inverse_root(pair.r2), inverse_r2 = inverse_r * inverse_r;
        float screened = fmaf(inverse_r, inverse_r2, polynomial(units.screening, SHORT_SCREENING, pair.r2));
        float coulomb = pair.charges * (clamps ? __saturatef(screened) : fmaxf(screened, 0.0f));
        if (!has_lj)
            return coulomb;
        float2 lj = __ldg(pair.lj_row + unsigned(pair.types[1]));
        float inverse_r4 = inverse_r2 * inverse_r2, factor = inverse_r4 * inverse_r4;
        if (NAME == EWALD_SWITCHED) { /* x / r is clamped to 0 before the switch, so x itself need not be */
            float x = fmaf(pair.r2, inverse_r, -units.switch_start);
            float x_over_r = __saturatef(fmaf(inverse_r, -units.switch_start, 1.0f));
            factor = fmaf(x * x_over_r, fmaf(x, units.switch_bend[1], units.switch_bend[0]), factor);
        }
        float both = fmaf(fmaf(lj.x, inverse_r4 * inverse_r2, -lj.y), factor, coulomb);
        return pair.r2 < units.cutoff2 ? both : coulomb;
    }

    DEVICE PairProducts products(const TilePair &pair, bool has_lj, float over_r) const {
        float r2 = true_r2(pair);
        PairEnergy energy = has_lj && NAME != EWALD_SWITCHED
                                ? pair_energy_in(&model, FORM, SCREENING, terms_of(pair), r2)
                                : coulomb_energy(&model, SCREENING, true_charges(pair), r2);
        if (has_lj && NAME == EWALD_SWITCHED) {
            float inverse_r = inverse_root(r2);
            PairPotential lj =
                gromacs_switched_lj(&model, terms_of(pair), r2, inverse_r, cubed(inverse_r * inverse_r));
            energy.lj = where_below(r2, model.cutoff2, lj.energy * model.force_unit);
        }
        return {energy, over_r * (model.force_unit * units.length), pair.d, 1.0f};
    }

    /* The force of atom j on atom i, however strong. Adds the pair to the tally too. */
    template <Measure MEASURES>
    DEVICE FixedForce any_force(const ForceView &view, int i, int j, TilePair pair,
                                Tally<MEASURES> &tally) const {
        float over_r = force_over_r(pair, true, false);
        if (!is_weak(over_r * over_r * pair.r2)) {
            pair.d = vec_scale(inverse(units.length),
                               separation(box_of(&view), view.atoms.position[i], view.atoms.position[j]));
            pair.r2 = vec_dot(pair.d, pair.d);
            over_r = force_over_r(pair, true, false);
        }
        if (MEASURES != MEASURE_NOTHING)
            tally.add_slowly(view.state, products(pair, true, over_r));
        /* The unit of length is a power of two, so leaving it changes no bit of the force. */
        return strong_pair_force(&view, i, j, over_r * inverse(units.length),
                                 vec_scale(units.length, pair.d));
    }

  private:
    DEVICE float true_r2(const TilePair &pair) const {
        return pair.r2 * (units.length * units.length);
    }

    DEVICE float true_charges(const TilePair &pair) const {
        return pair.charges * (units.length * units.length);
    }

    DEVICE PairTerms terms_of(const TilePair &pair) const {
        PairTerms terms = pair_terms(&model, FORM, pair.types[0], pair.types[1]);
        terms.charges = true_charges(pair);
        return terms;
    }
};

/* A force as physics/fixed_force.h rounds it: with ROUNDER_BITS added, if it is weak. */
DEVICE uint3 rounded_force(float force_over_r, Vec d) {
    return {__float_as_uint(fmaf(force_over_r, d.x, ROUNDER)),
            __float_as_uint(fmaf(force_over_r, d.y, ROUNDER)),
            __float_as_uint(fmaf(force_over_r, d.z, ROUNDER))};
}

} // namespace gpu

#endif
