/* Pair tables and EAM, a bundle of list.h at a time. Forces are summed in 32 bits, as bundle.h describes.
 *
 * A pair takes two look-ups, one after the other: its partner, and then its piece of a table. So a few
 * bundles go through each stage together, which lets the processor overlap them. */
#include "cpu/simd/tabulated.h"

#include "cpu/simd/meter.h"
#include "cpu/simd/singles.h"

/* ---- What physics/cubic.h needs for vectors ---- */

typedef Words Whole;
typedef struct {
    Real c[4];
} Cubic;

#define bits_of(x) ((Words)(x))
#define real_of(bits) ((Floats)(bits))

INLINE Real at_most(Real x, Real limit) {
    Ints below = x < limit;
    return (Real)(((Ints)x & below) | ((Ints)limit & ~below));
}

INLINE Cubic cubic_at(const Piece *pieces, Whole number) {
    Quads c = quads_numbered(pieces, number);
    return (Cubic){{(Real)c.word[0], (Real)c.word[1], (Real)c.word[2], (Real)c.word[3]}};
}

#include "physics/tabulated.h"

/* ---- The stages ---- */

enum { STAGED = 16 }; /* bundles */
_Static_assert((int)STAGED <= (int)LONGEST_RUN, "a meter takes them all at once");

/* By value, so that the compiler knows that no store reaches it. */
typedef struct {
    TableView tables;
    Quad *partial;
    float weak2;
} Work;

typedef struct {
    int count;
    const Head *heads;
    const uint32_t *partners;
    Pairs pairs[STAGED];
    Words tags[STAGED];
    int32_t own_tags[STAGED];
} Staged;

INLINE TableTerms terms_of(const TableView *tables, bool mixture, const Staged *staged, int k) {
    const PairModel *model = &tables->view.field.pairs;
    const TableEntry *only = &tables->layer.only_entry;
    if (!mixture)
        return (TableTerms){splat(only->start), splat(only->points_per_length), splat(only->cutoff2),
                            (Words){0} + only->first_piece};
    Quads entry = quads_numbered(tables->layer.entries + type_pair(model, staged->own_tags[k], 0),
                                 staged->tags[k] & (uint32_t)model->type_mask);
    return (TableTerms){(Real)entry.word[0], (Real)entry.word[1], (Real)entry.word[2], entry.word[3]};
}

INLINE TableResult evaluate(const TableView *tables, TablePass pass, bool mixture, const Staged *staged,
                            int k, Floats r2) {
    if (pass == PASS_EAM_FORCES)
        return eam_pair(&tables->eam, mixture, (Words){0} + (uint32_t)staged->own_tags[k], staged->tags[k],
                        r2);
    return table_pair(&tables->layer, terms_of(tables, mixture, staged, k), r2);
}

static void measure_staged(const TableView *tables, const Staged *staged, Meter *meter) {
    Floats energy[STAGED], edge[STAGED];
    for (int k = 0; k < staged->count; k++) {
        Floats r2 = staged->pairs[k].r2;
        Floats cutoff2 = tables->pass == PASS_TABLE ? terms_of(tables, true, staged, k).cutoff2
                                                    : splat(tables->eam.cutoff2);
        energy[k] = where_below(r2, cutoff2, evaluate(tables, tables->pass, true, staged, k, r2).energy);
        edge[k] = where_below(
            r2, cutoff2, evaluate(tables, tables->pass, true, staged, k, cutoff2 * (1 - 0x1p-23f)).energy);
    }
    PER_ISA(measure_term)(meter, TERM_LJ, energy, staged->count);
    PER_ISA(measure_term)(meter, TERM_EDGE, edge, staged->count);
    PER_ISA(measure_virial)(meter, staged->pairs, staged->count);
}

INLINE void add_forces(const Work *work, const TableView *shared, TablePass pass, bool mixture,
                       Staged *staged, Meter *meter) {
    for (int k = 0; k < staged->count; k++)
        staged->pairs[k].force_over_r =
            evaluate(&work->tables, pass, mixture, staged, k, staged->pairs[k].r2).force_over_r;
    if (meter)
        measure_staged(shared, staged, meter);
    for (int k = 0; k < staged->count; k++) {
        const uint32_t *partners = staged->partners + k * LANES;
        Pairs *pairs = &staged->pairs[k];
        for (uint32_t strong = strong_lanes(pairs, work->weak2); __builtin_expect(strong, 0);
             strong &= strong - 1) {
            int lane = __builtin_ctz(strong);
            PER_ISA(add_strong_tabulated)
            (&shared->view, number_at(staged->heads[k].own), number_at(partners[lane]),
             pairs->force_over_r[lane]);
            pairs->force_over_r[lane] = 0.0f;
        }
        add_to_both(work->partial, &staged->heads[k], partners, pairs);
    }
}

/* A density's 34 bits are summed in two words of 17. Adding the first constant rounds to a multiple of 2^-17,
 * and the second rounds the rest to 2^-34; each leaves its count in the low bits. */
enum { HALF_BITS = 17 };
#define COARSE_ROUNDER 0x1.8p6f
#define FINE_ROUNDER 0x1.8p-11f

INLINE Quads rounded_density(Floats density) {
    Floats coarse = density + COARSE_ROUNDER, fine = density - (coarse - COARSE_ROUNDER) + FINE_ROUNDER;
    return (Quads){
        {bits_of(coarse) - bits_of(splat(COARSE_ROUNDER)), bits_of(fine) - bits_of(splat(FINE_ROUNDER))}};
}

INLINE void add_densities(const Work *work, bool alloy, const Staged *staged) {
    const Pairs *pairs = staged->pairs;
    const EamModel *eam = &work->tables.eam;
    uint32_t type_mask = work->tables.view.field.pairs.type_mask;
    Floats at_own[STAGED], at_others[STAGED];
    for (int k = 0; k < staged->count; k++) {
        Words own = {0}, others = {0};
        if (alloy) {
            own += eam->element_of_type[staged->own_tags[k] & type_mask];
            for (int lane = 0; lane < LANES; lane++)
                others[lane] = eam->element_of_type[staged->tags[k][lane] & type_mask];
        }
        at_own[k] = eam_density(eam, alloy, others, own, pairs[k].r2);
        at_others[k] = alloy ? eam_density(eam, alloy, own, others, pairs[k].r2) : at_own[k];
    }
    for (int k = 0; k < staged->count; k++) {
        scatter_add_quads(work->partial, staged->partners + k * LANES, rounded_density(at_others[k]));
        *quad_at(work->partial, staged->heads[k].own) += sum_lanes(rounded_density(at_own[k]));
    }
}

static void empty_partial_densities(Quad *partial, const TableView *tables) {
    size_t atoms = atom_count(&tables->view.state);
    for (size_t i = 0; i < atoms; i++)
        tables->embedding.density[i] +=
            (int32_t)partial[i][0] * ((int64_t)1 << HALF_BITS) + (int32_t)partial[i][1];
    memset(partial, 0, atoms * sizeof *partial);
}

INLINE void run_bundles(const PairList *list, const TableView *tables, TablePass pass, bool mixture,
                        Bundles bundles, Meter *meter) {
    const Work work = {*tables, list->partial, weak_force2(list->most_pairs)};
    const Metric box = *box_of(&tables->view);
    const Position *positions = positions_for(tables, pass);
    const float beyond_all = 2 * tables->view.cells.radius * tables->view.cells.radius; /* for the padding */
    for (size_t first = 0; first < bundles.count; first += STAGED) {
        Staged staged;
        staged.count = bundles.count - first < STAGED ? (int)(bundles.count - first) : STAGED;
        staged.heads = bundles.heads + first;
        staged.partners = bundles.partners + first * LANES;
        for (int k = 0; k < staged.count; k++) {
            staged.tags[k] = load_pairs(positions, &box, box.is_tilted, beyond_all, &staged.heads[k],
                                        staged.partners + k * LANES, &staged.pairs[k]);
            staged.own_tags[k] = positions[number_at(staged.heads[k].own)].tag;
        }
        if (pass == PASS_DENSITIES)
            add_densities(&work, mixture, &staged);
        else
            add_forces(&work, tables, pass, mixture, &staged, meter);
    }
}

INLINE void run_pass(const PairList *list, const TableView *tables, TablePass pass, Bundles bundles,
                     Meter *meter) {
    if (is_mixture(tables))
        run_bundles(list, tables, pass, true, bundles, meter);
    else
        run_bundles(list, tables, pass, false, bundles, meter);
}

void PER_ISA(add_tabulated)(const PairList *list, const TableView *tables, Zone zone) {
    const Bundles bundles = list->bundles[zone][ATOMS_WITH_ATOMS];
    if (tables->pass == PASS_DENSITIES) {
        run_pass(list, tables, PASS_DENSITIES, bundles, NULL);
        empty_partial_densities(list->partial, tables);
        return;
    }
    Meter meter = {.state = &tables->state, .force_unit = tables->view.field.pairs.force_unit};
    Meter *wanted = tables->state.measures ? &meter : NULL;
    if (tables->pass == PASS_TABLE)
        run_pass(list, tables, PASS_TABLE, bundles, wanted);
    else
        run_pass(list, tables, PASS_EAM_FORCES, bundles, wanted);
    if (wanted)
        PER_ISA(close_meter)(wanted);
    PER_ISA(empty_partial_forces)(list, &tables->view, 0, atom_count(&tables->view.state));
}
