/* A Verlet list that is built from cells, and the loop over its pairs, one pair at a time. */
#include "forces/pair/pairs.h"

#include <stdlib.h>

#include "base/memory.h"
#include "cpu/isa.h"
#include "cpu/plain/list.h"
#include "forces/pair/pair_kernels.h"
#include "forces/pair/tilted_search.h"

/* ---- The list ---- */

/* The list reaches a skin beyond the cutoff, so it holds until some atom has moved half of that. Several
 * ranks may have both atoms, and only one of them may compute the pair. */
static bool is_listed(const ForceView *view, int i, int j) {
    const AtomArrays *atoms = &view->atoms;
    Vec d = separation(box_of(view), atoms->reference[i], atoms->reference[j]);
    int kind = kind_of(atoms, i);
    return vec_dot(d, d) < view->cells.radius * view->cells.radius && is_own_pair(view, i, j) &&
           !is_excluded(&view->field, kind, &view->field.kind_pairs[kind], id_of(atoms, j) - id_of(atoms, i));
}

/* Each zone's atoms are sorted by cell, so those of a cell follow each other. Returns the list's new end. */
static size_t list_partners_in_cell(PlainList *list, const ForceView *view, int i, int cell, size_t end) {
    Zone last_zone = view->atoms.home ? ZONE_HALO : ZONE_HOME; /* a lone rank has no halo */
    for (Zone zone = ZONE_HOME; zone <= last_zone; zone++) {
        const int *start = view->cells.start[zone];
        int base = zone == ZONE_HALO ? home_count(&view->state) : 0;
        for (int j = greater(base + start[cell], i + 1); j < base + start[cell + 1]; j++) {
            if (!is_listed(view, i, j))
                continue;
            if (end == list->capacity) {
                list->capacity = 2 * end + 1024;
                list->partners = reallocate(list->partners, list->capacity, sizeof *list->partners);
            }
            list->partners[end++] = j;
        }
    }
    return end;
}

/* Only the cells around an atom can hold its partners, which makes the work grow as N and not as N^2. */
static void build(void *self, const ForceView *view) {
    PlainList *list = self;
    const CellGrid *cells = &view->cells;
    if (is_idle(&view->state))
        return;
    list->first = reallocate(list->first, (size_t)atom_count(&view->state) + 1, sizeof *list->first);
    size_t end = list->first[0] = 0;
    for (int i = 0; i < atom_count(&view->state); i++) {
        const SlantedBounds atom = {.centre = view->atoms.reference[i]};
        Range near[3];
        for (int axis = 0; axis < 3; axis++)
            near[axis] =
                cells_within(atom.centre.at[axis] - cells->origin[axis],
                             slanted_reach(box_of(view), &atom, axis, cells->radius), cells->count[axis]);
        for (int z = near[2].first; z < near[2].first + near[2].count; z++) {
            for (int y = near[1].first; y < near[1].first + near[1].count; y++) {
                int column = column_cell(cells, y % cells->count[1], z % cells->count[2]);
                for (int x = near[0].first; column >= 0 && x < near[0].first + near[0].count; x++)
                    end = list_partners_in_cell(list, view, i, column + x % cells->count[0], end);
            }
        }
        list->first[i + 1] = end;
    }
    list->device->counted_work = (int64_t)end + 16 * (int64_t)home_count(&view->state);
}

/* ---- The forces ---- */

/* The force is rounded to whole quanta before it is added, so the order of the pairs changes no bit, and the
 * partner gets exactly the opposite. */
static void add_pair(const ForceView *view, int i, int j, PairSums *sums) {
    const PairModel *model = &view->field.pairs;
    Position a = view->atoms.position[i], b = view->atoms.position[j];
    Vec d = separation(box_of(view), a, b);
    float r2 = vec_dot(d, d);
    if (r2 >= model->cutoff2)
        return;
    PairTerms terms = pair_terms(model, LJ_GENERAL, a.tag, b.tag);
    float force_over_r = general_force_over_r(model, terms, r2);
    add_opposite_forces(view, i, j, strong_pair_force(view, i, j, force_over_r / model->force_unit, d));
    if (view->state.measures) {
        pair_sums_add(sums, pair_energy(model, terms, r2));
        virial_add(&sums->virial, d, vec_scale(force_over_r, d));
    }
}

static void add_listed_pair(const ForceView *view, ListedPair pair) {
    PairSums sums = {0};
    add_opposite_forces(
        view, pair.atom, pair.partner,
        listed_pair_force(view, view->atoms.position, pair, view->state.measures ? &sums : NULL));
    accumulate_pairs(&view->state, &sums);
}

static void add_forces(void *self, const ForceView *view, Zone zone) {
    const PlainList *list = self;
    if (is_idle(&view->state))
        return;
    for (int i = 0; i < atom_count(&view->state); i++) {
        PairSums sums = {0};
        for (size_t n = list->first[i]; n < list->first[i + 1]; n++)
            if (zone_of_pair(view, list->partners[n]) == zone)
                add_pair(view, i, list->partners[n], &sums);
        accumulate_pairs(&view->state, &sums);
    }
    for (int n = 0; zone == ZONE_HALO && n < view->lists.counts->listed;
         n++) /* bonds, 1-4 pairs and exclusions */
        add_listed_pair(view, view->lists.listed[n]);
}

/* ---- The memory ---- */

static void *create(Device *device, const PairModel *model) {
    PlainList *list = allocate(1, sizeof *list);
    (void)model;
    list->device = device;
    return list;
}

static void destroy(void *self) {
    PlainList *list = self;
    free(list->first);
    free(list->partners);
    free(list);
}

/* The list grows as it is built. */
static void plan(void *self, const ForceView *view, double neighbours) {
    (void)self;
    (void)view;
    (void)neighbours;
}

const PairKernels cpu_pairs_plain = {.create = create,
                                     .destroy = destroy,
                                     .plan = plan,
                                     .build = build,
                                     .add_forces = add_forces,
                                     .add_tabulated = plain_add_tabulated};
