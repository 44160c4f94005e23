#include "model/kinds.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "model/site_groups.h"

/* Kinds are compared as bytes. */
_Static_assert(sizeof(Kind) ==
                   2 * sizeof(double) + 12 * sizeof(int32_t) + sizeof(GroupShape) + sizeof(KindTerm),
               "padding in Kind");
_Static_assert(sizeof(KindTerm) % 8 == 0, "a catalogue takes whole words");

static int compare_terms(const void *left, const void *right) {
    const KindTerm *a = left, *b = right;
    if (a->style != b->style)
        return a->style < b->style ? -1 : 1;
    for (int n = 0; n < MAX_TERM_ATOMS - 1; n++)
        if (a->offset[n] != b->offset[n])
            return a->offset[n] < b->offset[n] ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

/* Sorts the atom's terms, and drops those of sites. Its constraints come last. */
static bool list_terms(const Tiling *tiling, int id, TermList *list, Error *error) {
    tiling_terms(tiling, id, list);
    if (list->count > 1)
        qsort(list->terms, list->count, sizeof *list->terms, compare_terms);
    while (list->count > 0 && list->terms[list->count - 1].style > STYLE_CONSTRAINT)
        list->count--;
    for (int n = list->count - 1; n > 0 && list->terms[n - 1].style == STYLE_CONSTRAINT; n--)
        if (list->terms[n].offset[0] == list->terms[n - 1].offset[0])
            return error_set(error, STATUS_INPUT,
                             "/topology/constraint: atoms %d and %d are constrained twice", id,
                             id + list->terms[n].offset[0]);
    return true;
}

/* Copies sorted terms to their place behind the kind, without repeated exclusions or a group's constraints.
 */
static void take_terms(const TermList *list, Kind *kind, KindTerm *terms) {
    for (int n = 0; n < list->count && (kind->links || list->terms[n].style != STYLE_CONSTRAINT); n++) {
        const KindTerm *term = &list->terms[n];
        if (term->style == STYLE_EXCLUSION && n > 0 && term->offset[0] == term[-1].offset[0])
            continue;
        *terms++ = *term;
        kind->exclusions += term->style == STYLE_EXCLUSION;
        kind->listed_pairs += term->style != STYLE_EXCLUSION && term->style < STYLE_FIRST_ANGLE;
        kind->terms += term->style >= STYLE_FIRST_ANGLE && term->style != STYLE_CONSTRAINT;
    }
}

bool kinds_find(const Tiling *tiling, const Model *model, Share *share, Catalogue *kinds, Error *error) {
    TermList list = {0};
    GroupFinder finder = {.tiling = tiling, .lengths = model->parameters[STYLE_CONSTRAINT].values};
    SiteGroup site_group = {.finder = &finder};
    Kind *kind = NULL;
    int capacity = -1;
    bool sound = true;
    for (int n = 0; sound && n < share->count; n++) {
        Atom *atom = &share->atoms[n];
        sound = list_terms(tiling, atom->id, &list, error);
        if (!kind || list.count > capacity) {
            capacity = list.count;
            kind = reallocate(kind, sizeof *kind + capacity * sizeof(KindTerm), 1);
        }
        Properties properties = tiling_properties(tiling, atom->id);
        *kind = (Kind){.mass = properties.mass,
                       .charge = properties.charge,
                       .type = properties.type,
                       .groups = properties.groups};
        sound = sound && constraint_group_join(&finder, atom->id, kind, error) &&
                site_group_join(&site_group, atom->id, kind, error);
        take_terms(&list, kind, (KindTerm *)(kind + 1));
        atom->kind = catalogue_add(kinds, kind, sizeof *kind + all_terms_of(kind) * sizeof(KindTerm));
    }
    free(list.terms);
    free(kind);
    free(finder.list.terms);
    free(site_group.list.terms);
    return sound;
}

void kinds_install(const Catalogue *kinds, Model *model) {
    size_t terms = (kinds->start[kinds->count] - kinds->count * sizeof(Kind)) / sizeof(KindTerm);
    if (terms > INT32_MAX)
        fail_machine("the kinds of atom have over 2^31 terms; number each molecule's atoms consecutively");
    model->kind_count = kinds->count;
    model->kinds = allocate(kinds->count, sizeof *model->kinds);
    model->population = allocate(kinds->count, sizeof *model->population);
    model->kind_terms = allocate(terms, sizeof *model->kind_terms);
    for (int number = 0; number < kinds->count; number++) {
        const char *entry = kinds->bytes + kinds->start[number];
        Kind *kind = &model->kinds[number];
        memcpy(kind, entry, sizeof *kind);
        kind->first = model->kind_term_count;
        int count = all_terms_of(kind);
        memcpy(&model->kind_terms[kind->first], entry + sizeof *kind, count * sizeof(KindTerm));
        model->kind_term_count += count;
    }
}

/* Both atoms of a pair list it; the one with the lower id answers for it. */
static bool answers_for(const KindTerm *term) {
    return style_info[term->style].atoms > 2 || term->offset[0] > 0;
}

void kinds_count_terms(Model *model) {
    for (int number = 0; number < model->kind_count; number++) {
        const Kind *kind = &model->kinds[number];
        const KindTerm *terms = &model->kind_terms[kind->first];
        for (int n = 0; n < all_terms_of(kind); n++)
            model->term_count[terms[n].style] += answers_for(&terms[n]) ? model->population[number] : 0;
        model->term_count[STYLE_CONSTRAINT] += kind->group.constraints * model->population[number];
        model->term_count[kind->site.style] += kind->mass == 0 ? model->population[number] : 0;
    }
}

static void visit_term(const Model *model, const Atom *atom, const KindTerm *listed, TermVisitor visit,
                       void *context) {
    Term term = {.style = listed->style, .ids = {atom->id}, .row = listed->row};
    for (int other = 1; other < MAX_TERM_ATOMS; other++)
        term.ids[other] = atom->id + listed->offset[other - 1];
    if (term.style == STYLE_CONSTRAINT)
        term.length = model->parameters[STYLE_CONSTRAINT].values[term.row];
    if (answers_for(listed))
        visit(context, &term);
}

void kinds_visit_terms(const Model *model, const Atom *atom, TermVisitor visit, void *context) {
    const Kind *kind = &model->kinds[atom->kind];
    for (int n = 0; n < all_terms_of(kind); n++)
        visit_term(model, atom, &model->kind_terms[kind->first + n], visit, context);
    if (kind->mass == 0)
        visit_term(model, atom, &kind->site, visit, context);
    const GroupShape *group = &kind->group;
    for (int n = 0; n < group->constraints; n++) {
        bool base = n == group->satellites;
        Term term = {
            .style = STYLE_CONSTRAINT,
            .ids = {atom->id + (base ? group->offset[0] : 0), atom->id + group->offset[base ? 1 : n]},
            .length = group->length[n]};
        visit(context, &term);
    }
}
