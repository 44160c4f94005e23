/* A half list of pairs, and their forces. */
#include "kernels/pairs.h"

#include <stdlib.h>

#include "base/memory.h"
#include "cpu/cpu.h"

typedef struct {
    int32_t i, j;
} Pair;

static struct {
    Pair *pairs;
    size_t count, capacity;
} lists[ZONE_COUNT];

static size_t reserve_pairs(const View *view, int longest_row) {
    (void)view, (void)longest_row;
    return (lists[ZONE_HOME].capacity + lists[ZONE_HALO].capacity) * sizeof(Pair);
}

static void list_cell(const View *view, Zone zone, int i, int cell) {
    int base = zone == ZONE_HALO ? view->home : 0, kind = view->fine[i].tag;
    const int *start = view->cells.start[zone];
    for (int j = greater(base + start[cell], i + 1); j < base + start[cell + 1]; j++) {
        Vec d = separation(view->anchor[i], view->anchor[j], view->pairs.unit);
        if (vec_dot(d, d) >= view->cells.radius * view->cells.radius || !owns_pair(view, i, j))
            continue;
        if (view->has_exclusions &&
            is_excluded(view, kind, &view->digests[kind], view->anchor[j].tag - view->anchor[i].tag))
            continue;
        if (lists[zone].count == lists[zone].capacity) {
            lists[zone].capacity = 2 * lists[zone].capacity + 1024;
            lists[zone].pairs = reallocate(lists[zone].pairs, lists[zone].capacity, sizeof(Pair));
        }
        lists[zone].pairs[lists[zone].count++] = (Pair){i, j};
    }
}

static void list_pairs(const View *view) {
    const CellGrid *cells = &view->cells;
    lists[ZONE_HOME].count = lists[ZONE_HALO].count = 0;
    for (int i = 0; i < view->home; i++) {
        int first[3], count[3];
        for (int axis = 0; axis < 3; axis++) {
            int n = cells->count[axis];
            double at = view->anchor[i].at[axis],
                   reach = fmin(cells->radius / view->pairs.unit[axis], 0x1p32);
            first[axis] = (int)floor((at - reach) * 0x1p-32 * n) + n;
            count[axis] = lesser((int)floor((at + reach) * 0x1p-32 * n) + n - first[axis] + 1, n);
        }
        for (int z = 0; z < count[2]; z++) {
            int layer = window_layer(cells, (first[2] + z) % cells->count[2]);
            for (int y = 0; layer < cells->layers && y < count[1]; y++) {
                int column = column_cell(cells, (first[1] + y) % cells->count[1], layer);
                for (int x = 0; x < count[0]; x++)
                    for (Zone zone = ZONE_HOME; zone <= (view->halo ? ZONE_HALO : ZONE_HOME); zone++)
                        list_cell(view, zone, i, column + (first[0] + x) % cells->count[0]);
            }
        }
    }
}

static void add_links(const View *view) {
    for (int i = 0; i < view->home + view->halo; i++) {
        Range range = view->link_range[i];
        for (int n = range.first; n < range.first + range.count; n++) {
            Link link = view->links[n];
            if (link.partner > i) {
                Quanta force = link_force(view, i, view->site[i], link);
                add_force(view, i, force);
                add_force(view, link.partner, quanta_negated(force));
            }
        }
    }
}

static void pair_forces(const View *view, Zone zone) {
    const PairModel *model = &view->pairs;
    for (int i = 0; view->pairs_only && i < view->home; i++)
        clear_force(view, i);
    for (size_t n = 0; n < lists[zone].count; n++) {
        int i = lists[zone].pairs[n].i, j = lists[zone].pairs[n].j;
        Vec d = separation(view->site[i], view->site[j], model->unit);
        float r2 = vec_dot(d, d);
        if (r2 >= model->cutoff2)
            continue;
        PairTerms terms = pair_terms(model, model->lj_form, view->site[i].tag, view->site[j].tag);
        float strength = model->screening_terms == NO_COULOMB
                             ? pair_strength(model, model->lj_form, NO_COULOMB, terms, r2)
                             : pair_strength(model, model->lj_form, LONG_SCREENING, terms, r2);
        Quanta force = strong_pair_force(view, i, j, strength, d);
        add_force(view, i, force);
        add_force(view, j, quanta_negated(force));
    }
    if (view->has_links && zone == (view->alone ? ZONE_HOME : ZONE_HALO))
        add_links(view);
}

static void measure_pairs(const View *view) {
    for (Zone zone = ZONE_HOME; zone < ZONE_COUNT; zone++) {
        for (size_t n = 0; n < lists[zone].count; n++) {
            PairSums sums = {{0, 0}, {0, 0}, {0, 0}, {0, 0}};
            measure_pair(view, view->site[lists[zone].pairs[n].i], view->site[lists[zone].pairs[n].j], &sums);
            tally_pairs(view, (int)(n % SUM_STRIPES), &sums);
        }
    }
}

static void close_lists(void) {
    for (Zone zone = ZONE_HOME; zone < ZONE_COUNT; zone++)
        free(lists[zone].pairs);
    memset(lists, 0, sizeof lists);
}

void PER_ISA(install_pairs)(Backend *backend) {
    backend->tuning = (Tuning){0.5f, 2.0f, 3.0f, 50.0f, 1000.0f};
    backend->close = close_lists;
    backend->reserve_pairs = reserve_pairs;
    backend->list_pairs = list_pairs;
    backend->pair_forces = pair_forces;
    backend->measure_pairs = measure_pairs;
}
