#include "io/system/groups_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "io/system/read_parts.h"

#define GROUPS "/groups"

/* Rows that follow each other become a range as they come, so a usual group takes little memory. */
static void add_rows(Selection *rows, int *capacity, int32_t first, int32_t last) {
    if (rows->count && rows->ranges[rows->count - 1].last + 1 == first) {
        rows->ranges[rows->count - 1].last = last;
        return;
    }
    if (rows->count == *capacity) {
        *capacity = (int)fmin(2.0 * *capacity + 16, INT32_MAX);
        rows->ranges = reallocate(rows->ranges, *capacity, sizeof *rows->ranges);
    }
    rows->ranges[rows->count++] = (RowRange){first, last, 0};
}

/* A vector lists rows, and a table of two columns lists ranges of them. */
static H5Table open_rows(H5File *file, const char *name) {
    H5Table table = h5_table_open(file, name, ANY_SIZE, ANY_SIZE);
    h5_release(table.id);
    return h5_table_open(file, name, ANY_SIZE, table.lone_row || table.columns == 1 ? 1 : 2);
}

static void read_group(H5File *file, int64_t atoms, NamedGroup *group) {
    char name[H5_NAME_SIZE];
    snprintf(name, sizeof name, GROUPS "/%s", group->name);
    if (strcmp(group->name, "all") == 0)
        h5_refuse(file, "%s: this name stands for every atom, and no group may have it", name);
    H5Table table = open_rows(file, name);
    if (table.rows < 1 || table.rows > atoms)
        h5_refuse(file, "%s lists %lld rows, but a group can have 1 to %lld", name, (long long)table.rows,
                  (long long)atoms);
    double *block = allocate(2 * (size_t)BLOCK_NUMBERS, sizeof *block);
    int capacity = 0;
    int64_t listed = 0;
    for (int64_t done = 0; h5_ok(file) && done < table.rows; done += BLOCK_NUMBERS) {
        int64_t count = table.rows - done < BLOCK_NUMBERS ? table.rows - done : BLOCK_NUMBERS;
        h5_table_read(file, &table, done, count, WHOLE(0, atoms - 1), block);
        for (int64_t n = 0; h5_ok(file) && n < count; n++) {
            const int32_t first = (int32_t)block[n * table.columns],
                          last = (int32_t)block[(n + 1) * table.columns - 1];
            if (last < first)
                h5_refuse(file, "%s: the range from %d to %d ends before it begins", name, first, last);
            add_rows(&group->rows, &capacity, first, last);
            listed += last - first + 1;
        }
    }
    free(block);
    h5_release(table.id);
    if (!h5_ok(file))
        return;
    selection_settle(&group->rows);
    if (selection_size(&group->rows, atoms) != listed) /* as a mask would, which is a likely slip */
        h5_refuse(file, "%s lists a row twice; it should hold the rows of its atoms, each once", name);
}

NamedGroup *group_named_by(H5File *file, const char *attribute, const Groups *groups) {
    char name[2 * GROUP_NAME_BYTES] = "all";
    if (h5_has(file, attribute))
        h5_texts(file, attribute, 1, name, sizeof name, 0);
    NamedGroup *group = groups_find(groups, name);
    if (!group && strcmp(name, "all") != 0)
        h5_refuse(file, "%s: found '%s', but " GROUPS " has no such group", attribute, name);
    return group;
}

void groups_read(H5File *file, int64_t atoms, Groups *groups) {
    if (!h5_has(file, GROUPS))
        return;
    groups->list = allocate(MOST_GROUPS, sizeof *groups->list);
    groups->count = h5_list_members(file, GROUPS, MOST_GROUPS, groups->list->name, GROUP_NAME_BYTES,
                                    sizeof *groups->list);
    for (int n = 0; n < groups->count && h5_ok(file); n++)
        read_group(file, atoms, &groups->list[n]);
    groups->trajectory = group_named_by(file, GROUPS "@trajectory", groups);
}

void groups_write(H5File *file, const Groups *groups) {
    for (int n = 0; n < groups->count; n++) {
        const Selection *rows = &groups->list[n].rows;
        char name[H5_NAME_SIZE];
        snprintf(name, sizeof name, GROUPS "/%s", groups->list[n].name);
        H5Stream stream = h5_stream_open(file, name, H5T_NATIVE_INT32, rows->count, 2);
        for (const RowRange *range = rows->ranges; range < rows->ranges + rows->count; range++)
            h5_stream_put(&stream, (int32_t[]){range->first, range->last});
        h5_stream_close(&stream);
    }
    if (groups->trajectory)
        h5_set_text(file, GROUPS "@trajectory", groups->trajectory->name);
}
