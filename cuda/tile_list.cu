/* Builds the list of tiles.cuh. A block arranges its tile's members into clusters, searches for the
 * candidates (search.cuh), keeps those that are near any member, sorts them by class and deals them out into
 * batches. */
#include "tiles.cuh"

#include "search.cuh"

namespace gpu {
namespace {

constexpr int SEARCH_ROOM = 10 * PAGE;

/* ---- Clusters, by halving the tile three times ---- */

/* Sorts the lanes of each part of the warp by key, and returns the `value` that belongs in this lane. */
template <int SIZE> DEVICE int sort_parts(int key, int value, int *scratch) {
    int lane = lane_number(), rank = 0;
    key = key * WARP + lane;
#pragma unroll
    for (int n = 0; n < SIZE; n++)
        rank += __shfl_sync(WHOLE_WARP, key, n, SIZE) < key;
    scratch[lane / SIZE * SIZE + rank] = value;
    __syncwarp();
    value = scratch[lane];
    __syncwarp();
    return value;
}

/* Sorts each part along its longest edge. A lane holds the atom that lane `source` began with. Those beyond
 * `count` are absent, and stay last. */
template <int SIZE> DEVICE int halve(const int (&at)[3], int count, int source, int *scratch) {
    int key = 0, longest = -1;
#pragma unroll
    for (int coordinate : at) {
        int own = __shfl_sync(WHOLE_WARP, coordinate, source), low = own, high = own;
#pragma unroll
        for (int step = SIZE / 2; step; step /= 2) {
            low = min(low, __shfl_xor_sync(WHOLE_WARP, low, step));
            high = max(high, __shfl_xor_sync(WHOLE_WARP, high, step));
        }
        key = high - low > longest ? own : key;
        longest = max(longest, high - low);
    }
    return sort_parts<SIZE>(source < count ? key : 1 << 25, source, scratch);
}

/* By one warp, whose lanes bring the members, seen from the centre. Returns the lane whose atom belongs in
 * this one. */
DEVICE int arrange(const Bounds &bounds, Vec p, int count, bool has_lj, int *scratch) {
    float scale = 0x1p20f * inverse(bounds.half[0] + bounds.half[1] + bounds.half[2]);
    auto level = [&](float x) { return int(fminf(fmaxf(x * scale, -0x1p24f), 0x1p24f)); };
    const int at[3] = {level(p.x), level(p.y), level(p.z)};
    int source = halve<32>(at, count, lane_number(), scratch);
    source = halve<8>(at, count, halve<16>(at, count, source, scratch), scratch);
    return sort_parts<CLUSTER>(!__shfl_sync(WHOLE_WARP, has_lj, source), source, scratch);
}

/* ---- Batches ---- */

enum Class { MASKED, WITH_LJ, WITHOUT_ANY_LJ, CLASSES, DROPPED = CLASSES };

struct TileSpace {
    SearchSpace<TILE> search;
    int candidates[SEARCH_ROOM];
    uint2 rough[SEARCH_ROOM]; /* after the test: who skips the candidate, and its class and rank in that */
    unsigned near[SEARCH_ROOM / WARP]; /* as a search's words, for all members together */
    int place_of[TILE];                /* of each atom of the group, among the members */
    unsigned own_skips[TILE];
    unsigned absent, lj_members, outside[3]; /* a bit for each member */
    int lengths[CLASSES], first_batch;
    bool is_wide;
};

struct TileBuilder {
    const ForceView &view;
    const TileArrays &list;
    const Search<TILE> &search;
    TileSpace &space;
    Range members;
    Zone zone;

    /* A bit for each member that must skip atom j. */
    DEVICE unsigned find_skipping(int j, bool is_suspect) const {
        unsigned skips = 0;
        if (is_suspect)
            each_excluding(view, members, j, [&](int n) { skips |= 1U << space.place_of[n]; });
        if (zone == ZONE_HALO && view.halo_wraps) {
#pragma unroll 1
            for (int n = 0; n < members.count; n++)
                skips |= unsigned(!is_own_pair(&view, members.first + n, j)) << space.place_of[n];
        } else if (zone ==
                   ZONE_HALO) { /* two atoms outside the block along one axis have their corner outside */
            int outside = view.atoms.home[j].tag;
#pragma unroll
            for (int axis = 0; axis < 3; axis++)
                skips |= outside >> axis & 1 ? space.outside[axis] : 0;
        }
        return skips;
    }

    /* By one warp. */
    DEVICE void seat_members(const Grains &grains, Position own) const {
        int lane = lane_number(), last = members.count - 1;
        const Bounds &bounds = search.bounds;
        bool has_lj =
            lane <= last && feels_lj(&view.field.pairs, species_of(&view.atoms, members.first + lane));
        Lattice lattice(box_of(&view), grains);
        Vec p = lattice.place(bounds.centre, own, grains.grain);
        bool is_wide = __any_sync(WHOLE_WARP, !lattice.serves(bounds.centre, own, p, grains.grain));
        int source = arrange(bounds, p, members.count, has_lj, space.place_of),
            i = members.first + min(source, last);
        search.set_member(lane, source <= last ? i : -1, view.atoms.reference[i]);
        space.place_of[source] = lane;
        int outside = zone == ZONE_HALO && source <= last ? view.atoms.home[i].tag : 0;
        const unsigned votes[] = {__ballot_sync(WHOLE_WARP, source > last),
                                  __ballot_sync(WHOLE_WARP, __shfl_sync(WHOLE_WARP, has_lj, source)),
                                  __ballot_sync(WHOLE_WARP, outside & 1),
                                  __ballot_sync(WHOLE_WARP, outside & 2),
                                  __ballot_sync(WHOLE_WARP, outside & 4)};
        if (lane == 0) {
            space.absent = votes[0];
            space.lj_members = votes[1];
#pragma unroll
            for (int axis = 0; axis < 3; axis++)
                space.outside[axis] = votes[2 + axis];
            space.is_wide = is_wide;
        }
        __syncwarp();
        /* Among the members, a pair is the earlier one's. */
        space.own_skips[lane] = find_skipping(i, view.field.has_exclusions) | ~0U << lane;
    }

    DEVICE void find_near(int count) const {
        unsigned any = 0;
        search.test(0, warp_number(), BLOCK_WARPS, count, [&](int page, int n, uint2 words) {
            any |= words.x | words.y;
            if (n < WARP - 8) /* more members are to come */
                return;
            any |= __shfl_xor_sync(WHOLE_WARP, any, 1);
            any |= __shfl_xor_sync(WHOLE_WARP, any, 2);
            if (lane_number() % 4 == 0)
                space.near[page * BANKS + lane_number() / 4] = any;
            any = 0;
        });
    }

    DEVICE void classify(int count) const {
        int lane = lane_number();
#pragma unroll 1
        for (int n = int(threadIdx.x); n - lane < count; n += BLOCK) {
            bool is_near = space.near[n / PAGE * BANKS + n % BANKS] >> n % PAGE / BANKS & 1;
            int candidate = is_near ? space.candidates[n] : 0;
            unsigned skips = is_near ? find_skipping(candidate & INDEX_MASK, candidate & SUSPECT) : ~0U;
            Class own = !~(skips | space.absent) ? DROPPED
                        : skips                  ? MASKED
                        : candidate & WITHOUT_LJ ? WITHOUT_ANY_LJ
                                                 : WITH_LJ;
            unsigned peers = 0, counted = 0; /* lane c reserves the places in class c for the whole warp */
#pragma unroll
            for (int c = 0; c < CLASSES; c++) {
                unsigned these = __ballot_sync(WHOLE_WARP, own == c);
                peers = own == c ? these : peers;
                counted = lane == c ? these : counted;
            }
            int rank = lane < CLASSES ? atomicAdd(&space.lengths[lane], __popc(counted)) : 0;
            rank = __shfl_sync(WHOLE_WARP, rank, own) + rank_among(peers);
            space.rough[n] = {skips, unsigned(rank) * 4 + own};
        }
    }

    /* Each batch has the members, and an even share of the others. */
    DEVICE void deal_out(int count, bool with_own_pairs) const {
        int masked = space.lengths[MASKED], with_lj = masked + space.lengths[WITH_LJ];
        int others = with_lj + space.lengths[WITHOUT_ANY_LJ],
            most = (space.is_wide ? list.wide_room : list.room) - TILE;
        int batches = max((others + most - 1) / most, int(with_own_pairs));
        if (!batches)
            return;
        if (threadIdx.x == 0)
            space.first_batch = atomicAdd(&list.groups.counts->taken[zone], batches);
        __syncthreads();
        if (space.first_batch + batches > list.capacity[zone]) {
            if (threadIdx.x == 0)
                void_cycle(&view.state);
            return;
        }
        size_t first = space.first_batch + (zone == ZONE_HOME ? 0 : list.capacity[ZONE_HOME]);
        int *candidates = list.candidates + first * list.room, share = (others + batches - 1) / batches;
        unsigned *skips = list.skips + first * list.room;
        if (space.is_wide)
            share = most; /* whose warps take 32 slots each, however few of them are filled */
        for (int n = warp_number(); n < batches; n += BLOCK_WARPS) {
            auto slot_after = [&](int taken) { return TILE + min(max(taken - n * share, 0), share); };
            bool has_own_pairs = with_own_pairs && n == 0;
            const uint32_t *centre = search.bounds.centre.at;
            if (lane_number() == 0)
                list.heads[first + n] = {{{centre[0], centre[1], centre[2]}, int(space.lj_members)},
                                         slot_after(others),
                                         slot_after(masked),
                                         slot_after(with_lj),
                                         int16_t(has_own_pairs ? 0 : TILE),
                                         space.is_wide};
            candidates[n * list.room + lane_number()] = space.search.members[lane_number()];
            skips[n * list.room + lane_number()] = space.own_skips[lane_number()];
        }
        float per_share = inverse(float(share));
        for (int n = int(threadIdx.x); n < count; n += BLOCK) {
            uint2 noted = space.rough[n];
            int own = int(noted.y % 4), place = int(noted.y / 4) + (own == MASKED    ? 0
                                                                    : own == WITH_LJ ? masked
                                                                                     : with_lj);
            place += TILE + int((float(place) + 0.5f) * per_share) * (list.room - share);
            if (own != DROPPED)
                candidates[place] = space.candidates[n] & INDEX_MASK;
            if (own == MASKED)
                skips[place] = noted.x;
        }
    }

    /* By the whole block, once the search has gathered so many candidates. */
    DEVICE void write_batches(int count, bool with_own_pairs) const {
        if (threadIdx.x < CLASSES)
            space.lengths[threadIdx.x] = 0;
        find_near(count);
        __syncthreads();
        classify(count);
        __syncthreads();
        deal_out(count, with_own_pairs);
    }
};

/* The atoms that follow the members, up to the end of the half of a zone's slots that follows theirs. Of two
 * slots, exactly one follows the other. */
DEVICE Wanted following_atoms(const ForceView &view, const Groups &groups, Zone zone, int slot,
                              Range members) {
    int slots = groups.slots_used(view, zone);
    int end = slot + 1 + (slots - 1) / 2 + (slots % 2 == 0 && slot < slots / 2);
    int first_beyond = groups.members_of(zone, end < slots ? end : end - slots).first;
    return {zone, members.first + members.count, end < slots ? first_beyond : INT32_MAX,
            end < slots ? 0 : first_beyond};
}

DEVICE Position member_position(const ForceView &view, Range members) {
    return view.atoms.reference[members.first + min(lane_number(), members.count - 1)];
}

/* By the whole block. */
DEVICE void list_tile(const ForceView &view, const TileArrays &list, const Grains &grains, Zone zone,
                      int slot, Range members) {
    __shared__ TileSpace space;
    Position own = member_position(view, members);
    space.search.filter.clear();
    Bounds bounds(view, view.atoms.reference[members.first], own);
    Search<TILE> search = {view,        bounds,      space.search,   space.candidates,
                           space.rough, SEARCH_ROOM, list.shortening};
    TileBuilder builder = {view, list, search, space, members, zone};
    space.search.filter.fill(view, members, TILE);
    if (warp_number() == 0)
        builder.seat_members(grains, own);

    bool with_own_pairs = zone == ZONE_HOME || has_halo_halo_pairs(&view);
#pragma unroll 1
    for (int among = ZONE_HOME, last = with_own_pairs ? zone : ZONE_HOME; among <= last; among++) {
        Walk walk(view, bounds,
                  among == zone ? following_atoms(view, list.groups, zone, slot, members)
                                : Wanted{ZONE_HOME});
        for (bool has_ended = false; !has_ended; with_own_pairs = false)
            builder.write_batches(search.gather(walk, &has_ended), with_own_pairs);
    }
}

/* A bit for each of a group's atoms that is the last of a tile. Where a column leaves one droplet and enters
 * the next, a group has atoms of both. As one tile it would be too wide to be pruned, so it is cut at the
 * gap. A gas has gaps everywhere and few candidates, and its groups are left whole. */
DEVICE unsigned find_tile_ends(const ForceView &view, Range group) {
    constexpr int MOST_GAPS = 3;
    uint32_t own = member_position(view, group).at[0], before = __shfl_up_sync(WHOLE_WARP, own, 1);
    float step = fabsf(float(int(own - before))) * box_of(&view)->unit[0];
    unsigned gaps = __ballot_sync(WHOLE_WARP, step > view.cells.radius) >> 1;
    return (__popc(gaps) <= MOST_GAPS ? gaps : 0) | 1U << (group.count - 1);
}

__global__ void __launch_bounds__(BLOCK, 6)
    tile_list_kernel(const __grid_constant__ ForceView view, const __grid_constant__ TileArrays list,
                     const __grid_constant__ Grains grains) {
    const Groups &groups = list.groups;
    Zone zone = int(blockIdx.x) < groups.slots[ZONE_HALO] ? ZONE_HALO : ZONE_HOME; /* the slower ones first */
    int slot = int(blockIdx.x) - (zone == ZONE_HALO ? 0 : groups.slots[ZONE_HALO]);
    await_previous_kernel();
    Range group = groups.members_of(zone, slot);
    if (!groups.counts->is_open || slot >= groups.slots_used(view, zone) || !group.count)
        return;
    unsigned ends = find_tile_ends(view, group);
#pragma unroll 1
    for (int first = group.first; ends;) {
        int count = __ffs(int(ends));
        list_tile(view, list, grains, zone, slot, {first, count});
        first += count;
        ends = ends >> (count - 1) >> 1;
        __syncthreads(); /* the next tile takes the same shared memory */
    }
}

} // namespace

void TileList::build(const ForceView &view) const {
    cut_columns(view);
    run(tile_list_kernel, early({size_t(groups.slots[ZONE_HOME]) + groups.slots[ZONE_HALO]}), view, arrays,
        grains);
}

} // namespace gpu
