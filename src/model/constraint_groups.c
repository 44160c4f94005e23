#include "model/constraint_groups.h"

/* The atoms that one atom is constrained to, by ascending id. `count` may exceed what is stored. */
typedef struct {
    int count;
    int id[MAX_GROUP_CONSTRAINTS];
    double length[MAX_GROUP_CONSTRAINTS];
} Partners;

static Partners partners_of(GroupFinder *finder, int id) {
    const TermList *list = &finder->list;
    tiling_terms(finder->tiling, id, &finder->list);
    Partners partners = {0};
    for (const KindTerm *term = list->terms; term < list->terms + list->count; term++) {
        if (term->style != STYLE_CONSTRAINT || partners.count++ >= MAX_GROUP_CONSTRAINTS)
            continue;
        int place = partners.count - 1, partner = id + term->offset[0];
        for (; place > 0 && partners.id[place - 1] > partner; place--) {
            partners.id[place] = partners.id[place - 1];
            partners.length[place] = partners.length[place - 1];
        }
        partners.id[place] = partner;
        partners.length[place] = finder->lengths[term->row];
    }
    return partners;
}

static void lead(int id, const Partners *partners, Kind *kind) {
    kind->group.satellites = kind->group.constraints = partners->count;
    for (int n = 0; n < partners->count; n++) {
        kind->group.offset[n] = partners->id[n] - id;
        kind->group.length[n] = partners->length[n];
    }
}

/* `base` is the side across from the atom. */
static bool join_triangle(int id, const Partners *partners, double base, Kind *kind, Error *error) {
    const double *side = partners->length;
    if (base >= side[0] + side[1] || side[0] >= base + side[1] || side[1] >= base + side[0])
        return error_set(
            error, STATUS_INPUT,
            "/topology/constraint: no triangle has the sides %g, %g and %g, as atoms %d, %d and %d should",
            side[0], side[1], base, id, partners->id[0], partners->id[1]);
    bool apex = side[0] == side[1], first_apex = side[0] == base, second_apex = side[1] == base;
    int leader = id < partners->id[0] ? id : partners->id[0];
    if (apex + first_apex + second_apex == 1)
        leader = apex ? id : partners->id[second_apex];
    kind->leader = leader - id;
    if (leader == id) {
        lead(id, partners, kind);
        kind->group.length[kind->group.constraints++] = base;
    } else {
        kind->sibling = partners->id[partners->id[0] == leader] - id;
    }
    return true;
}

static bool is_centre_of_star(GroupFinder *finder, const Partners *partners) {
    bool is_centre = partners->count <= MAX_GROUP_CONSTRAINTS;
    for (int n = 0; is_centre && n < partners->count; n++)
        is_centre = partners_of(finder, partners->id[n]).count == 1;
    return is_centre;
}

bool constraint_group_join(GroupFinder *finder, int id, Kind *kind, Error *error) {
    Partners partners = partners_of(finder, id);
    if (!partners.count)
        return true;
    Partners next = partners_of(finder, partners.id[0]);
    int far = next.id[0] == id;
    if (partners.count == 2 && next.count == 2 && next.id[far] == partners.id[1] &&
        partners_of(finder, partners.id[1]).count == 2)
        return join_triangle(id, &partners, next.length[far], kind, error);

    bool is_satellite = partners.count == 1 && (next.count > 1 || partners.id[0] < id);
    if (!is_centre_of_star(finder, is_satellite ? &next : &partners))
        kind->links = partners.count;
    else if (is_satellite)
        kind->leader = partners.id[0] - id;
    else
        lead(id, &partners, kind);
    return true;
}
