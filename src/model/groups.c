#include "model/groups.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

void groups_destroy(Groups *groups) {
    for (int n = 0; n < groups->count; n++)
        free(groups->list[n].rows.ranges);
    free(groups->list);
    *groups = (Groups){0};
}

NamedGroup *groups_find(const Groups *groups, const char *name) {
    for (int n = 0; n < groups->count; n++)
        if (strcmp(groups->list[n].name, name) == 0)
            return &groups->list[n];
    return NULL;
}

bool groups_act_on(Groups *groups, NamedGroup *group) {
    if (!group->bit && groups->acted_on < MOST_ACTED_ON)
        group->bit = 1U << groups->acted_on++;
    return group->bit != 0;
}

uint32_t groups_of_atom(const Groups *groups, int32_t id) {
    uint32_t bits = 0;
    for (int n = 0, seen = 0; seen < groups->acted_on; n++) {
        const NamedGroup *group = &groups->list[n];
        seen += group->bit != 0;
        if (group->bit && selection_place(&group->rows, id) >= 0)
            bits |= group->bit;
    }
    return bits;
}

void groups_tile(Groups *groups, int cell_atoms, int copies) {
    for (int n = 0; copies > 1 && n < groups->count; n++) {
        Selection *rows = &groups->list[n].rows;
        const int count = rows->count;
        rows->ranges = reallocate(rows->ranges, (size_t)count * copies, sizeof *rows->ranges);
        for (int copy = 1; copy < copies; copy++)
            for (int k = 0; k < count; k++)
                rows->ranges[rows->count++] = (RowRange){rows->ranges[k].first + copy * cell_atoms,
                                                         rows->ranges[k].last + copy * cell_atoms, 0};
        selection_settle(rows);
    }
}
