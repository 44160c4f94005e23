/* The back end's pair operations, and the memory behind them. list.h is the place to start reading. */
#include <stdlib.h>

#include "base/memory.h"
#include "cpu/simd/list.h"
#include "kernels/shared.h"

enum { WORD_ARRAYS = 7, PENALTIES = LANES == 16 ? 1 : 1 << LANES };

static PairList list;

static size_t reserve_pairs(const View *view, int longest_row) {
    (void)longest_row; /* rows grow as they are built */
    /* The odd part keeps the arrays out of each other's cache sets. */
    size_t stride = ((size_t)view->capacity + 1023) / 1024 * 1024 + 144;
    if (stride > list.stride) {
        free(list.words);
        list.stride = stride;
        list.words = allocate_aligned(WORD_ARRAYS * stride * sizeof *list.words);
        memset(list.words, 0, WORD_ARRAYS * stride * sizeof *list.words);
        list.partial = list.words + 4 * stride;
    }
    size_t bytes = WORD_ARRAYS * list.stride * sizeof *list.words;
    for (Zone zone = ZONE_HOME; zone < ZONE_COUNT; zone++)
        for (const Rows *rows = list.rows[zone]; rows < list.rows[zone] + ROW_CLASSES; rows++)
            bytes += rows->window_capacity * sizeof(Window) + rows->row_capacity * sizeof(Row) +
                     rows->cover_capacity * sizeof *rows->covers;
    return bytes;
}

/* A lane that is off may hold any tag, so the tables have room for any type that the mask lets through. */
static void copy_model(const PairModel *model) {
    size_t pairs = (size_t)model->type_count * model->type_count, room = pairs + model->type_mask + 2 * LANES;
    list.repulsion = allocate(3 * room, sizeof(float));
    list.attraction = list.repulsion + room;
    list.lj_cutoff2 = list.attraction + room;
    list.row_class = allocate(model->type_count, sizeof *list.row_class);
    for (int type = 0; model->screening_terms != NO_COULOMB && type < model->type_count; type++)
        list.row_class[type] = ROWS_CHARGE_ONLY;
    for (size_t n = 0; n < pairs; n++) {
        list.repulsion[n] = model->lj[n].repulsion;
        list.attraction[n] = model->lj[n].attraction;
        list.lj_cutoff2[n] = model->lj_cutoff2[n];
        if (list.repulsion[n] != 0 || list.attraction[n] != 0)
            list.row_class[n / model->type_count] = ROWS_FULL;
    }
    list.penalties = allocate_aligned(PENALTIES * sizeof(Floats));
    for (int lanes = 0; lanes < PENALTIES; lanes++)
        for (int lane = 0; lane < LANES; lane++)
            list.penalties[lanes][lane] = lanes >> lane & 1 ? 0.0f : model->cutoff2;
}

static void copy_sites(const Site *sites, Range atoms) {
    uint32_t *x = list.words, *y = x + list.stride, *z = y + list.stride, *tag = z + list.stride;
    INDEPENDENT
    for (int i = atoms.first; i < atoms.first + atoms.count; i++) {
        x[i] = sites[i].at[0];
        y[i] = sites[i].at[1];
        z[i] = sites[i].at[2];
        tag[i] = (uint32_t)sites[i].tag;
    }
}

static void list_pairs(const View *view) {
    if (!list.penalties)
        copy_model(&view->pairs);
    copy_sites(view->anchor, (Range){0, view->home + view->halo});
    PER_ISA(build_list)(&list, view);
}

static void pair_forces(const View *view, Zone zone) {
    copy_sites(view->site, zone_atoms(view, zone));
    if (view->pairs_only)
        for (int axis = 0; axis < 3; axis++)
            memset(force_entry(view, axis, 0), 0, view->home * sizeof *view->force);
    PER_ISA(add_pair_forces)(&list, view, zone);
    if (view->has_links && zone == (view->alone ? ZONE_HOME : ZONE_HALO))
        PER_ISA(add_links)(view);
}

static void measure_pairs(const View *view) {
    copy_sites(view->site, (Range){0, view->home + view->halo});
    PER_ISA(measure_list)(&list, view);
}

static void close_backend(void) {
    for (Zone zone = ZONE_HOME; zone < ZONE_COUNT; zone++) {
        for (Rows *rows = list.rows[zone]; rows < list.rows[zone] + ROW_CLASSES; rows++) {
            free(rows->windows);
            free(rows->rows);
            free(rows->covers);
        }
    }
    free(list.words);
    free(list.repulsion);
    free(list.row_class);
    free(list.penalties);
    memset(&list, 0, sizeof list);
    PER_ISA(close_mesh)();
}

void PER_ISA(install_pairs)(Backend *backend) {
    backend->tuning = (Tuning){0.55f, 1.0f, 2.0f, 120.0f, 10000.0f};
    backend->close = close_backend;
    backend->reserve_pairs = reserve_pairs;
    backend->list_pairs = list_pairs;
    backend->pair_forces = pair_forces;
    backend->measure_pairs = measure_pairs;
}
