/* Coordinates that are cheap to subtract, and still the same on any number of ranks.
 *
 * A position is three integer fractions of the box. Turning the difference of two into lengths takes nine
 * instructions or more, as many as a Lennard-Jones force. So a block converts each atom once, into floats
 * that count from an origin near its own atoms, and a difference then takes three. But which block computes a
 * pair depends on the lists, and the force must not. Therefore the conversion loses nothing that depends on
 * the origin:
 *
 *   - Lengths are whole numbers of a grain, which is a power of two. The box's edges and tilts are rounded to
 *     grains, and each product of one with a fraction is rounded down, as if counted from the box's corner.
 *   - A float holds whole numbers exactly up to 2^24. That many grains are the range. Two atoms within the
 * range of an origin have an exact difference, which is the same from any other origin, even one of the two.
 *
 * The grain follows from the force field alone (cuda/pairs.cu). For argon it is about 2^-21 diameters, which
 * moves a force by less than its rounding to quanta does. A strong force, one that physics/fixed_force.h
 * cannot round in its quick way, changes too steeply with the distance for that. It is computed again, from
 * the positions. */
#ifndef SLABMD_CUDA_GRAINS_CUH
#define SLABMD_CUDA_GRAINS_CUH

#include "gpu.cuh"
#include "physics/real.h"

namespace gpu {

constexpr float RANGE_IN_GRAINS = 0x1p24f;
constexpr int FAR_IN_GRAINS = 1 << 30; /* beyond any cutoff */

struct Grains {
    float grain, cutoff;  /* in the system's units */
    double per_fine_unit; /* turns Metric.fine_unit into the edge, in grains */
    int least_edge;       /* in grains; atoms half of that apart are beyond the cutoff */
};

inline Grains grains_with_range(double range, double cutoff) {
    double grain = exp2(ceil(log2(range))) / RANGE_IN_GRAINS;
    return {float(grain), float(cutoff), ldexp(1 / grain, FRACTION_BITS), 2 * int(ceil(cutoff / grain))};
}

/* The squares of several forces, added up, must be below this too. False for NaN. */
DEVICE bool is_weak(float force2) {
    return force2 < 0.99f;
}

/* The box in grains, modulo 2^32. Kernels derive it themselves, since the box can change at any step. */
struct Lattice {
    const Metric *box;
    const Grains &grains;
    int edges[3] = {};
    bool is_tilted, is_vast; /* a vast box has 2^31 grains or more along some way through it */

    DEVICE Lattice(const Metric *metric, const Grains &in)
        : box(metric), grains(in), is_tilted(metric->is_tilted),
          is_vast(metric->extent_unit > 0.499f * in.grain) {
#pragma unroll
        for (int axis = 0; axis < 3; axis++) {
            edges[axis] = int(whole_grains(box->fine_unit[axis]));
            /* In a box of just twice the cutoff, rounding must not bring two images of an atom within it. */
            edges[axis] =
                unsigned(grains.least_edge) - unsigned(edges[axis]) < 4 ? grains.least_edge : edges[axis];
        }
    }

    /* Adding the constant rounds to a whole number, and leaves that in the low bits. */
    DEVICE int64_t whole_grains(double fine_unit) const {
        const double rounder = 0x1.8p52;
        return __double_as_longlong(fma(fine_unit, grains.per_fine_unit, rounder)) -
               __double_as_longlong(rounder);
    }

    /* The rest of a length whose low word has been taken as signed. */
    DEVICE unsigned upper_word(double fine_unit) const {
        return unsigned((whole_grains(fine_unit) + 0x80000000LL) >> 32);
    }

    /* The positions as seen from the origin, each in its nearest image, with `unit` to a grain. They come
     * several at a time, so that the two branches are taken once for all. */
    template <int N>
    DEVICE void place(Position origin, const Position (&positions)[N], float unit, Vec (&points)[N]) const {
        unsigned at[N][3];
        auto offset = [&](int n, int axis) { return positions[n].at[axis] - origin.at[axis]; };
        auto part = [&](int n, int axis, int length) {
            return unsigned(high_word_of(int(offset(n, axis)), length, origin.at[axis] * unsigned(length)));
        };
#pragma unroll
        for (int n = 0; n < N; n++)
#pragma unroll
            for (int axis = 0; axis < 3; axis++)
                at[n][axis] = part(n, axis, edges[axis]);
        if (is_tilted) {
            const double *fine = box->fine_tilt;
            const int tilt[] = {int(whole_grains(fine[0])), int(whole_grains(fine[1])),
                                int(whole_grains(fine[2]))};
#pragma unroll
            for (int n = 0; n < N; n++) {
                at[n][0] += part(n, 1, tilt[TILT_XY]) + part(n, 2, tilt[TILT_XZ]);
                at[n][1] += part(n, 2, tilt[TILT_YZ]);
            }
        }
        if (is_vast) { /* the sums are right modulo 2^32, so an atom that is that far away must be caught */
            const double *edge = box->fine_unit, *slant = box->fine_tilt;
#pragma unroll
            for (int n = 0; n < N; n++) {
                at[n][0] += offset(n, 0) * upper_word(edge[0]) + offset(n, 1) * upper_word(slant[TILT_XY]) +
                            offset(n, 2) * upper_word(slant[TILT_XZ]);
                at[n][1] += offset(n, 1) * upper_word(edge[1]) + offset(n, 2) * upper_word(slant[TILT_YZ]);
                at[n][2] += offset(n, 2) * upper_word(edge[2]);
                Vec d = separation(box, positions[n], origin);
                if (fabsf(d.x) + fabsf(d.y) + fabsf(d.z) > float(FAR_IN_GRAINS) * grains.grain)
                    at[n][0] = FAR_IN_GRAINS;
            }
        }
#pragma unroll
        for (int n = 0; n < N; n++)
            points[n] =
                vec(float(int(at[n][0])) * unit, float(int(at[n][1])) * unit, float(int(at[n][2])) * unit);
    }

    DEVICE Vec place(Position origin, Position position, float unit) const {
        Vec point[1];
        place(origin, {position}, unit, point);
        return point[0];
    }

    /* Whether all that is within the cutoff of an atom is also within the range of the origin, and in the
     * same image for both. `point` is from place(). A block whose own atoms all pass is compact. Any other
     * must convert each pair by itself, with one of the two atoms as the origin. */
    DEVICE bool serves(Position origin, Position position, Vec point, float unit) const {
        float most = (0.999f * RANGE_IN_GRAINS - grains.cutoff * inverse(grains.grain)) * unit;
        bool is_within = fmaxf(fmaxf(fabsf(point.x), fabsf(point.y)), fabsf(point.z)) < most;
#pragma unroll
        for (int axis = 0; axis < 3; axis++) {
            float to_half_box = 0x1.ffcp30f - fabsf(float(int(position.at[axis] - origin.at[axis])));
            is_within &= to_half_box * box->width_unit[axis] > grains.cutoff;
        }
        return is_within;
    }
};

} // namespace gpu

#endif
