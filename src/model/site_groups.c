#include "model/site_groups.h"

#include <stdlib.h>
#include <string.h>

/* Whether the term makes its atom a site, rather than a site's parent. */
static bool places(const KindTerm *term) {
    return term->style >= STYLE_FIRST_SITE && term->row != PARENT_ROW;
}

static bool check_atom(const TermList *list, int id, Kind *kind, Error *error) {
    int rules = 0, constraints = 0;
    for (const KindTerm *term = list->terms; term < list->terms + list->count; term++) {
        rules += places(term);

        constraints += term->style == STYLE_CONSTRAINT;
        if (places(term))
            kind->site = *term;
    }
    if (!rules && kind->mass == 0)
        return error_set(error, STATUS_INPUT,
                         "/particles/all/mass, row %d: found 0, which marks a virtual site, but no site "
                         "style in /topology places this atom",
                         id);
    const char *fault = !rules            ? NULL
                        : rules > 1       ? "is placed more than once"
                        : kind->mass != 0 ? "must have a mass of 0"
                        : constraints     ? "cannot be constrained"

                                      : NULL;
    return !fault ||
           error_set(error, STATUS_INPUT, "/topology: atom %d is a virtual site, and %s", id, fault);
}

/* Null for an atom with mass. */
static const KindTerm *rule_in(const TermList *list) {
    for (const KindTerm *term = list->terms; term < list->terms + list->count; term++)
        if (places(term))
            return term;
    return NULL;
}

/* How many sites the longest line of parents has, from this atom on. The count ends once it is above `most`.
 */
static int generations(SiteGroup *group, int id, int most) { /* NOLINT(misc-no-recursion) */
    tiling_terms(group->finder->tiling, id, &group->list);
    const KindTerm *found = rule_in(&group->list);
    if (!found)
        return 0;
    const KindTerm rule = *found;
    int below = 0;
    for (int k = 0; below < most && k < style_info[rule.style].atoms - 1; k++)
        if (k == 0 || rule.offset[k] != rule.offset[0])
            below = greater(below, generations(group, id + rule.offset[k], most - 1));
    return below + 1;
}

static bool is_coupled(SiteGroup *group, int id) {
    Kind kind = {0};
    return constraint_group_join(group->finder, id, &kind, &(Error){0}) && kind.links;
}

static bool is_member(const SiteGroup *group, int id) {
    for (int n = 0; n < group->count; n++)
        if (group->members[n] == id)
            return true;
    return false;
}

/* A breadth-first search from one atom. It does not follow coupled constraints, which reach across ranks. The
 * anchor is the first parent of the site with the lowest id. False if the group has too many atoms. */
static bool trace(SiteGroup *group, int id) {
    const TermList *list = &group->list;
    int lowest_site = INT32_MAX;
    group->members[0] = id;
    group->count = 1;
    group->anchor = -1;
    for (int n = 0; n < group->count; n++) {
        int member = group->members[n];
        int first_joining = is_coupled(group, member) ? STYLE_FIRST_SITE : STYLE_CONSTRAINT;
        tiling_terms(group->finder->tiling, member, &group->list);
        for (const KindTerm *term = list->terms; term < list->terms + list->count; term++) {
            if (places(term) && member < lowest_site) {
                lowest_site = member;
                group->anchor = member + term->offset[0];
            }
            for (int k = 0; term->style >= first_joining && k < style_info[term->style].atoms - 1; k++) {
                if (is_member(group, member + term->offset[k]))
                    continue;
                if (group->count == MAX_SITE_GROUP)
                    return false;
                group->members[group->count++] = member + term->offset[k];
            }
        }
    }
    return true;
}

bool site_group_join(SiteGroup *group, int id, Kind *kind, Error *error) {
    kind->anchor = kind->leader;
    if (!group->finder->tiling->cell->has_sites && kind->mass != 0)
        return true;
    tiling_terms(group->finder->tiling, id, &group->list);
    if (!check_atom(&group->list, id, kind, error))
        return false;
    if (!is_member(group, id) && !trace(group, id))
        return error_set(error, STATUS_INPUT,
                         "/topology: virtual sites and constraints chain atom %d to %d others or more; such "
                         "chains, as of virtual hydrogens, are not supported",
                         id, MAX_SITE_GROUP);
    if (group->anchor >= 0)
        kind->anchor = group->anchor - id;
    if (kind->mass == 0)
        kind->site_level = generations(group, id, MAX_SITE_LEVELS) - 1;
    return kind->site_level < MAX_SITE_LEVELS ||
           error_set(error, STATUS_INPUT,
                     "/topology: virtual site %d is built on sites that form a circle, or a line of over %d",
                     id, MAX_SITE_LEVELS);
}

void site_groups_seat(Listing *listing, bool whole) {
    TermList list = {0};
    for (int n = 0; listing->has_sites && n < listing->count; n++) {
        if (listing->properties[n].mass != 0)
            continue;
        Atom *site = &listing->atoms[n];
        memset(site->velocity, 0, sizeof site->velocity);
        const Atom *seat = site;
        for (int level = 0; whole && level < MAX_SITE_LEVELS; level++) {
            listing_terms(listing, seat->id, &list);
            const KindTerm *rule = rule_in(&list);
            if (!rule)
                break;
            seat += rule->offset[0];
        }
        memmove(site->position, seat->position, sizeof site->position);
    }
    free(list.terms);
}

int64_t model_sites(const Model *model) {
    int64_t sites = 0;
    for (int style = STYLE_FIRST_SITE; style < STYLE_COUNT; style++)
        sites += model->term_count[style];
    return sites;
}

bool model_has_groups(const Model *model) {
    return model->term_count[STYLE_CONSTRAINT] > 0 || model_sites(model) > 0;
}
