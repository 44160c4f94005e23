/* The forces of one cluster's row (tile_batch.cuh), by one warp. In each turn a lane takes one candidate and
 * sets it against the four members. It keeps the members' forces in registers, and adds the candidate's to
 * its slot in shared memory. Each pair's force is rounded once, and the same integers go to both atoms.
 *
 * All is added in 32 bits, as if every force were weak (physics/fixed_force.h). Whether that was so is asked
 * only once, at the end of the row. If not, the row is gone through again and mended. */
#ifndef SLABMD_CUDA_TILE_ROWS_CUH
#define SLABMD_CUDA_TILE_ROWS_CUH

#include "tile_batch.cuh"

namespace gpu {

template <typename F, typename L, Measure MEASURES> class Row {
    const Batch<L> &batch;
    BatchSpace<L> &space = batch.space;
    F formula = {batch.view.field.pairs, batch.pass.units};
    Tally<MEASURES> &tally;
    int cluster;
    RowEnds ends;
    const uint16_t *next = space.rows[batch.warp] + lane_number(); /* this lane's entry */

    struct Member {
        float4 at;
        int type;
        const float2 *lj_row;
    } members[CLUSTER];
    uint32_t sums[CLUSTER][3] = {};
    QuickTally<MEASURES> quick;
    int done = 0; /* entries, of the whole warp */

    /* What tells whether all was weak. Coulomb's force alone is bounded more cheaply by the last two. */
    float strength2 = 0.0f;   /* the squares of the forces, added up */
    int closest = INT32_MAX;  /* the bits of a squared distance */
    float largest_tag = 0.0f; /* of a candidate */

  public:
    DEVICE Row(const Batch<L> &of, Tally<MEASURES> &to, int number, RowEnds with)
        : batch(of), tally(to), cluster(number), ends(with) {
#pragma unroll
        for (int k = 0; k < CLUSTER; k++)
            members[k] = member_in(cluster * CLUSTER + k);
    }

    DEVICE void add_forces() {
        int with_lj = lj_members();
        if (with_lj == CLUSTER)
            take_turns_with_lj<CLUSTER>();
        else if (with_lj == 2)
            take_turns_with_lj<2>();
        else
            take_turns_with_lj<1>();
#pragma unroll 1
        while (F::IS_QUICK && MEASURES == MEASURE_NOTHING && L::WARPS < CLUSTERS && done + WARP < ends.all)
            take_turns<2, 0, false>();
#pragma unroll 1
        while (done < ends.all)
            take_turns<1, 0, false>();
        if (!__all_sync(WHOLE_WARP, was_weak() && quick.holds()))
            return mend();
        add_to_members();
        if (MEASURES != MEASURE_NOTHING)
            tally.take(quick);
    }

  private:
    /* How many members take the turns with Lennard-Jones as if they had it. */
    DEVICE int lj_members() const {
        unsigned bits = unsigned(batch.head.origin.tag) >> cluster * CLUSTER;
        return bits & 4 || !F::IS_QUICK || MEASURES == MEASURE_ALL ? CLUSTER : bits & 2 ? 2 : 1;
    }

    /* An entry is a slot times 4, which saves a shift. */
    template <typename T> static DEVICE T &at(T *array, unsigned entry) {
        return *reinterpret_cast<T *>(reinterpret_cast<char *>(array) + entry * sizeof(T) / 4);
    }

    /* A bit for each of the cluster's members. */
    DEVICE unsigned skipping(unsigned entry) const {
        return int(entry / 4) < batch.head.masked ? __ldg(batch.skips + entry / 4) >> cluster * CLUSTER : 0;
    }

    DEVICE Member member_in(int slot) const {
        return {space.members[slot], space.types[slot], formula.lj_row(space.types[slot])};
    }

    static DEVICE TilePair pair_of(const Member &member, float4 other, int type, bool is_skipped) {
        Vec d = vec(member.at.x - other.x, member.at.y - other.y, member.at.z - other.z);
        return {d,
                is_skipped ? TileUnits::FAR * TileUnits::FAR : vec_dot(d, d),
                member.at.w * other.w,
                {member.type, type},
                member.lj_row};
    }

    /* TURNS at once, in which the first WITH_LJ members take Lennard-Jones forces. */
    template <int TURNS, int WITH_LJ, bool MASKED> DEVICE void take_turns() {
        unsigned taken[TURNS];
        uint3 forces[TURNS][CLUSTER];
#pragma unroll
        for (int n = 0; n < TURNS; n++) {
            unsigned entry = taken[n] = next[n * WARP], skipped = MASKED ? skipping(entry) : 0;
            float4 other = at(space.position, entry);
            int type = WITH_LJ ? at(space.types, entry) : 0, r2[CLUSTER];
#pragma unroll
            for (int k = 0; k < CLUSTER; k++) {
                TilePair pair = pair_of(members[k], other, type, skipped >> k & 1);
                float over_r = formula.force_over_r(pair, k < WITH_LJ, true);
                forces[n][k] = rounded_force(over_r, pair.d);
                r2[k] = __float_as_int(pair.r2);
                if (k < WITH_LJ || !F::IS_QUICK)
                    strength2 = fmaf(over_r * over_r, pair.r2, strength2);
                if (MEASURES != MEASURE_NOTHING)
                    quick.template add<true>(formula.products(pair, k < WITH_LJ, over_r));
            }
            if (F::IS_QUICK)
                closest = least_of(least_of(closest, r2[0], r2[1]), r2[2], r2[3]);
            if (F::IS_QUICK && WITH_LJ < CLUSTER)
                largest_tag = fmaxf(largest_tag, fabsf(other.w));
        }
#pragma unroll
        for (int n = 0; n < TURNS; n++) {
            uint32_t back[3] = {CLUSTER * ROUNDER_BITS, CLUSTER * ROUNDER_BITS, CLUSTER * ROUNDER_BITS};
#pragma unroll
            for (int k = 0; k < CLUSTER; k++) {
                const uint32_t along[] = {forces[n][k].x, forces[n][k].y, forces[n][k].z};
#pragma unroll
                for (int axis = 0; axis < 3; axis++) {
                    sums[k][axis] += along[axis];
                    back[axis] -= along[axis];
                }
            }
#pragma unroll
            for (int axis = 0; axis < 3; axis++)
                atomicAdd(&at(space.force[axis], taken[n]), int(back[axis]));
        }
        done += TURNS * WARP;
        next += TURNS * WARP;
    }

    template <int WITH_LJ> DEVICE void take_turns_with_lj() {
#pragma unroll 1
        while (done < ends.masked)
            take_turns<1, WITH_LJ, true>();
#pragma unroll 1
        while (done < ends.with_lj)
            take_turns<1, WITH_LJ, false>();
    }

    /* A member's slot collects its row and up to 31 more forces, and 32 bits hold 512 weak ones. A longer row
     * is still safe if no lane has brought more than its share of that. */
    DEVICE bool was_weak() const {
        float charge = fmaxf(fmaxf(fabsf(members[0].at.w), fabsf(members[1].at.w)),
                             fmaxf(fabsf(members[2].at.w), fabsf(members[3].at.w)));
        bool is_safe = is_weak(strength2) &&
                       closest > __float_as_int(F::CLAMPED_BELOW * fmaxf(charge * largest_tag, 1.0f));
        if (ends.all > 15 * WARP) {
#pragma unroll
            for (int n = 0; n < 3 * CLUSTER; n++)
                is_safe &= sums[n / 3][n % 3] - ROUNDER_BITS * (done / WARP) + (15 << 22) < (30 << 22);
        }
        return is_safe;
    }

    /* Twelve lanes add one component each. */
    DEVICE void add_to_members() const {
        int lane = lane_number();
        uint32_t totals[3];
#pragma unroll
        for (int axis = 0; axis < 3; axis++) {
            const uint32_t of[] = {warp_sum(sums[0][axis]), warp_sum(sums[1][axis]), warp_sum(sums[2][axis]),
                                   warp_sum(sums[3][axis])};
            totals[axis] = lane & 2 ? (lane & 1 ? of[3] : of[2]) : (lane & 1 ? of[1] : of[0]);
        }
        uint32_t own = (lane < 4 ? totals[0] : lane < 8 ? totals[1] : totals[2]) - ROUNDER_BITS * done;
        if (lane < 3 * CLUSTER)
            atomicAdd(&space.force[lane / CLUSTER][cluster * CLUSTER + lane % CLUSTER], int(own));
    }

    /* Adds up the members' forces anew, in 64 bits. Where a candidate's slot has been given a wrong force,
     * that is taken back, and the right one goes straight to the atom. */
    DEVICE void mend() const {
#pragma unroll 1
        for (int k = 0; k < CLUSTER; k++) {
            int member = cluster * CLUSTER + k, i = batch.candidates[member];
            FixedForce total = {0, 0, 0};
#pragma unroll 1
            for (int n = 0; n + lane_number() < ends.all && i >= 0; n += WARP) {
                unsigned entry = space.rows[batch.warp][n + lane_number()];
                TilePair pair = pair_of(member_in(member), at(space.position, entry), at(space.types, entry),
                                        skipping(entry) >> k & 1);
                uint3 bits = rounded_force(
                    formula.force_over_r(pair, n < ends.with_lj && k < lj_members(), true), pair.d);
                const int added[] = {int(bits.x - ROUNDER_BITS), int(bits.y - ROUNDER_BITS),
                                     int(bits.z - ROUNDER_BITS)};
                int j = batch.candidates[entry / 4];
                FixedForce force = formula.any_force(batch.view, i, j, pair, tally);
                fixed_add(&total, force);
                if (force.x == added[0] && force.y == added[1] && force.z == added[2])
                    continue;
#pragma unroll
                for (int axis = 0; axis < 3; axis++)
                    atomicAdd(&at(space.force[axis], entry), added[axis]);
                add_force(&batch.view.atoms, j, fixed_negated(force));
            }
            auto over_warp = [](int64_t own) {
                return combine_over_warp(own, [](int64_t a, int64_t b) { return a + b; });
            };
            total = {over_warp(total.x), over_warp(total.y), over_warp(total.z)};
            if (lane_number() == 0 && i >= 0)
                add_force(&batch.view.atoms, i, total);
        }
    }
};

} // namespace gpu

#endif
