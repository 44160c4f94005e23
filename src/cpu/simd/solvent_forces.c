/* The forces between an atom or a molecule and the molecules of its row (solvent.h).
 *
 * The row is first pruned to the molecules that are in range in this very step. That takes one distance for
 * each, and spares up to nine forces, so a thick skin costs little. The rest go through the stages of
 * bundle.h. Their pairs are sorted by how many hydrogens of solvent they have, so that each of the three runs
 * has one product of charges and one pair of types. */
#include "cpu/simd/meter.h"
#include "cpu/simd/singles.h"

enum { CLASSES = 3, MOST_IN_CLASS = 4, STAGED = 96 / LANES };
_Static_assert(MOST_IN_CLASS *STAGED <= LONGEST_RUN && SITES * STAGED * LANES <= MOST_TERMS,
               "sums fit in 32 bits");

/* What has the row: an atom, or a molecule. */
typedef struct {
    int sites;
    Position position[SITES], centre;
    const int32_t *atoms;
    Quad *partial; /* of a molecule */
} Own;

typedef struct {
    Pairs pairs[CLASSES][MOST_IN_CLASS * STAGED];
    PairTerms terms[CLASSES];
    Run runs[CLASSES];
} Staged;

/* The pairs of one class that a bundle of molecules has. */
INLINE int pairs_in_class(int sites, int which) {
    return which == 0 ? 1 : sites == 1 ? 2 : MOST_IN_CLASS;
}

/* Those of the own site a with the sites b of bundle n. */
INLINE Pairs *pairs_of(Staged *staged, int sites, int a, int b, int n) {
    int which = (a > 0) + (b > 0), place = which == 0 ? 0 : a == 0 ? b - 1 : b == 0 ? a + 1 : 2 * a + b - 3;
    return &staged->pairs[which][n * pairs_in_class(sites, which) + place];
}

INLINE void set_class(const PairModel *model, int32_t tag_a, int32_t tag_b, int which, Staged *staged) {
    int types = type_pair(model, tag_a, tag_b);
    LjPair lj = model->lj[types];
    staged->terms[which] =
        (PairTerms){splat(lj.repulsion), splat(lj.attraction), splat(model->lj_cutoff2[types]),
                    splat(charge_pair(model, charge_in(model, tag_a), charge_in(model, tag_b)))};
    staged->runs[which] = (Run){
        staged->pairs[which], 0, &staged->terms[which], true, lj.repulsion != 0 || lj.attraction != 0, true};
}

/* Writes the offsets of the Sites of those partners that are within the radius, and returns their number. */
INLINE int prune(const Solvent *solvent, const Metric *box, BoxShape shape, float radius,
                 const Position *centre, const uint32_t *partners, int count, uint32_t *near) {
    const Position own = *centre;
    const Quad *centres = solvent->centres;
    uint32_t *next = near;
    for (int n = 0; n < count; n += LANES) {
        __builtin_prefetch(partners + n + PREFETCH_AHEAD);
        Floats r2 = squared_distances(&own, gather_quads(centres, partners + n), box, shape);
        next += store_lanes(next, *(const LooseWords *)(partners + n) * SITES,
                            lanes_below(r2, splat(radius * radius)) & first_lanes(count - n));
    }
    *(LooseWords *)next = *(const LooseWords *)partners * SITES; /* as padding */
    return (int)(next - near);
}

INLINE void stage_pairs(const Solvent *solvent, const Metric *box, bool tilted, float cutoff2, const Own *own,
                        int sites, const uint32_t *near, int left, int bundles, Staged *restrict staged) {
    const Sites *positions = solvent->positions;
    for (int n = 0; n < bundles; n++) {
        Floats padding = padding_beyond(left - n * LANES, cutoff2);
        UNROLL
        for (int b = 0; b < SITES; b++) {
            Quads others = gather_quads(&positions->site[b], near + n * LANES);
            UNROLL
            for (int a = 0; a < sites; a++) {
                Pairs *pairs = pairs_of(staged, sites, a, b, n);
                pairs->r2 = separations(&own->position[a], others, box, tilted, padding, pairs->d);
            }
        }
    }
}

/* Adds them in 64 bits, and leaves zeros in their place. */
static void take_strong_pairs(const Solvent *solvent, const ForceView *view, const Own *own,
                              const uint32_t *near, int bundles, int which, Staged *staged) {
    for (int pair = 0; pair < own->sites * SITES; pair++) {
        int a = pair / SITES, b = pair % SITES;
        for (int n = 0; n < bundles && (a > 0) + (b > 0) == which; n++) {
            Pairs *pairs = pairs_of(staged, own->sites, a, b, n);
            for (uint32_t strong = strong_lanes(pairs, weak_force2(solvent->most_pairs)); strong;
                 strong &= strong - 1) {
                int lane = __builtin_ctz(strong), molecule = number_at(near[n * LANES + lane]) / SITES;
                PER_ISA(add_strong_pair)
                (view, own->atoms[a], solvent->atoms[molecule][b], pairs->force_over_r[lane]);
                pairs->force_over_r[lane] = 0.0f;
            }
        }
    }
}

INLINE void add_staged(const Solvent *solvent, const ForceView *view, const Own *own, int sites,
                       const uint32_t *near, int bundles, Staged *restrict staged) {
    Sites *partial = solvent->partial;
    Quads sums[SITES] = {0};
    for (int n = 0; n < bundles; n++) {
        UNROLL
        for (int b = 0; b < SITES; b++) {
            Quads total = {.word[3] = (Words){0} + ROUNDER_BITS * sites};
            UNROLL
            for (int a = 0; a < sites; a++) {
                Quads force = rounded_forces(pairs_of(staged, sites, a, b, n));
                UNROLL
                for (int axis = 0; axis < 3; axis++) {
                    sums[a].word[axis] += force.word[axis];
                    total.word[axis] += force.word[axis];
                }
            }
            scatter_add_quads(&partial->site[b], near + n * LANES, total);
        }
    }
    UNROLL
    for (int a = 0; a < sites; a++) {
        sums[a].word[3] += ROUNDER_BITS * SITES * bundles;
        if (sites == 1)
            add_force(&view->atoms, own->atoms[0], force_from_sum(-sum_lanes(sums[a])));
        else
            own->partial[a] -= sum_lanes(sums[a]);
    }
}

INLINE void add_row(const Solvent *solvent, const ForceView *view, const Metric *box, bool tilted,
                    const Own *own, int sites, const uint32_t *near, int count, Meter *meter,
                    Staged *staged) {
    const PairModel *model = &view->field.pairs;
    for (; count > 0; count -= STAGED * LANES, near += STAGED * LANES) {
        int bundles = lesser(bundles_for(count), STAGED);
        stage_pairs(solvent, box, tilted, model->cutoff2, own, sites, near, count, bundles, staged);
        for (int which = 0; which < lesser(sites + 1, CLASSES); which++) {
            Run *run = &staged->runs[which];
            run->count = bundles * pairs_in_class(sites, which);
            bool all_weak = PER_ISA(find_strengths)(model, run, weak_force2(solvent->most_pairs));
            if (meter)
                PER_ISA(measure_run)(meter, model, run);
            if (!all_weak)
                take_strong_pairs(solvent, view, own, near, bundles, which, staged);
        }
        add_staged(solvent, view, own, sites, near, bundles, staged);
    }
}

INLINE void add_rows(const PairList *list, const ForceView *view, Bundles rows, Meter *meter, bool tilted,
                     int sites) {
    const Solvent solvent = list->solvent;
    const PairModel *model = &view->field.pairs;
    const Metric box = *box_of(view);
    const float rounding = distance_rounding(&box, view->cells.radius);
    float range = range_of_molecule(&solvent, model, solvent.reach);
    uint32_t *near = list->scratch;
    Staged staged;
    for (int which = 0; which < CLASSES; which++)
        set_class(model, solvent.tags[which > 1], solvent.tags[which > 0], which, &staged);
    for (size_t first = 0; first < rows.count; first += bundles_for(rows.heads[first].partners)) {
        int32_t number = number_at(rows.heads[first].own);
        Own own = {.sites = sites};
        if (sites == 1) {
            own.centre = own.position[0] = view->atoms.position[number];
            own.atoms = &number;
            range = range_of_atom(&solvent, model, own.centre.tag, solvent.reach);
            for (int which = 0; which < 2; which++)
                set_class(model, own.centre.tag, solvent.tags[which], which, &staged);
        } else {
            memcpy(own.position, &solvent.positions[number], sizeof own.position);
            memcpy(&own.centre, &solvent.centres[number], sizeof own.centre);
            own.atoms = solvent.atoms[number];
            own.partial = solvent.partial[number].site;
        }
        const uint32_t *partners = rows.partners + first * LANES;
        int listed = rows.heads[first].partners;
        Neighbourhood around = neighbourhood_of(&box, range + rounding);
        int count =
            tilted && around.shape == BOX_NARROW
                ? prune(&solvent, &box, BOX_NARROW, around.radius, &own.centre, partners, listed, near)
                : prune(&solvent, &box, tilted ? BOX_TILTED : BOX_UPRIGHT, around.radius, &own.centre,
                        partners, listed, near);
        add_row(&solvent, view, &box, tilted, &own, sites, near, count, meter, &staged);
    }
}

void PER_ISA(add_solvent_forces)(const PairList *list, const ForceView *view, Pairing pairing, Bundles rows,
                                 Meter *meter) {
    if (pairing == SOLVENT_WITH_SOLVENT && view->is_tilted)
        add_rows(list, view, rows, meter, true, SITES);
    else if (pairing == SOLVENT_WITH_SOLVENT)
        add_rows(list, view, rows, meter, false, SITES);
    else if (view->is_tilted)
        add_rows(list, view, rows, meter, true, 1);
    else
        add_rows(list, view, rows, meter, false, 1);
}
