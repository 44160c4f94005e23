/* How a block goes through the rows of a cube (cubes.cuh), and adds up forces along them. */
#ifndef SLABMD_CUDA_CUBE_ROWS_CUH
#define SLABMD_CUDA_CUBE_ROWS_CUH

#include "cubes.cuh"
#include "forces/pair/pair_kernels.h"
#include "tally.cuh"

namespace gpu {

/* What each kernel over cubes is told. */
struct CubePass {
    CubeArrays list;
    Grains grains;
    const Position *positions; /* with the tags that the pass needs */
    Zone zone;

    /* So many cubes are taken backwards. If every other step does that, a step begins with the rows that the
     * last one has left in the cache. */
    int reversed = 0;

    DEVICE int cube_of_block() const {
        return int(blockIdx.x) < reversed ? reversed - 1 - int(blockIdx.x) : int(blockIdx.x);
    }
};

struct Neighbour {
    Vec d; /* from it to the member */
    int tag;
};

/* One thread's row in one part. In a COMPACT cube the staged candidates are floats, and in any other they are
 * positions (grains.cuh). */
template <bool COMPACT> struct CubeRow {
    const Lattice &lattice;
    const char *staged;
    const uint4 *first;
    uint4 first_round; /* which has been asked for long before */
    int rounds;
    Position own;
    Vec point;

    /* `bytes` are entries. */
    template <int N> DEVICE void fetch(const unsigned (&bytes)[N], Neighbour (&found)[N]) const {
        Position others[N];
        Vec points[N];
#pragma unroll
        for (int n = 0; n < N; n++)
            others[n] = *reinterpret_cast<const Position *>(staged + bytes[n]);
        if (!COMPACT)
            lattice.place(own, others, -lattice.grains.grain, points);
#pragma unroll
        for (int n = 0; n < N; n++) {
            const uint32_t *at = others[n].at;
            if (COMPACT)
                points[n] = vec_sub(
                    point, vec(__uint_as_float(at[0]), __uint_as_float(at[1]), __uint_as_float(at[2])));
            else if (bytes[n] < PADDING_SLOTS * sizeof(float4))
                points[n].x = FAR_IN_GRAINS * lattice.grains.grain;
            found[n] = {points[n], others[n].tag};
        }
    }

    /* Calls visit(neighbour) for all entries, the padding included, and end_round() after each round. */
    template <typename Visit, typename End> DEVICE void each(Visit visit, End end_round) const {
        constexpr int AT_ONCE = 2;
        uint4 next = first_round;
        const uint4 *coming = first;
#pragma unroll 1
        for (int left = rounds; left > 0; left--) {
            const unsigned twos[] = {next.x, next.y, next.z, next.w};
            coming += WARP;
            if (left > 1)
                next = load_once(coming);
#pragma unroll
            for (int done = 0; done < ROUND; done += AT_ONCE) {
                unsigned bytes[AT_ONCE];
                Neighbour found[AT_ONCE];
#pragma unroll
                for (int n = 0; n < AT_ONCE; n++)
                    bytes[n] = n % 2 ? twos[(done + n) / 2] >> 16 : twos[(done + n) / 2] & 0xFFFF;
                fetch(bytes, found);
#pragma unroll
                for (int n = 0; n < AT_ONCE; n++)
                    visit(found[n]);
            }
            end_round();
        }
    }

    /* Calls visit(neighbour, its number among the candidates), with little code and without the padding. */
    template <typename Visit> DEVICE void each_slowly(Visit visit) const {
#pragma unroll 1
        for (int n = 0; n < rounds * ROUND; n++) {
            unsigned bytes = reinterpret_cast<const uint16_t *>(first + n / ROUND * WARP)[n % ROUND];
            Neighbour found[1];
            fetch({bytes}, found);
            if (int candidate = int(bytes / sizeof(float4)) - PADDING_SLOTS; candidate >= 0)
                visit(found[0], candidate);
        }
    }
};

/* One thread's part in a block's cube. */
class Cube {
    static constexpr int AT_ONCE = 8; /* candidates that a thread asks for before it waits */

    const ForceView &view;
    const CubePass &pass;
    const CubeArrays &list = pass.list;
    CubeHead head;
    int part_number;
    CubePart part;
    int indices[AT_ONCE];

  public:
    int i = 0;
    bool is_member = false;
    Position own = {};

    /* A home cube's first part has a known place, so all is asked for at once. Unless the list is new, that
     * is done while the previous kernel still runs. */
    DEVICE Cube(const ForceView &in, const CubePass &of) : view(in), pass(of) {
        if (view.state.rebuilds)
            await_previous_kernel();
        if (pass.zone == ZONE_HOME) {
            open_part(pass.cube_of_block());
            read_head();
        } else {
            read_head();
            open_part(min(max(head.origin.tag, 0), list.part_capacity - 1));
        }
        await_previous_kernel();
        prefetch_to_l1(pass.positions + head.members.first + member());
        if (unsigned byte = 32 * threadIdx.x; byte < sizeof(Metric) + 32)
            prefetch_to_l1(reinterpret_cast<const char *>(box_of(&view)) + byte);
    }

    /* By the whole block, and before all else. */
    DEVICE bool has_nothing_to_do() const {
        return __syncthreads_or(is_idle(&view.state) | (head.origin.tag < 0) | (part.candidates <= 0));
    }

    /* Which of the cube's members this thread has, and which of the block's shares of that one's row. */
    DEVICE int member() const {
        return int(threadIdx.x) & (list.groups.size - 1);
    }

    DEVICE int share() const {
        return int(threadIdx.x) >> list.size_bits;
    }

    DEVICE int shares() const {
        return BLOCK >> list.size_bits;
    }

    /* By the whole block, after the rows. The thread with a member's first share gets the sum of all. */
    DEVICE FixedForce join_shares(FixedForce force) const {
        if (shares() == 1)
            return force;
        auto *parts = dynamic_shared<FixedForce>() + threadIdx.x;
        __syncthreads();
        *parts = force;
        __syncthreads();
#pragma unroll 1
        for (int n = list.groups.size; n < BLOCK && share() == 0; n += list.groups.size)
            fixed_add(&force, parts[n]);
        return force;
    }

    DEVICE Range members() const {
        return head.members;
    }

    /* By the whole block. Calls visit(row, candidates) for this thread's row in each part, which is all
     * padding if the thread has no member. A second part is rare, so all is read anew for it. What the loop
     * kept would cost every cube registers. */
    template <typename Visit> DEVICE void each_row(Visit visit) {
        const auto *staged = dynamic_shared<char>();
#pragma unroll 1
        for (;;) {
            is_member = member() < head.members.count;
            i = head.members.first + (is_member ? member() : 0);
            own = pass.positions[i];
            int all = rounds_of_warp(), bits = __ffs(int(gridDim.y) * shares()) - 1;
            int taken = same_in_warp(int(blockIdx.y) * shares() + share()), before = all * taken >> bits;
            int rounds = (all * (taken + 1) >> bits) - before;
            const uint4 *row = list.row_of(part_number, member() / WARP) + before * WARP;
#pragma unroll 1
            for (int line = lane_number(); line < rounds * 4; line += WARP)
                prefetch_to_l2(row - lane_number() + line * (WARP / 4));
            uint4 first_round = load_once(row);
            Lattice lattice(box_of(&view), pass.grains);
            Vec point;
            bool is_compact = stage(lattice, &point);
            if (is_compact)
                visit(CubeRow<true>{lattice, staged, row, first_round, rounds, own, point}, candidates());
            else
                visit(CubeRow<false>{lattice, staged, row, first_round, rounds, own, point}, candidates());
            if (part.next < 0)
                return;
            read_head();
            open_part(part.next);
            __syncthreads();
        }
    }

  private:
    DEVICE void read_head() {
        head = list.heads[pass.cube_of_block() + (pass.zone == ZONE_HOME ? 0 : list.groups.slots[ZONE_HOME])];
    }

    DEVICE const int *candidates() const {
        return list.candidates + size_t(part_number) * list.room;
    }

    DEVICE void open_part(int number) {
        part_number = number;
#pragma unroll
        for (int n = 0; n < AT_ONCE; n++)
            indices[n] = load_now(candidates() + threadIdx.x + n * BLOCK);
        part = list.parts[number];
    }

    DEVICE int rounds_of_warp() const {
        uint2 both;
        memcpy(&both, part.rounds, sizeof both);
        return same_in_warp(
            int((member() < 2 * WARP ? both.x : both.y) >> member() / WARP % 2 * 16 & 0xFFFF));
    }

    static DEVICE Position with_floats(Vec point, int tag) {
        return {{__float_as_uint(point.x), __float_as_uint(point.y), __float_as_uint(point.z)}, tag};
    }

    /* Returns whether the cube is compact, and this thread's member as seen from the origin. The positions go
     * straight to shared memory, and are converted there. A thread has a slot in every BLOCK. */
    DEVICE bool stage(const Lattice &lattice, Vec *point) const {
        int thread = int(threadIdx.x), mine = (part.candidates - thread + BLOCK - 1) / BLOCK;
        Position *slots = dynamic_shared<Position>() + PADDING_SLOTS + thread;
#pragma unroll
        for (int n = 0; n < AT_ONCE; n++)
            if (n < mine)
                start_copy(slots + n * BLOCK, pass.positions + unsigned(indices[n]));
#pragma unroll 2
        for (int n = AT_ONCE; n < mine; n++)
            start_copy(slots + n * BLOCK, pass.positions + unsigned(candidates()[thread + n * BLOCK]));
        if (thread < PADDING_SLOTS)
            slots[-PADDING_SLOTS] = with_floats(vec(FAR_IN_GRAINS * pass.grains.grain, 0.0f, 0.0f), 0);
        *point = lattice.place(head.origin, own, pass.grains.grain);
        bool is_compact = !__syncthreads_or(!lattice.serves(head.origin, own, *point, pass.grains.grain));
        await_copies();
#pragma unroll 1
        for (int n = 0; n < mine && is_compact; n += 2, slots += 2 * BLOCK) { /* the room is whole pages */
            const Position found[] = {slots[0], slots[BLOCK]};
            Vec points[2];
            lattice.place(head.origin, found, pass.grains.grain, points);
            slots[0] = with_floats(points[0], found[0].tag);
            slots[BLOCK] = with_floats(points[1], found[1].tag);
        }
        __syncthreads();
        return is_compact;
    }
};

/* The force on this thread's member. A Potential has, for a pair with the given tags and squared distance,
 *
 *     force_over_r(a, b, r2)        in the pair unit, and 0 beyond the cutoff;
 *     energy(a, b, r2)              in the system's units;
 *     strong_force(i, j, f, d)      the force in quanta, however strong;
 *     HAS_CHARGES
 *     WATCHES_DISTANCE, weak_r2     whether forces are known to be weak beyond that squared distance. Its
 * rows must then be short enough for 32 bits to hold their sum.
 *
 * A row is first added up in the quick way of physics/fixed_force.h. If any force may have been too strong
 * for that, it is done again. */
template <bool MEASURES, typename Potential>
DEVICE FixedForce add_up_forces(const ForceView &view, const CubePass &pass, Cube &cube,
                                const Potential &potential) {
    FixedForce total = {0, 0, 0};
    auto products = [&](Neighbour other, float over_r) {
        return PairProducts(potential.energy(cube.own.tag, other.tag, vec_dot(other.d, other.d)),
                            over_r * view.field.pairs.force_unit, other.d, 0.5f);
    };
    cube.each_row([&](const auto &row, const int *candidates) {
        uint32_t x = -ROUNDER_BITS * ROUND * row.rounds, y = x, z = x;
        int closest = INT32_MAX; /* the bits of a squared distance */
        /* The squares of the forces are added up round by round, since those of a whole row would fail the
         * test in an ionic crystal. A round then adds less than 3 units, and 32 bits hold 512. */
        float strength2 = 0.0f, kept = row.rounds > 512 / 3 ? 1.0f : 0.0f;
        unsigned strongest = 0; /* the bits of such a sum, among which NaN is the greatest */
        QuickTally<MEASURE_ALL> quick;
        Tally<MEASURE_ALL> tally;
        auto add_quickly = [&](Neighbour other) {
            float r2 = vec_dot(other.d, other.d),
                  over_r = potential.force_over_r(cube.own.tag, other.tag, r2);
            x += __float_as_uint(fmaf(over_r, other.d.x, ROUNDER));
            y += __float_as_uint(fmaf(over_r, other.d.y, ROUNDER));
            z += __float_as_uint(fmaf(over_r, other.d.z, ROUNDER));
            if (Potential::WATCHES_DISTANCE)
                closest = min(closest, __float_as_int(r2));
            else
                strength2 = fmaf(over_r * over_r, r2, strength2);
            if (MEASURES)
                quick.add<Potential::HAS_CHARGES>(products(other, over_r));
        };
        row.each(add_quickly, [&] {
            strongest = max(strongest, __float_as_uint(strength2));
            strength2 *= kept;
            if (MEASURES && quick.pairs >= 512 - ROUND)
                tally.take(quick);
        });
        if ((Potential::WATCHES_DISTANCE ? closest > __float_as_int(potential.weak_r2)
                                         : is_weak(__uint_as_float(strongest))) &&
            quick.holds()) {
            fixed_add(&total, {int32_t(x), int32_t(y), int32_t(z)});
            tally.take(quick);
        } else {
            tally = {};
            row.each_slowly([&](Neighbour other, int n) {
                float r2 = vec_dot(other.d, other.d),
                      over_r = potential.force_over_r(cube.own.tag, other.tag, r2);
                if (!is_weak(over_r * over_r * r2)) {
                    other.d = separation(box_of(&view), cube.own, pass.positions[candidates[n]]);
                    over_r = potential.force_over_r(cube.own.tag, other.tag, vec_dot(other.d, other.d));
                }
                fixed_add(&total, potential.strong_force(cube.i, candidates[n], over_r, other.d));
                if (MEASURES)
                    tally.add_slowly(view.state, products(other, over_r));
            });
        }
        if (MEASURES)
            tally.hand_in(view.state);
    });
    return total;
}

} // namespace gpu

#endif
