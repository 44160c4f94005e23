#include "md/clusters/elimination.h"

#include <stdlib.h>

#include "base/memory.h"

/* ---- Lists that grow ---- */

typedef struct {
    int count, capacity;
    Update *items;
} Updates;

static void add_update(Updates *list, Update update) {
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 64;
        list->items = reallocate(list->items, list->capacity, sizeof *list->items);
    }
    list->items[list->count++] = update;
}

typedef struct {
    int32_t link, value; /* another row, and where the entry that joins the two is kept */
} Entry;

/* A row of the matrix, as far as it has not been eliminated. */
typedef struct {
    int count, capacity;
    Entry *entries;
    int level; /* the longest chain of eliminations that it has waited for */
    int turn;  /* of its own elimination, from 1; 0 until then */
} Row;

static void add_entry(Row *row, Entry entry) {
    if (row->count == row->capacity) {
        row->capacity = 2 * row->capacity + 8;
        row->entries = reallocate(row->entries, row->capacity, sizeof *row->entries);
    }
    row->entries[row->count++] = entry;
}

/* ---- Elimination ---- */

typedef struct {
    int links, values;
    Row *rows;
    int32_t *value_at; /* scratch: one row's entries by link, and 0 where it has none */
    Updates factor, solve;
} Matrix;

static int join_rows(Matrix *matrix, int a, int b) {
    add_entry(&matrix->rows[a], (Entry){b, matrix->values});
    add_entry(&matrix->rows[b], (Entry){a, matrix->values});
    return matrix->values++;
}

/* A short row fills in little, which saves work. A row that has waited for few others keeps the number of
 * phases near the logarithm of a chain's length, which saves a GPU time. */
static int next_pivot(const Matrix *matrix) {
    int best = 0, least = INT32_MAX;
    for (int k = 0; k < matrix->links; k++) {
        const Row *row = &matrix->rows[k];
        int cost = row->count + row->level;
        if (!row->turn && cost < least) {
            least = cost;
            best = k;
        }
    }
    return best;
}

/* Takes the pivot's row from that of its entry n. */
static void reduce_row(Matrix *matrix, int pivot, int n) {
    const Row *column = &matrix->rows[pivot];
    const Entry own = column->entries[n];
    const int diagonal = matrix->links + pivot;
    Row *row = &matrix->rows[own.link];
    int kept = 0;
    for (int k = 0; k < row->count; k++) {
        if (row->entries[k].link == pivot)
            continue;
        row->entries[kept++] = row->entries[k];
        matrix->value_at[row->entries[k].link] = row->entries[k].value;
    }
    row->count = kept;
    row->level = greater(row->level, column->level + 1);

    add_update(&matrix->solve, (Update){own.link, own.value, pivot, diagonal});
    add_update(&matrix->factor, (Update){matrix->links + own.link, own.value, own.value, diagonal});
    for (const Entry *other = column->entries; other < column->entries + n; other++) {
        int target = matrix->value_at[other->link];
        target = target ? target : join_rows(matrix, own.link, other->link);
        add_update(&matrix->factor, (Update){target, own.value, other->value, diagonal});
    }
    for (int k = 0; k < kept; k++)
        matrix->value_at[row->entries[k].link] = 0;
}

/* Each update of the forward substitution has a mirror image. These come with the last pivot's first. */
static void add_back_substitution(Matrix *matrix) {
    int count = matrix->solve.count, *place = allocate((size_t)matrix->links + 1, sizeof *place);
    for (int n = 0; n < count; n++) {
        place[matrix->links + 1 - matrix->rows[matrix->solve.items[n].target].turn]++;
        add_update(&matrix->solve, (Update){0});
    }
    for (int k = 0; k < matrix->links; k++)
        place[k + 1] += place[k];
    Update *forward = matrix->solve.items, *back = forward + count;
    for (int n = 0; n < count; n++) {
        int from = forward[n].target;
        back[place[matrix->links - matrix->rows[from].turn]++] =
            (Update){forward[n].b, forward[n].a, from, matrix->links + from};
    }
    free(place);
}

static bool eliminate(Matrix *matrix) {
    for (int turn = 1; turn <= matrix->links; turn++) {
        int pivot = next_pivot(matrix);
        int64_t count = matrix->rows[pivot].count;
        if (matrix->factor.count + count * (count + 1) / 2 > MOST_UPDATES)
            return false;
        matrix->rows[pivot].turn = turn;
        for (int n = 0; n < count; n++)
            reduce_row(matrix, pivot, n);
    }
    add_back_substitution(matrix);
    return true;
}

/* ---- The pattern's tables ---- */

typedef struct {
    char *bytes;
    size_t size;
} Tables;

/* Returns the table's place. Zeros fill it up to a multiple of 16 bytes, with at least one spare item. */
static int32_t append(Tables *tables, const void *items, size_t count, size_t size) {
    size_t at = tables->size, room = ((count + 1) * size + 15) / 16 * 16;
    tables->bytes = reallocate(tables->bytes, tables->size += room, 1);
    memset(tables->bytes + at, 0, room);
    if (count)
        memcpy(tables->bytes + at, items, count * size);
    return (int32_t)at;
}

/* Each update gets the first phase after all that it must follow, so the result is that of the list as it is.
 */
static Program append_program(Tables *tables, const Updates *list, int values) {
    int *written = allocate(values, sizeof *written), *used = allocate(values, sizeof *used);
    int *phase = allocate(list->count, sizeof *phase), phases = 0;
    int32_t *ends = allocate((size_t)list->count + 1, sizeof *ends);
    for (int n = 0; n < list->count; n++) {
        Update update = list->items[n];
        phase[n] = greater(greater(used[update.target], written[update.pivot]),
                           greater(written[update.a], written[update.b]));
        int after = written[update.target] = used[update.target] = phase[n] + 1;
        used[update.b] = greater(used[update.b], after); /* no other operand is ever written again */
        phases = greater(phases, after);
        ends[after]++;
    }
    for (int p = 0; p < phases; p++)
        ends[p + 1] += ends[p];
    Update *sorted = allocate(list->count, sizeof *sorted);
    for (int n = 0; n < list->count; n++)
        sorted[ends[phase[n]]++] = list->items[n];

    Program program = {.phases = phases, .updates = list->count};
    program.ends_at = append(tables, ends, phases, sizeof *ends);
    program.updates_at = append(tables, sorted, list->count, sizeof *sorted);
    free(written);
    free(used);
    free(phase);
    free(ends);
    free(sorted);
    return program;
}

/* Returns the number of meetings. */
static int64_t append_arms(Tables *tables, Pattern *pattern, const PieceLink *links) {
    int32_t *starts = allocate((size_t)pattern->atoms + 2, sizeof *starts);
    int32_t *arms = allocate(2 * (size_t)pattern->links, sizeof *arms);
    int64_t meetings = 0;
    for (const PieceLink *link = links; link < links + pattern->links; link++) {
        meetings += starts[link->from + 2]++;
        meetings += starts[link->to + 2]++;
    }
    for (int atom = 0; atom < pattern->atoms; atom++)
        starts[atom + 2] += starts[atom + 1];
    for (int k = 0; k < pattern->links; k++) {
        arms[starts[links[k].from + 1]++] = 2 * k;
        arms[starts[links[k].to + 1]++] = 2 * k + 1;
    }
    pattern->arm_starts_at = append(tables, starts, (size_t)pattern->atoms + 1, sizeof *starts);
    pattern->arms_at = append(tables, arms, 2 * (size_t)pattern->links, sizeof *arms);
    free(starts);
    free(arms);
    return meetings;
}

static void append_meetings(Tables *tables, Pattern *pattern, Matrix *matrix) {
    const int32_t *starts = TABLE_OF(tables->bytes, int32_t, pattern->arm_starts_at),
                  *arms = TABLE_OF(tables->bytes, int32_t, pattern->arms_at);
    Meeting *meetings = allocate(pattern->meetings, sizeof *meetings), *next = meetings;
    for (int atom = 0; atom < pattern->atoms; atom++) {
        for (int a = starts[atom]; a < starts[atom + 1]; a++) {
            for (int b = starts[atom]; b < a; b++) {
                *next++ = (Meeting){arms[a] / 2, arms[b] / 2, atom, arms[a] % 2 == arms[b] % 2 ? 1 : -1};
                join_rows(matrix, arms[a] / 2, arms[b] / 2);
            }
        }
    }
    pattern->meetings_at = append(tables, meetings, pattern->meetings, sizeof *meetings);
    free(meetings);
}

Pattern *pattern_create(int atoms, int core, const PieceLink *links, int link_count) {
    Pattern pattern = {.atoms = atoms, .core = core, .links = link_count};
    Matrix matrix = {.links = link_count,
                     .values = 2 * link_count,
                     .rows = allocate(link_count, sizeof *matrix.rows),
                     .value_at = allocate(link_count, sizeof *matrix.value_at)};
    Tables tables = {0};
    append(&tables, NULL, 0, sizeof pattern);
    pattern.links_at = append(&tables, links, link_count, sizeof *links);
    int64_t meetings = append_arms(&tables, &pattern, links);
    bool fits = meetings <= MOST_UPDATES;
    if (fits) {
        pattern.meetings = (int32_t)meetings;
        append_meetings(&tables, &pattern, &matrix);
        fits = eliminate(&matrix);
    }
    if (fits) {
        pattern.values = matrix.values;
        pattern.factor = append_program(&tables, &matrix.factor, matrix.values);
        pattern.solve = append_program(&tables, &matrix.solve, matrix.values);
        pattern.bytes = (int32_t)tables.size;
        memcpy(tables.bytes, &pattern, sizeof pattern);
    } else {
        free(tables.bytes);
    }
    for (int k = 0; k < link_count; k++)
        free(matrix.rows[k].entries);
    free(matrix.rows);
    free(matrix.value_at);
    free(matrix.factor.items);
    free(matrix.solve.items);
    return fits ? (Pattern *)(void *)tables.bytes : NULL;
}
