/* What a block does with a batch of tiles.cuh, apart from the forces themselves (tile_rows.cuh):
 *
 *     stage   turns the candidates' positions into exact floats (grains.cuh) and into rough ones (rough.cuh);
 *     prune   tests the rough ones against each cluster's members at the cutoff, which gives each lane some
 * bits; list    turns a cluster's bits into a row of slots, in shared memory; flush   adds the forces that
 * the slots have collected to their atoms. */
#ifndef SLABMD_CUDA_TILE_BATCH_CUH
#define SLABMD_CUDA_TILE_BATCH_CUH

#include "rough.cuh"
#include "tile_formulas.cuh"

namespace gpu {

template <typename L> struct BatchSpace {
    static constexpr int SLOTS = L::ROOM + WARP; /* a spare one for each lane pads the rows */
    float4 position[SLOTS];                      /* w is the species tag, as a float */
    int force[3][SLOTS];
    union {
        struct {
            unsigned xy[L::ROOM], zw[L::ROOM];
        } rough;
        uint16_t rows[L::WARPS][SLOTS]; /* slots, times 4 */
    };
    float4 members[TILE]; /* w is the charge, ready to be multiplied by a candidate's */
    uint2 factors[TILE];
    uint16_t addends[TILE / 2][4]; /* of a member of cluster n and one of cluster 7 - n, and the same again */
    unsigned near[L::WARPS == CLUSTERS ? CLUSTERS : 1][WARP]; /* where half of the warps prune for all */
    uint16_t types[SLOTS];
};

/* In a row, as in BatchHead. */
struct RowEnds {
    int masked, with_lj, all;
};

DEVICE unsigned lowest_bits(int count) {
    return __funnelshift_lc(~0U, 0, max(count, 0));
}

template <typename L> struct Batch {
    using Space = BatchSpace<L>;
    const ForceView &view;
    const TilePass &pass;
    Space &space;
    const BatchHead &head;
    const int *candidates;
    const unsigned *skips;
    int warp = same_in_warp(warp_number());

    static DEVICE int slot_in(int turn) {
        return turn * L::THREADS + int(threadIdx.x);
    }

    static DEVICE bool has_slot(int turn) {
        return (turn + 1) * L::THREADS <= L::ROOM || slot_in(turn) < L::ROOM;
    }

    DEVICE void load_indices(int (&indices)[L::TURNS]) const {
#pragma unroll
        for (int turn = 0; turn < L::TURNS; turn++)
            indices[turn] = load_now(candidates + slot_in(turn));
    }

    DEVICE void stage_member(bool is_present, Vec p, int species) const {
        int n = lane_number();
        RoughMember rough = rough_member(p, pass.units.cutoff, is_present);
        space.members[n] = is_present ? float4{p.x, p.y, p.z, float(species) * pass.units.charge_product}
                                      : float4{TileUnits::FAR, 0.0f, 0.0f, 0.0f};
        space.factors[n] = rough.factors;
        uint16_t *addends = &space.addends[n < TILE / 2 ? n : n ^ (TILE - CLUSTER)][n / (TILE / 2)];
        addends[0] = addends[2] = rough.addend;
        space.position[L::ROOM + n] = {0.0f, TileUnits::FAR, 0.0f, 0.0f};
        space.types[L::ROOM + n] = 0;
    }

    /* Returns whether the tile is compact. */
    DEVICE bool stage(const int (&indices)[L::TURNS]) const {
        Lattice lattice(box_of(&view), pass.grains);
        Position found[L::TURNS];
        bool is_present[L::TURNS], is_compact = true;
#pragma unroll
        for (int turn = 0; turn < L::TURNS; turn++) {
            is_present[turn] = slot_in(turn) < head.count && (turn || indices[0] >= 0);
            uint4 words = __ldg(reinterpret_cast<const uint4 *>(view.atoms.position) +
                                unsigned(is_present[turn] ? indices[turn] : 0));
            found[turn] = {{words.x, words.y, words.z}, int(words.w)};
        }
        if (int(threadIdx.x) * 8 < head.masked)
            prefetch_to_l1(skips + threadIdx.x * 8);
        Vec points[L::TURNS];
        lattice.place(head.origin, found, TileUnits::GRAIN, points);
#pragma unroll
        for (int turn = 0; turn < L::TURNS && has_slot(turn); turn++) {
            int slot = slot_in(turn);
            Vec p = points[turn];
            uint2 rough =
                rough_candidate(p, slot < head.with_lj ? 0.0f : pass.units.handicap, is_present[turn]);
            space.position[slot] = {p.x, p.y, p.z, float(found[turn].tag)};
            space.rough.xy[slot] = rough.x;
            space.rough.zw[slot] = rough.y;
            space.types[slot] = uint16_t(found[turn].tag & view.field.pairs.type_mask);
        }
        if (warp == 0) {
            stage_member(is_present[0], points[0], found[0].tag);
            is_compact = !is_present[0] || lattice.serves(head.origin, found[0], points[0], TileUnits::GRAIN);
        }
        constexpr int QUADS = 3 * Space::SLOTS / 4;
#pragma unroll
        for (int turn = 0; turn * L::THREADS < QUADS; turn++)
            if ((turn + 1) * L::THREADS <= QUADS || slot_in(turn) < QUADS)
                reinterpret_cast<int4 *>(space.force)[slot_in(turn)] = {};
        return !__syncthreads_or(!is_compact);
    }

    /* For clusters n and 7 - n, a bit for each of this lane's slots that may be near a member.
     *
     * In one product, each lane brings two candidates, so that a row of matrix A holds those of four lanes.
     * Matrix B is zero but for four blocks on its diagonal, which each hold a member of either cluster. So
     * each lane gets back just the results of its own candidates. */
    DEVICE uint2 prune(int n) const {
        int lane = lane_number(), cluster = lane / 4 % 2 ? CLUSTERS - 1 - n : n;
        uint2 factors[CLUSTER], addends[CLUSTER];
        unsigned signs[2] = {};
#pragma unroll
        for (int k = 0; k < CLUSTER; k++) {
            factors[k] = lane % 4 == lane / 8 ? space.factors[cluster * CLUSTER + k] : uint2{0, 0};
            addends[k] = reinterpret_cast<const uint2 *>(space.addends)[n * CLUSTER + k];
        }
#pragma unroll
        for (int step = 0; step < L::DEPTH; step += 2) {
            uint2 xy = reinterpret_cast<const uint2 &>(space.rough.xy[lane * L::DEPTH + step]);
            uint2 zw = reinterpret_cast<const uint2 &>(space.rough.zw[lane * L::DEPTH + step]), any = {0, 0};
#pragma unroll
            for (int k = 0; k < CLUSTER; k++) {
                uint2 excess = multiply_add(xy, zw, factors[k], addends[k]);
                any = {any.x | excess.x, any.y | excess.y};
            }
            signs[step / 16] += (any.x & 0x80008000U) >> (15 - step % 16);
            signs[step / 16] += (any.y & 0x80008000U) >> (14 - step % 16);
        }
        return {__byte_perm(signs[0], signs[1], 0x5410), __byte_perm(signs[0], signs[1], 0x7632)};
    }

    /* The bits of this warp's clusters: that of its own number, and with four warps that of 7 less its
     * number. An early cluster has more of the pairs among the members, and a late one may be absent. */
    DEVICE uint2 prune_all() const {
        uint2 near = warp < CLUSTERS / 2 ? prune(warp) : uint2{0, 0};
        if (L::WARPS == CLUSTERS && warp < CLUSTERS / 2) {
            space.near[warp][lane_number()] = near.x;
            space.near[CLUSTERS - 1 - warp][lane_number()] = near.y;
        }
        __syncthreads(); /* the rows now take the place of the rough candidates */
        return L::WARPS == CLUSTERS ? uint2{space.near[warp][lane_number()], 0} : near;
    }

    DEVICE RowEnds list_row(int cluster, unsigned near) const {
        int lane = lane_number(), slot = lane * L::DEPTH;
        near &= ~lowest_bits(max(cluster * CLUSTER + 1, int(head.first_slot)) -
                             slot); /* earlier clusters' pairs */
        /* Three counts share a word, and so one running sum. */
        unsigned counts = __popc(near) + (__popc(near & lowest_bits(head.masked - slot)) << 10) +
                          (__popc(near & lowest_bits(head.with_lj - slot)) << 20);
        unsigned after = warp_running_sum(counts), all = __shfl_sync(WHOLE_WARP, after, WARP - 1);
        uint16_t *next = space.rows[warp] + (after - counts) % 1024;
        unsigned entry =
            __shfl_sync(WHOLE_WARP, 4 * slot, lane); /* or the compiler multiplies anew for each bit */
        __syncwarp();
#pragma unroll
        for (int step = 0; step < L::DEPTH; step++)
            if (near >> step & 1)
                *next++ = uint16_t(entry + 4 * step);
        space.rows[warp][all % 1024 + lane] = uint16_t(4 * (L::ROOM + lane));
        __syncwarp();
        return {int(all >> 10) % 1024, int(all >> 20), int(all % 1024)};
    }

    DEVICE void flush() const {
        int indices[L::TURNS], force[L::TURNS][3];
        load_indices(indices);
        __syncthreads();
        int64_t *x = view.atoms.force, *y = x + view.atoms.capacity, *z = y + view.atoms.capacity;
#pragma unroll
        for (int n = 0; n < 3 * L::TURNS; n++)
            force[n / 3][n % 3] = has_slot(n / 3) ? space.force[n % 3][slot_in(n / 3)] : 0;
#pragma unroll
        for (int turn = 0; turn < L::TURNS; turn++) {
            if (force[turn][0] | force[turn][1] | force[turn][2]) {
                atomic_add(x + indices[turn], force[turn][0]);
                atomic_add(y + indices[turn], force[turn][1]);
                atomic_add(z + indices[turn], force[turn][2]);
            }
        }
    }
};

} // namespace gpu

#endif
