/* Named groups of atoms. Every rank holds each group's rows, as ranges. A group that something acts on also
 * has a bit in Kind.groups, so that kernels can tell its atoms by their kind, and nothing more need migrate.
 * Wherever a group is asked for, null stands for all atoms. */
#ifndef SLABMD_MODEL_GROUPS_H
#define SLABMD_MODEL_GROUPS_H

#include "model/selection.h"

enum { MOST_GROUPS = 256, MOST_ACTED_ON = 32, GROUP_NAME_BYTES = 41 };

typedef struct {
    char name[GROUP_NAME_BYTES];
    Selection rows; /* never empty */
    uint32_t bit;   /* 0 while nothing acts on it */
} NamedGroup;

typedef struct {
    int count, acted_on;
    NamedGroup *list;             /* in the order of their names */
    const NamedGroup *trajectory; /* whose atoms frames hold, unless an option says otherwise */
} Groups;

void groups_destroy(Groups *groups);

NamedGroup *groups_find(const Groups *groups, const char *name); /* null if there is none */

/* Gives the group a bit, unless it has one. False if none is left. */
bool groups_act_on(Groups *groups, NamedGroup *group);

uint32_t groups_of_atom(const Groups *groups, int32_t id); /* as Kind.groups */

/* From the groups of a cell to those of its copies (model/tiling.h). */
void groups_tile(Groups *groups, int cell_atoms, int copies);

static inline bool is_in_group(uint32_t bits, const NamedGroup *group) {
    return !group || bits & group->bit;
}

static inline const char *group_name(const NamedGroup *group) {
    return group ? group->name : "all";
}

#endif
