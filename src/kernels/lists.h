/* At a rebuild, turns the kinds' id offsets into lists of links, terms and constraint groups, by local index.
 * A link or term belongs to the rank that owns its lowest atom, which has the others in its halo if the halo
 * is wide enough. */
#ifndef SLABMD_KERNELS_LISTS_H
#define SLABMD_KERNELS_LISTS_H

#include "kernels/kernels.h"
#include "kernels/shared.h"

INLINE void list_links(const View *view, const ListArguments *list, int thread) {
    int i = thread / list->lanes, owned = 0;
    Range range = view->link_range[i];
    if (range.first + range.count > view->link_capacity) {
        report_overflow(view);
        return;
    }
    const KindTerm *term = view->kind_terms + view->digests[view->fine[i].tag].first_link;
    for (int n = thread % list->lanes; n < range.count; n += list->lanes) {
        int j = index_of(view, view->anchor[i].tag + term[n].offset[0]);
        Link link = {j >= 0 && owns_pair(view, i, j) ? j : -1, term[n].row};
        view->links[range.first + n] = link;
        owned += link.partner > i;
    }
    if (!view->alone)
        claim(&view->control->counts.owned_links, owned);
}

INLINE TermClass term_class(int style) {
    return style == STYLE_CMAP ? TERMS_CMAP : style >= STYLE_FIRST_TORSION ? TERMS_TORSION : TERMS_BEND;
}

INLINE int term_class_atoms(TermClass which) {
    return 3 + (int)which;
}

/* False if the term is not this rank's. */
INLINE bool find_term(const View *view, int i, const KindTerm *pattern, Term *term) {
    int lowest = i, atoms = term_class_atoms(term_class(pattern->style));
    int32_t depth = 0;
    bool complete = true;
    term->atom[0] = i;
    term->row = pattern->row;
    UNROLL
    for (int n = 1; n < MAX_TERM_ATOMS; n++) {
        int j = term->atom[n] = n < atoms ? index_of(view, view->anchor[i].tag + pattern->offset[n - 1]) : i;
        complete = complete && j >= 0;
        int32_t rise = view->alone || j < 0 ? 0 : (int32_t)(view->home_z[j] - view->home_z[i]);
        if (rise < depth) {
            depth = rise;
            lowest = j;
        }
    }
    return complete && lowest < view->home;
}

INLINE void list_terms(const View *view, const ListArguments *list, int thread) {
    int i = thread / list->lanes;
    const Kind *kind = &view->kinds[view->fine[i].tag];
    const KindTerm *pattern = view->kind_terms + kind->first + kind->exclusions + kind->links;
    for (int n = thread % list->lanes; n < kind->terms; n += list->lanes) {
        Term term;
        if (!find_term(view, i, &pattern[n], &term))
            continue;
        TermClass which = term_class(pattern[n].style);
        int place = view->term_start[which] + claim(&view->control->counts.terms[which], 1);
        if (place < view->term_start[which + 1])
            view->terms[place] = term;
        else
            report_overflow(view);
    }
}

/* Groups that SETTLE can solve are kept apart, so that neighbouring threads do the same work. */
INLINE void list_groups(const View *view, const NoArguments *none, int i) {
    (void)none;
    Group group = {{i, i, i, i, i}, view->fine[i].tag};
    const Kind *kind = &view->kinds[group.kind];
    if (kind->leader)
        return;
    const GroupShape *shape = &kind->group;
    UNROLL
    for (int n = 0; n < MAX_GROUP_ATOMS - 1; n++)
        if (n < shape->satellites)
            group.atom[n + 1] = index_of(view, view->anchor[i].tag + shape->offset[n]);
    bool water = shape->constraints > shape->satellites && shape->length[0] == shape->length[1] &&
                 view->motion[group.atom[1]].inverse_mass == view->motion[group.atom[2]].inverse_mass;
    ListCounts *counts = &view->control->counts;
    int place = claim(water ? &counts->waters : &counts->other_groups, 1);
    view->groups[water ? place : view->group_capacity - 1 - place] = group;
}

#endif
