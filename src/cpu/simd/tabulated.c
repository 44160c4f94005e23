/* Pair tables and EAM, a bundle of list.h at a time. Forces are summed in 32 bits, just as in forces.c.
 *
 * A pair takes two look-ups, one after the other: its partner, and then its piece of a table. So a few
 * bundles go through each stage together, which lets the processor overlap them. */
#include "cpu/simd/tabulated.h"

#include "cpu/simd/bundle.h"
#include "cpu/simd/singles.h"
#include "forces/virial.h"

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

INLINE Quads quads_numbered(const void *records, Words number) {
    union {
        Words all;
        uint32_t each[LANES];
    } offsets = {number * (uint32_t)sizeof(Quad)};
    __asm__("" : "+m"(offsets)); /* loads are quicker than taking the vector apart */
    return gather_quads(records, offsets.each);
}

INLINE Cubic cubic_at(const Piece *pieces, Whole number) {
    Quads c = quads_numbered(pieces, number);
    return (Cubic){{(Real)c.word[0], (Real)c.word[1], (Real)c.word[2], (Real)c.word[3]}};
}

#include "physics/tabulated.h"

/* ---- The stages ---- */

enum { STAGED = 16 }; /* bundles */

/* By value, so that the compiler knows that no store reaches it. */
typedef struct {
    TableView tables;
    Quad *partial;
    float weak2;
} Work;

/* As in load_pairs(), but the padding is beyond any cutoff. */
INLINE Pairs stage_pairs(const TableView *tables, TablePass pass, const Bundles *bundles, size_t n) {
    const PairModel far = {.cutoff2 = 2 * tables->view.cells.radius * tables->view.cells.radius};
    return load_pairs(positions_for(tables, pass), box_of(&tables->view), &far, bundles, n);
}

INLINE TableTerms terms_of(const TableView *tables, bool mixture, const Pairs *pairs) {
    const PairModel *model = &tables->view.field.pairs;
    const TableEntry *only = &tables->layer.only_entry;
    if (!mixture)
        return (TableTerms){splat(only->start), splat(only->points_per_length), splat(only->cutoff2),
                            (Words){0} + only->first_piece};
    Quads entry = quads_numbered(tables->layer.entries + type_pair(model, pairs->own_tag, 0),
                                 pairs->tags & (uint32_t)model->type_mask);
    return (TableTerms){(Real)entry.word[0], (Real)entry.word[1], (Real)entry.word[2], entry.word[3]};
}

INLINE TableResult evaluate(const TableView *tables, TablePass pass, bool mixture, const Pairs *pairs,
                            Floats r2) {
    if (pass == PASS_EAM_FORCES)
        return eam_pair(&tables->eam, mixture, (Words){0} + (uint32_t)pairs->own_tag, pairs->tags, r2);
    return table_pair(&tables->layer, terms_of(tables, mixture, pairs), r2);
}

static void add_strong_lanes(const ForceView *view, const Bundles *bundles, size_t n, uint32_t strong,
                             const Floats *force_over_r) {
    for (; strong; strong &= strong - 1) {
        int lane = __builtin_ctz(strong), j = atom_at(bundles->partners[n * LANES + lane]);
        PER_ISA(add_strong_tabulated)(view, atom_at(bundles->heads[n].atom), j, (*force_over_r)[lane]);
    }
}

INLINE void add_forces(const Work *work, const ForceView *view, TablePass pass, bool mixture,
                       const Bundles *bundles, size_t first, int count, const Pairs *pairs) {
    Floats force_over_r[STAGED];
    for (int k = 0; k < count; k++)
        force_over_r[k] = evaluate(&work->tables, pass, mixture, &pairs[k], pairs[k].r2).force_over_r;
    for (int k = 0; k < count; k++) {
        Floats size2 = force2(force_over_r[k], pairs[k].r2);
        Quads force = rounded_forces(where_below(size2, splat(work->weak2), force_over_r[k]), &pairs[k]);
        add_to_both(work->partial, bundles, first + k, force);
        uint32_t strong = EVERY_LANE ^ lanes_below(size2, splat(work->weak2));
        if (__builtin_expect(strong, 0))
            add_strong_lanes(view, bundles, first + k, strong, &force_over_r[k]);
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

INLINE void add_densities(const Work *work, bool alloy, const Bundles *bundles, size_t first, int count,
                          const Pairs *pairs) {
    const EamModel *eam = &work->tables.eam;
    uint32_t type_mask = work->tables.view.field.pairs.type_mask;
    Floats at_own[STAGED], at_others[STAGED];
    for (int k = 0; k < count; k++) {
        Words own = {0}, others = {0};
        if (alloy) {
            own += eam->element_of_type[pairs[k].own_tag & type_mask];
            for (int lane = 0; lane < LANES; lane++)
                others[lane] = eam->element_of_type[pairs[k].tags[lane] & type_mask];
        }
        at_own[k] = eam_density(eam, alloy, others, own, pairs[k].r2);
        at_others[k] = alloy ? eam_density(eam, alloy, own, others, pairs[k].r2) : at_own[k];
    }
    for (int k = 0; k < count; k++) {
        scatter_add_quads(work->partial, bundles->partners + (first + k) * LANES,
                          rounded_density(at_others[k]));
        *quad_at(work->partial, bundles->heads[first + k].atom) += sum_lanes(rounded_density(at_own[k]));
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
                        const Bundles *shared) {
    const Work work = {*tables, list->partial, weak_force2(list)};
    const Bundles bundles = *shared;
    for (size_t first = 0; first < bundles.count; first += STAGED) {
        int count = bundles.count - first < STAGED ? (int)(bundles.count - first) : STAGED;
        Pairs pairs[STAGED];
        for (int k = 0; k < count; k++) {
            __builtin_prefetch(bundles.partners + (first + k) * LANES + PREFETCH_AHEAD);
            pairs[k] = stage_pairs(&work.tables, pass, &bundles, first + k);
        }
        if (pass == PASS_DENSITIES)
            add_densities(&work, mixture, &bundles, first, count, pairs);
        else
            add_forces(&work, &tables->view, pass, mixture, &bundles, first, count, pairs);
    }
}

INLINE void run_pass(const PairList *list, const TableView *tables, TablePass pass, const Bundles *bundles) {
    if (is_mixture(tables))
        run_bundles(list, tables, pass, true, bundles);
    else
        run_bundles(list, tables, pass, false, bundles);
}

void PER_ISA(add_tabulated)(const PairList *list, const TableView *tables, Zone zone) {
    const Bundles *bundles = &list->bundles[zone];
    if (tables->pass == PASS_TABLE)
        run_pass(list, tables, PASS_TABLE, bundles);
    else if (tables->pass == PASS_DENSITIES)
        run_pass(list, tables, PASS_DENSITIES, bundles);
    else
        run_pass(list, tables, PASS_EAM_FORCES, bundles);
    if (tables->pass == PASS_DENSITIES)
        empty_partial_densities(list->partial, tables);
    else
        PER_ISA(empty_partial_forces)(list, &tables->view, 0, atom_count(&tables->view.state));
}

/* ---- Energies and the virial. Distances round as they did for the densities, so their errors cancel. ----
 */

static void measure_bundles(const TableView *tables, const Bundles *bundles, size_t first, size_t end) {
    const ForceView *view = &tables->view;
    const TablePass pass = tables->pass;
    const float unit = view->field.pairs.force_unit;
    Sum energy = {0, 0}, edge = {0, 0};
    Virial virial = no_virial();
    for (size_t n = first; n < end; n++) {
        Pairs pairs = stage_pairs(tables, pass, bundles, n);
        Floats cutoff2 =
            pass == PASS_TABLE ? terms_of(tables, true, &pairs).cutoff2 : splat(tables->eam.cutoff2);
        TableResult here = evaluate(tables, pass, true, &pairs, pairs.r2);
        TableResult at_cutoff = evaluate(tables, pass, true, &pairs, cutoff2 * (1 - 0x1p-23f));
        for (uint32_t near = lanes_below(pairs.r2, cutoff2); near; near &= near - 1) {
            int lane = __builtin_ctz(near);
            Vec d = vec(pairs.d[0][lane], pairs.d[1][lane], pairs.d[2][lane]);
            virial_add(&virial, d, vec_scale(unit * here.force_over_r[lane], d));
            sum_add_float(&energy, unit * here.energy[lane]);
            sum_add_float(&edge, unit * at_cutoff.energy[lane]);
        }
    }
    accumulate_virial(&view->state, &virial);

    accumulate_sum(&view->state, SUM_LJ, energy);
    accumulate_sum(&view->state, SUM_EDGE, edge);
}

void PER_ISA(measure_tabulated)(const PairList *list, const TableView *tables) {
    enum { PER_SUM = 1024 }; /* bundles */
    for (Zone zone = ZONE_HOME; zone < ZONE_COUNT; zone++) {
        const Bundles *all = &list->bundles[zone];
        for (size_t first = 0; first < all->count; first += PER_SUM)
            measure_bundles(tables, all, first, all->count - first < PER_SUM ? all->count : first + PER_SUM);
    }
}
