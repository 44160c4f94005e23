/* Builds the pair list of list.h. The sphere around an atom cuts a chord from each nearby column; the cells
 * under that chord are one run of atoms, or two across the boundary, and these are tested a vector at a time.
 */
#include "cpu/simd/list.h"

#include <stdlib.h>

#include "base/memory.h"
#include "kernels/shared.h"

enum { RUN_BITS = 64 };

/* The columns near one column, and the chords that one of its atoms cuts from them. */
typedef struct {
    int count;
    int *cell;           /* the first of each */
    uint32_t *middle[2]; /* in y and z */
    int *low, *high;     /* cells from low up to high, which may lie a period out of range */
} Columns;

/* Makes an array hold `wanted` entries or more. */
static void *grown(void *array, size_t *capacity, size_t wanted, size_t size) {
    if (wanted <= *capacity)
        return array;
    *capacity = wanted + wanted / 4;
    return reallocate(array, *capacity, size);
}

/* Of two different places on a ring of `count`, exactly one is ahead of the other. */
static bool is_ahead(int place, int of, int count) {
    int twice = 2 * wrap_index(place - of, count);
    return twice == count ? place > of : twice < count;
}

/* Each column within reach of column (y, z) that holds atoms of the zone, once. Among home atoms a pair of
 * columns is searched from one side only, and a column's own comes first. */
static void find_columns(const View *view, Zone zone, int y, int z, Columns *near) {
    const CellGrid *cells = &view->cells;
    int first[2], span[2], own[2] = {y, z};
    for (int n = 0; n < 2; n++) {
        int count = cells->count[n + 1];
        int reach =
            (int)fmin(ceil(cells->radius * (double)count / (view->pairs.unit[n + 1] * 0x1p32)), count);
        first[n] = own[n] - reach + count;
        span[n] = lesser(2 * reach + 1, count);
    }
    near->count = zone == ZONE_HOME;
    for (int b = 0; b < span[1]; b++) {
        int at[2] = {0, (first[1] + b) % cells->count[2]}, layer = window_layer(cells, at[1]);
        for (int a = 0; a < span[0] && layer < cells->layers; a++) {
            at[0] = (first[0] + a) % cells->count[1];
            int cell = column_cell(cells, at[0], layer);
            bool ahead =
                at[1] == z ? is_ahead(at[0], y, cells->count[1]) : is_ahead(at[1], z, cells->count[2]);
            if ((zone == ZONE_HOME && !ahead) ||
                cells->start[zone][cell] == cells->start[zone][cell + cells->count[0]])
                continue;
            int place = zone == ZONE_HOME && at[0] == y && at[1] == z ? 0 : near->count++;
            near->cell[place] = cell;
            for (int n = 0; n < 2; n++)
                near->middle[n][place] = (uint32_t)((at[n] + 0.5) * 0x1p32 / cells->count[n + 1]);
        }
    }
}

/* Rounding must not shorten a chord, so every length here errs by this much of the box on the safe side. */
#define SLACK 0x1p-21f

INLINE void cut_chords(const View *view, Site site, const Columns *near) {
    const int *count = view->cells.count;
    const float *unit = view->pairs.unit;
    float radius2 = view->cells.radius * view->cells.radius, cells = (float)count[0];
    float x = (float)site.at[0] * 0x1p-32f + 1.0f, per_length = 0x1p-32f / unit[0];
    for (int n = 0; n < near->count; n += LANES) {
        Floats half2 = all_lanes(radius2);
        UNROLL
        for (int axis = 1; axis < 3; axis++) {
            Floats gap = to_floats(*(const LooseWords *)(near->middle[axis - 1] + n) - site.at[axis]);
            gap = magnitude(gap) - (0.5f / (float)count[axis] + SLACK) * 0x1p32f;
            gap = (Floats)((Ints)gap & (gap > 0.0f)) * unit[axis];
            half2 -= gap * gap;
        }
        Ints cut = half2 > 0.0f;
        Floats half = root_lanes((Floats)((Ints)half2 & cut)) * per_length + SLACK;
        Ints whole = half > 0.5f;
        half = (Floats)((Ints)half & ~whole);
        Ints low = __builtin_convertvector((x - half) * cells, Ints) - count[0];
        Ints high = __builtin_convertvector((x + half) * cells, Ints) - count[0] + 1;
        whole |= high - low >= count[0];
        *(LooseWords *)(near->low + n) = (Words)(low & ~whole & cut);
        *(LooseWords *)(near->high + n) = (Words)(((high & ~whole) | (count[0] & whole)) & cut);
    }
}

/* Turns off the bits, among `doubtful`, of pairs that are excluded or another rank's. Bit 0 is atom `first`.
 */
static uint64_t drop_unwanted(const View *view, int i, int first, uint64_t found, uint64_t doubtful) {
    int kind = view->fine[i].tag;
    for (; doubtful; doubtful &= doubtful - 1) {
        int bit = __builtin_ctzll(doubtful), j = first + bit;
        bool unwanted = !owns_pair(view, i, j) ||
                        (view->has_exclusions && is_excluded(view, kind, &view->digests[kind],
                                                             view->anchor[j].tag - view->anchor[i].tag));
        found ^= (uint64_t)unwanted << bit;
    }
    return found;
}

/* Writes a window over the lowest of the bits, but keeps it only if there was one: no branch to mispredict.
 */
INLINE Window *take_window(Window *next, int first, uint64_t *found) {
    int skip = __builtin_ctzll(*found | (uint64_t)1 << 63);
    uint64_t lanes = *found >> skip & EVERY_LANE;
    *next = (Window){first + skip, (uint16_t)lanes, 0};
    *found ^= lanes << skip;
    return next + (lanes != 0);
}

/* Lists atom i's neighbours among the atoms from `first` up to `end`. */
INLINE Window *search_run(const View *view, const PairList *list, bool exclusions, int i, Sites atom,
                          float farthest, int first, int end, Window *next) {
    Floats radius2 = all_lanes(view->cells.radius * view->cells.radius), d[3];
    for (; first < end; first += RUN_BITS) {
        int length = lesser(end - first, RUN_BITS), n = 0;
        uint64_t found = 0, doubtful = first < view->home ? 0 : UINT64_MAX;
        do {
            UNROLL
            for (int twice = 0; twice < 2; twice++, n += LANES) {
                Sites others = load_sites(list, first + n);
                found |= (uint64_t)lanes_below(
                             separations(atom, others, view->pairs.unit, all_lanes(0.0f), d), radius2)
                         << n;
                if (exclusions) {
                    Floats apart = magnitude(to_floats(others.tag - atom.tag));
                    doubtful |= (uint64_t)lanes_below(apart, all_lanes(farthest)) << n;
                }
            }
        } while (n < length);
        found &= UINT64_MAX >> (RUN_BITS - length);
        if (found & doubtful)
            found = drop_unwanted(view, i, first, found, found & doubtful);
        next = take_window(next, first, &found);
        do
            next = take_window(next, first, &found);
        while (found);
    }
    return next;
}

INLINE void search_atom(const View *view, const PairList *list, Zone zone, bool exclusions, int i,
                        const Columns *near, Rows *out) {
    int cells = view->cells.count[0], base = zone == ZONE_HALO ? view->home : 0;
    Sites atom = repeat_site(&view->anchor[i]);
    /* Above the farthest excluded id, even after rounding. */
    float farthest =
        exclusions ? ((float)view->digests[view->fine[i].tag].farthest_exclusion + 0.5f) * 1.0001f : 0.0f;
    Window *next = out->windows + out->window_count;
    for (int n = 0; n < near->count; n++) {
        const int *start = view->cells.start[zone] + near->cell[n];
        int low = near->low[n], high = near->high[n], least = zone == ZONE_HOME && n == 0 ? i + 1 : 0;
        if (low < 0 || high > cells) {
            int from = low < 0 ? low + cells : low;
            next = search_run(view, list, exclusions, i, atom, farthest, greater(base + start[from], least),
                              base + start[cells], next);
            high = low < 0 ? high : high - cells;
            low = 0;
        }
        next = search_run(view, list, exclusions, i, atom, farthest, greater(base + start[low], least),
                          base + start[high], next);
    }
    for (size_t end = (size_t)(next - out->windows); out->window_count < end;) {
        int windows = lesser((int)(end - out->window_count), LONGEST_ROW);
        out->rows = grown(out->rows, &out->row_capacity, out->row_count + 1, sizeof(Row));
        for (int n = 0; n < windows; n++)
            out->windows[out->window_count + n].row = (uint16_t)(out->row_count % BLOCK_ROWS);
        out->rows[out->row_count++] = (Row){i, windows, out->window_count};
        out->window_count += windows;
    }
}

static void search_column(const View *shared, PairList *pairs, Zone zone, int from, int to,
                          const Columns *columns) {
    const View view = *shared;
    const PairList list = *pairs;
    const Columns near = *columns;
    size_t most_windows = WINDOWS_AHEAD;
    for (int n = 0; n < near.count; n++) {
        const int *start = view.cells.start[zone] + near.cell[n];
        most_windows += (start[view.cells.count[0]] - start[0]) / LANES + 2;
    }
    for (int i = from; i < to; i++) {
        Rows *out = &pairs->rows[zone][list.row_class[view.site[i].tag & view.pairs.type_mask]];
        out->windows =
            grown(out->windows, &out->window_capacity, out->window_count + most_windows, sizeof(Window));
        cut_chords(&view, view.anchor[i], &near);
        if (view.has_exclusions)
            search_atom(&view, &list, zone, true, i, &near, out);
        else
            search_atom(&view, &list, zone, false, i, &near, out);
    }
}

/* Fills `covers`, and returns the greatest. */
static uint32_t count_covers(Rows *rows, size_t stride) {
    size_t entries = rows->passes * stride;
    uint32_t *covers = rows->covers = grown(rows->covers, &rows->cover_capacity, entries, sizeof *covers);
    memset(covers, 0, entries * sizeof *covers);
    for (size_t block = 0; block * BLOCK_ROWS < rows->row_count; block++) {
        uint32_t *ends = covers + block % rows->passes * stride + LANES;
        const Window *end = block_end(rows, block);
        for (const Window *window = block_start(rows, block); window < end; window++)
            ends[window->first]++;
    }
    uint32_t open = 0, most = 0;
    for (size_t n = 0; n + LANES < entries; n++) {
        open += covers[n + LANES] - covers[n];
        covers[n] = open;
        most = open > most ? open : most;
    }
    return most;
}

static void finish_rows(Rows *rows, size_t stride) {
    rows->passes = rows->row_count > 0;
    if (!rows->passes)
        return;
    memset(rows->windows + rows->window_count, 0, WINDOWS_AHEAD * sizeof(Window));
    for (uint32_t most; (most = count_covers(rows, stride)) > MOST_TERMS;)
        rows->passes = (int)((int64_t)rows->passes * most / MOST_TERMS) + 1;
}

static void search_zone(PairList *list, const View *view, Zone zone, Columns *near) {
    const CellGrid *cells = &view->cells;
    for (int column = 0; column < cells->count[1] * cells->layers; column++) {
        const int *start = cells->start[ZONE_HOME] + column * cells->count[0];
        if (start[0] == start[cells->count[0]])
            continue;
        int z = (cells->first_layer + column / cells->count[1]) % cells->count[2];
        find_columns(view, zone, column % cells->count[1], z, near);
        if (near->count)
            search_column(view, list, zone, start[0], start[cells->count[0]], near);
    }
}

/* The list's words must be those of the anchors. */
void PER_ISA(build_list)(PairList *list, const View *view) {
    size_t room = (size_t)view->cells.count[1] * view->cells.layers + LANES;
    int *scratch = allocate(5 * room, sizeof *scratch);
    Columns near = {0,
                    scratch,
                    {(uint32_t *)scratch + room, (uint32_t *)scratch + 2 * room},
                    scratch + 3 * room,
                    scratch + 4 * room};
    for (Zone zone = ZONE_HOME; zone < ZONE_COUNT; zone++) {
        Rows *rows = list->rows[zone];
        for (int n = 0; n < ROW_CLASSES; n++)
            rows[n].window_count = rows[n].row_count = 0;
        if (view->home && (zone == ZONE_HOME || view->halo))
            search_zone(list, view, zone, &near);
        for (int n = 0; n < ROW_CLASSES; n++)
            finish_rows(&rows[n], list->stride);
    }
    free(scratch);
}
