/* What a thread adds up in a step that measures: the energies and the virial of its pairs.
 *
 * Each term is rounded to a multiple of 2^-32 before it is added (physics/sum.h), so that the sums depend
 * neither on the lists nor on the ranks. A pair has nine terms, and converting each to 64 bits would take
 * several times as long as its force. So they are rounded as forces are (physics/fixed_force.h), by adding a
 * constant, but in two parts: first to a multiple of 2^-10, and then what that has left over. This takes
 * three instructions and gives the same number, for any term below 2^12. */
#ifndef SLABMD_CUDA_TALLY_CUH
#define SLABMD_CUDA_TALLY_CUH

#include "forces/virial.h"
#include "gpu.cuh"
#include "physics/pair_energy.h"

namespace gpu {

constexpr int PAIR_TERMS = FORCE_SUMS - SUM_LJ;
static_assert(SUM_COULOMB == SUM_LJ + 1 && SUM_EDGE == SUM_LJ + 2 && SUM_VIRIAL == SUM_LJ + 3);

/* A pair's terms, each as a product. */
struct PairProducts {
    float left[PAIR_TERMS], right[PAIR_TERMS];
    float virial_size, size; /* no part of the virial, and no term at all, is larger */

    /* `force_over_r` times d times d is the virial. Like the energy it is in the system's units. `share` is a
     * half where both atoms list the pair. */
    DEVICE PairProducts(PairEnergy energy, float force_over_r, Vec d, float share)
        : left{energy.lj, energy.coulomb, energy.edge}, right{share, share, share, d.x, d.y,
                                                              d.z,   d.y,   d.z,   d.z},
          virial_size(fabsf(force_over_r) * vec_dot(d, d)),
          size(virial_size + fabsf(energy.lj) + fabsf(energy.coulomb) + fabsf(energy.edge)) {
        Vec f = vec_scale(share * force_over_r, d);
        left[3] = left[6] = left[7] = f.x;
        left[4] = left[8] = f.y;
        left[5] = f.z;
    }
};

/* Over the terms that a Measure asks for. */
#define FOR_TERMS(n, measure)                                                     \
    UNROLL                                                                        \
    for (int n = 0; n < PAIR_TERMS; n++) /* NOLINT(bugprone-macro-parentheses) */ \
        if ((measure) == MEASURE_ALL || unsigned(SUM_LJ + (n)-SUM_VIRIAL) < 3)

/* The quick way, for at most 511 pairs. */
template <Measure MEASURES> struct QuickTally {
    static constexpr float COARSE = 0x3p12f,
                           FINE = 0x3p-10f; /* floats near these are 2^-10 and 2^-32 apart */
    uint32_t coarse[PAIR_TERMS] = {}, fine[PAIR_TERMS] = {};
    uint32_t pairs = 0;
    int largest = 0; /* the bits of a size, among which NaN is the greatest */

    template <bool HAS_CHARGES> DEVICE void add(const PairProducts &pair) {
        FOR_TERMS(n, MEASURES) {
            bool is_zero = !HAS_CHARGES && SUM_LJ + n == SUM_COULOMB;
            float rounded = is_zero ? COARSE : fmaf(pair.left[n], pair.right[n], COARSE);
            coarse[n] += __float_as_uint(rounded);
            fine[n] += __float_as_uint(
                is_zero ? FINE : fmaf(pair.left[n], pair.right[n], (COARSE + FINE) - rounded));
        }
        pairs++;
        largest =
            max(largest, __float_as_int(MEASURES == MEASURE_ALL ? pair.size : pair.virial_size) & INT32_MAX);
    }

    /* If not, the sums are of no use. */
    DEVICE bool holds() const {
        return largest < __float_as_int(4000.0f);
    }
};

template <Measure MEASURES> struct Tally {
    int64_t totals[PAIR_TERMS] = {}; /* in 2^-32 */

    /* Empties it, but leaves it to tell whether it has held. */
    DEVICE void take(QuickTally<MEASURES> &quick) {
        FOR_TERMS(n, MEASURES) {
            totals[n] +=
                int64_t(int32_t(quick.coarse[n] - quick.pairs * __float_as_uint(quick.COARSE))) * (1 << 22) +
                int32_t(quick.fine[n] - quick.pairs * __float_as_uint(quick.FINE));
            quick.coarse[n] = quick.fine[n] = 0;
        }
        quick.pairs = 0;
    }

    /* For terms of any size. */
    DEVICE void add_slowly(const State &state, const PairProducts &pair) {
        if (pair.size < 0x1p16f) {
            FOR_TERMS(n, MEASURES)
            totals[n] += llrint(double(pair.left[n]) * pair.right[n] * 0x1p32);
            return;
        }
        FOR_TERMS(n, MEASURES) {
            Sum sum = {0, 0};
            sum_add(&sum, double(pair.left[n]) * pair.right[n]);
            atomic_add(&state.sums[(SUM_LJ + n) * SUM_STRIPES].whole, sum.whole);
            totals[n] += sum.fraction;
        }
    }

    DEVICE void hand_in(const State &state) const {
        FOR_TERMS(n, MEASURES)
        accumulate_sum(&state, SumIndex(SUM_LJ + n), {0, totals[n]});
    }
};

} // namespace gpu

#endif
