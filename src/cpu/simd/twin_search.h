/* Makes twins of a cluster's atoms, and writes their rows (twins.h). */
#ifndef SLABMD_CPU_SIMD_TWIN_SEARCH_H
#define SLABMD_CPU_SIMD_TWIN_SEARCH_H

#include "base/memory.h"
#include "cpu/simd/candidates.h"
#include "cpu/simd/twins.h"

/* In list radii. Atoms farther apart have too few partners in common. */
#define TWIN_REACH 0.3f

/* Each atom in turn takes the nearest that is left. Orders the cluster so that twins follow each other, and
 * returns a bit for the place of each first twin. */
INLINE uint32_t match_twins(const ForceView *view, const Search *search, Cluster *cluster) {
    float reach = TWIN_REACH * view->cells.radius;
    uint32_t firsts = 0, left = (1U << cluster->count) - 1;
    for (int place = 0; left;) {
        int i = cluster->order[place++] = cluster->first + __builtin_ctz(left);
        left &= left - 1;
        float r2[CLUSTER], least = reach * reach;
        uint32_t near = 0;
        for (int n = 0; n < CLUSTER; n += LANES) {
            Floats d[3], lanes = separations(&view->atoms.reference[i],
                                             load_words(search->references, cluster->first + n), box_of(view),
                                             search->tilted, all_lanes(0.0f), d);
            Words differs = *(const LooseWords *)(search->outside + cluster->first + n) ^ search->outside[i];
            *(LooseFloats *)(r2 + n) = lanes;
            near |= (lanes_below(lanes, all_lanes(least)) & lanes_at_most(differs, (Words){0})) << n;
        }
        int nearest = -1;
        for (near &= left; near; near &= near - 1) {
            int n = __builtin_ctz(near);
            nearest = r2[n] < least ? n : nearest;
            least = r2[n] < least ? r2[n] : least;
        }
        if (nearest < 0)
            continue;
        firsts |= 1U << (place - 1);
        cluster->order[place++] = cluster->first + nearest;
        left ^= 1U << nearest;
    }
    return firsts;
}

/* The closer look at a vector of candidates. `near` is for each twin, and the result for the row, which has
 * `found` partners so far. */
static uint32_t settle_doubts(const ForceView *view, const uint32_t *offsets, const int atom[2],
                              const uint32_t near[2], const uint32_t doubtful[2], int found,
                              uint32_t **skips) {
    uint32_t unwanted[2];
    for (int twin = 0; twin < 2; twin++) {
        unwanted[twin] = unwanted_lanes(view, atom[twin], offsets, doubtful[twin]);
        for (uint32_t left = doubtful[twin]; left; left &= left - 1)
            unwanted[twin] |= (uint32_t)(atom_at(offsets[__builtin_ctz(left)]) == atom[twin])
                              << __builtin_ctz(left);
    }
    uint32_t kept = (near[0] & ~unwanted[0]) | (near[1] & ~unwanted[1]);
    for (uint32_t left = (unwanted[0] | unwanted[1]) & kept; left; left &= left - 1) {
        int lane = __builtin_ctz(left), place = found + __builtin_popcount(kept % (1U << lane));
        *(*skips)++ = 2 * place + (unwanted[1] >> lane & 1);
    }
    return kept;
}

/* For the first `count` candidates. The second twin is among them, and so has to skip itself. */
INLINE void write_row(const ForceView *view, const Search *search, Pass pass, const int atom[2], int twins,
                      int count, TwinRows *out) {
    size_t wanted = out->count + ROW_HEAD_WORDS + 2 * ((size_t)count + LANES);
    if (wanted > out->capacity) {
        out->capacity = wanted + wanted / 4;
        out->words = reallocate(out->words, out->capacity, sizeof *out->words);
    }
    const Seeker seekers[2] = {seeker_of(view, search, pass, atom[0]),
                               seeker_of(view, search, pass, atom[1])};
    uint32_t *head = out->words + out->count, *partners = head + ROW_HEAD_WORDS, *skips = search->skips;
    int found = 0;
    for (int n = 0; n < count; n += LANES) {
        uint32_t lanes = first_lanes(count - n), near[2] = {0, 0}, doubtful[2] = {0, 0};
        if (seekers[0].outside)
            lanes &= own_lanes(search, &seekers[0], n);
        UNROLL
        for (int twin = 0; twin < twins; twin++) {
            near[twin] = lanes & near_lanes(view, search, &seekers[twin], n);
            doubtful[twin] = near[twin] & doubtful_lanes(search, &seekers[twin], n);
        }
        lanes = near[0] | near[1];
        if (__builtin_expect(doubtful[0] | doubtful[1], 0))
            lanes = settle_doubts(view, search->offsets + n, atom, (uint32_t[]){near[0], near[1]},
                                  (uint32_t[]){doubtful[0], doubtful[1]}, found, &skips);
        __builtin_prefetch(partners + found + PREFETCH_AHEAD, 1);
        found += store_lanes(partners + found, candidate_offsets(search, n), lanes);
    }
    if (!found)
        return;
    size_t padded = (size_t)bundles_for(found) * LANES, skipped = skips - search->skips;
    *(LooseWords *)(partners + found) = padding_for(view);
    memcpy(partners + padded, search->skips, skipped * sizeof *skips);
    for (int twin = 0; twin < 2; twin++)
        head[twin] = atom[twin] * sizeof(Position);
    for (int twin = 0; twin < twins; twin++)
        note_pairs(search, atom[twin], atom[twin] + 1, found);
    head[ROW_PARTNERS] = found;
    head[ROW_SKIPS] = skipped;
    out->count += ROW_HEAD_WORDS + padded + skipped;
}

INLINE void list_twins(const ForceView *view, Search *search, TwinRows *out, Pass pass, Cluster *cluster,
                       const Columns *near) {
    uint32_t firsts = match_twins(view, search, cluster);
    int count = find_candidates(view, search, pass, cluster, near);
    for (int place = 0; count > 0 && place < cluster->count;) {
        int twins = 1 + (int)(firsts >> place & 1);
        const int atom[2] = {cluster->order[place], cluster->order[place + twins - 1]};
        if (twins == 2)
            write_row(view, search, pass, atom, 2, count, out);
        else
            write_row(view, search, pass, atom, 1, count, out);
        place += twins;
        count -= is_within(pass) ? twins : 0;
    }
}

#endif
