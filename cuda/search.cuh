/* The search for a group's candidates, by one block. Testing each member against all atoms of the nearby
 * cells would mostly find atoms that are too far from the whole group. So there are two stages:
 *
 *     gather   a thread for each atom of those cells keeps it if it is within reach of the members' box;
 *     test     a warp sets 32 members against a page of 256 candidates (rough.cuh), and gets a bit for each
 * pair.
 *
 * The candidates wait in shared memory. If they do not all fit, the search pauses, the list takes what is
 * there, and the search goes on. So no density and no cutoff is too much for it. */
#ifndef SLABMD_CUDA_SEARCH_CUH
#define SLABMD_CUDA_SEARCH_CUH

#include "bounds.cuh"
#include "exclusions.cuh"
#include "rough.cuh"

namespace gpu {

/* A candidate's slot is page * PAGE + bit * BANKS + bank. A word of bits covers one bank of one page. */
constexpr int BANKS = 8, PAGE = BANKS * WARP;

constexpr int PIECE = 2 * WARP; /* the atoms that a warp gathers in one turn */

/* Flags beside a candidate's index. */
constexpr int SUSPECT = INT32_MIN, WITHOUT_LJ = 1 << 30, INDEX_MASK = WITHOUT_LJ - 1;

/* Which atoms of a zone are wanted: those from `from` up to `to`, and those below `wrapped`. */
struct Wanted {
    Zone zone;
    int from = 0, to = INT32_MAX, wrapped = 0;
};

/* Cuts the wanted atoms of the cells near a box into pieces, of which a block's warps take every fourth. Each
 * lane stands for a column of cells, and knows one run of its atoms at a time. */
struct Walk {
    Wanted wanted;
    Range y, z;               /* the columns */
    int columns_done = -WARP; /* the lanes have the next 32 */
    Range runs[2] = {};
    int part = 3;                /* bit 0 says which run, and bit 1 which stretch of wanted atoms */
    int origin = 0, last = 0;    /* piece n of the lanes' runs, if it is this one's, is at n PIECE + origin */
    int through = 0, pieces = 0; /* of the lanes up to this one, and of all */
    int piece = same_in_warp(warp_number()); /* this warp's next */

    DEVICE Walk(const ForceView &view, const Bounds &bounds, Wanted atoms)
        : wanted(atoms), y(bounds.cells_near(view, 1, view.cells.radius)),
          z(bounds.cells_near(view, 2, view.cells.radius)) {}

    /* False if there is none. Otherwise it starts at `begin`, in a run that stops at `end`. */
    DEVICE bool find_piece(const ForceView &view, const Bounds &bounds, int *begin, int *end) {
        while (piece >= pieces) {
            int next = part == (wanted.wrapped > 0 ? 3 : 1) ? 0 : (part + 1) % 4;
            if (next == 0 && !next_columns(view, bounds))
                return false;
            part = next;
            Range run = part % 2 ? runs[1] : runs[0];
            int first = part < 2 ? max(run.first, wanted.from) : run.first;
            last = min(run.first + run.count, part < 2 ? wanted.to : wanted.wrapped);
            int own = (max(last - first, 0) + PIECE - 1) / PIECE;
            through = int(warp_running_sum(own));
            origin = first - (through - own) * PIECE;
            piece -= pieces;
            pieces = __shfl_sync(WHOLE_WARP, through, WARP - 1);
        }
        int holder = __popc(__ballot_sync(WHOLE_WARP, through <= piece));
        *begin = __shfl_sync(WHOLE_WARP, origin, holder) + piece * PIECE;
        *end = __shfl_sync(WHOLE_WARP, last, holder);
        return true;
    }

    DEVICE bool next_columns(const ForceView &view, const Bounds &bounds) {
        if (columns_done + WARP >= y.count * z.count)
            return false;
        columns_done += WARP;
        runs[0] = runs[1] = {0, 0};
        if (int n = columns_done + lane_number(); n < y.count * z.count)
            bounds.find_runs(view, wanted.zone, wrap_index(y.first + n % y.count, view.cells.count[1]),
                             wrap_index(z.first + n / y.count, view.cells.count[2]), runs);
        return true;
    }
};

/* A search's shared memory, but for the candidates. */
template <int MEMBERS> struct SearchSpace {
    int members[MEMBERS]; /* -1 for one that is absent */
    uint2 factors[MEMBERS];
    alignas(4) uint16_t addends[MEMBERS];
    ExclusionFilter filter;
    int asked, granted; /* places for candidates; the second is set only if there were too few */
};

template <int MEMBERS> struct Search {
    const ForceView &view;
    const Bounds &bounds;
    SearchSpace<MEMBERS> &space;
    int *candidates;  /* [room], in shared memory; with their flags */
    uint2 *rough;     /* likewise */
    int room;         /* in whole pages */
    float shortening; /* the radius is shorter by this for a candidate without Lennard-Jones */

    static constexpr float ROUGH_RADIUS = 8.0f;
    float radius = view.cells.radius, scale = ROUGH_RADIUS * inverse(radius);

    /* The rough test is of no use where the centre sees another image than a member does, and too rough for a
     * group of thinly spread atoms. */
    bool is_rough = !bounds.meets_images(view) &&
                    fmaxf(fmaxf(bounds.half[0], bounds.half[1]), bounds.half[2]) < 6.0f * radius;

    DEVICE void set_member(int n, int i, Position position) const {
        Vec p = vec_scale(scale, separation(box_of(&view), position, bounds.centre));
        RoughMember member = rough_member(p, ROUGH_RADIUS, i >= 0);
        space.members[n] = i;
        space.factors[n] = member.factors;
        space.addends[n] = member.addend;
    }

    /* By one warp. False, and nothing is taken, if there is no room. Nor is there then for any later piece.
     */
    DEVICE bool gather_piece(const Metric &box, int begin, int end) const {
        constexpr int TURNS = PIECE / WARP;
        Position found[TURNS];
        int species[TURNS];
#pragma unroll
        for (int n = 0; n < TURNS; n++) {
            auto j = unsigned(min(begin + n * WARP + lane_number(), end - 1));
            found[n] = view.atoms.reference[j];
            species[n] = shortening >= 0.0f ? species_of(&view.atoms, int(j)) : 0;
        }
        Vec d[TURNS];
        unsigned keepers[TURNS];
        int kept = 0, slot = 0;
#pragma unroll
        for (int n = 0; n < TURNS; n++) {
            d[n] = separation(&box, found[n], bounds.centre);
            bool is_near = bounds.distance2(d[n]) < radius * radius;
            keepers[n] = __ballot_sync(WHOLE_WARP, is_near & (begin + n * WARP + lane_number() < end));
            kept += __popc(keepers[n]);
        }
        if (lane_number() == 0)
            slot = atomicAdd(&space.asked, kept);
        slot = __shfl_sync(WHOLE_WARP, slot, 0);
        if (slot + kept > room) {
            if (slot <= room && lane_number() == 0)
                space.granted = slot;
            return false;
        }
        float shorter = ROUGH_RADIUS - shortening * scale;
#pragma unroll
        for (int n = 0; n < TURNS; slot += __popc(keepers[n++])) {
            if (!(keepers[n] >> lane_number() & 1))
                continue;
            int flags = view.field.has_exclusions && space.filter.suspects(found[n].tag) ? SUSPECT : 0;
            bool lacks_lj = shortening >= 0.0f && !feels_lj(&view.field.pairs, species[n]);
            int own = slot + rank_among(keepers[n]);
            candidates[own] = (begin + n * WARP + lane_number()) | flags | (lacks_lj ? WITHOUT_LJ : 0);
            rough[own] =
                rough_candidate(vec_scale(scale, d[n]),
                                lacks_lj ? ROUGH_RADIUS * ROUGH_RADIUS - shorter * shorter : 0.0f, true);
        }
        return true;
    }

    /* By the whole block: gathers until the walk ends or the room does, and returns how many candidates there
     * are. It begins and ends with a barrier. */
    DEVICE int gather(Walk &walk, bool *has_ended) const {
        Metric box;
#pragma unroll
        for (int axis = 0; axis < 3; axis++) {
            box.unit[axis] = box_of(&view)->unit[axis];
            box.tilt[axis] = box_of(&view)->tilt[axis];
        }
        if (threadIdx.x == 0)
            space.asked = 0;
        __syncthreads();
#pragma unroll 1
        for (int begin = 0, end = 0;
             walk.find_piece(view, bounds, &begin, &end) && gather_piece(box, begin, end);)
            walk.piece += BLOCK_WARPS;
        __syncthreads();
        *has_ended = space.asked <= room;
        int count = *has_ended ? space.asked : space.granted;
        for (int slot = count + int(threadIdx.x); slot < (count + PAGE - 1) / PAGE * PAGE; slot += BLOCK)
            rough[slot] = rough_candidate(vec(0.0f, 0.0f, 0.0f), 0.0f, false);
        __syncthreads();
        return count;
    }

    /* By one warp: 32 members, from `first` on, against every `stride`-th page, from `page` on. Lane 4 g + t
     * tests bank g. It calls take(page, n, words) with the words of members first + n and first + n + 1,
     * where n is 2 t, 2 t + 8, 2 t + 16 and 2 t + 24. */
    template <typename Take> DEVICE void test(int first, int page, int stride, int count, Take take) const {
        if (is_rough)
            test_roughly(first, page, stride, count, take);
        else
            test_exactly(first, page, stride, count, take);
    }

  private:
    /* A row of matrix A holds two candidates of one bank. Matrix B has eight members as its columns, with
     * zeros against one of the two. */
    template <typename Take>
    DEVICE void test_roughly(int first, int page, int stride, int count, Take take) const {
        int g = lane_number() / 4, t = lane_number() % 4;
        unsigned factors[4][2], addends[4];
#pragma unroll
        for (int n = 0; n < 4; n++) {
            uint2 both = space.factors[first + 8 * n + g];
            factors[n][0] = t == 0 ? both.x : t == 1 ? both.y : 0;
            factors[n][1] = t == 2 ? both.x : t == 3 ? both.y : 0;
            addends[n] = reinterpret_cast<const unsigned &>(space.addends[first + 8 * n + 2 * t]);
        }
#pragma unroll 1
        for (; page * PAGE < count; page += stride) {
            const unsigned *entries = &rough[page * PAGE + t / 2 * BANKS + g].x + t % 2;
            unsigned bytes[2][4] = {}; /* for the low 16 bits of the words, and the high ones */
#pragma unroll
            for (int step = 0; step < 8; step++) {
                int half = step / 4, bit = step % 4 * 2;
                uint2 rows = {entries[2 * BANKS * (16 * half + bit)],
                              entries[2 * BANKS * (16 * half + bit + 8)]};
#pragma unroll
                for (int n = 0; n < 8; n++) {
                    uint2 excess =
                        multiply_add(rows, factors[n / 2][n % 2], {addends[n / 2], addends[n / 2]});
                    bytes[half][n / 2] |= sign_bytes(excess.x, excess.y) & 0x01010101U << (bit + n % 2);
                }
            }
#pragma unroll
            for (int n = 0; n < 4; n++)
                take(page, 8 * n + 2 * t,
                     uint2{__byte_perm(bytes[0][n], bytes[1][n], 0x5410),
                           __byte_perm(bytes[0][n], bytes[1][n], 0x7632)});
        }
    }

    /* Pair by pair, in whichever image is nearest. */
    template <typename Take>
    DEVICE void test_exactly(int first, int page, int stride, int count, Take take) const {
        const Metric box = *box_of(&view);
#pragma unroll 1
        for (; page * PAGE < count; page += stride) {
#pragma unroll 1
            for (int n = lane_number() % 4 * 2; n < WARP; n += 8) {
                int a = space.members[first + n], b = space.members[first + n + 1];
                Position at_a = view.atoms.reference[max(a, 0)], at_b = view.atoms.reference[max(b, 0)];
                int slot = page * PAGE + lane_number() / 4,
                    bits = min((count - slot + BANKS - 1) / BANKS, WARP);
                uint2 words = {0, 0};
#pragma unroll 4
                for (int bit = 0; bit < bits; bit++) {
                    Position other = view.atoms.reference[candidates[slot + bit * BANKS] & INDEX_MASK];
                    Vec from_a = separation(&box, at_a, other), from_b = separation(&box, at_b, other);
                    words.x |= unsigned(vec_dot(from_a, from_a) < radius * radius) << bit;
                    words.y |= unsigned(vec_dot(from_b, from_b) < radius * radius) << bit;
                }
                take(page, n, uint2{a < 0 ? 0 : words.x, b < 0 ? 0 : words.y});
            }
        }
    }
};

} // namespace gpu

#endif
