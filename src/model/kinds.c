#include "model/kinds.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "model/site_groups.h"

/* Kinds are compared as bytes. */
_Static_assert(sizeof(Kind) ==
                   2 * sizeof(double) + 8 * sizeof(int32_t) + sizeof(GroupShape) + sizeof(KindTerm),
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

/* The atoms that one atom is constrained to, by ascending id. `count` may exceed what is stored. */
typedef struct {
    int count;
    int id[MAX_GROUP_CONSTRAINTS];
    double length[MAX_GROUP_CONSTRAINTS];
} Partners;

typedef struct {
    const Tiling *tiling;
    const double *lengths; /* the constraints' parameters */
    TermList list;
} Finder;

/* Leaves the terms that join no group in the finder's list, sorted. */
static Partners look_up(Finder *finder, int id) {
    TermList *list = &finder->list;
    tiling_terms(finder->tiling, id, list);
    if (list->count > 1)
        qsort(list->terms, list->count, sizeof *list->terms, compare_terms);
    Partners partners = {0};
    while (list->count > 0 && joins_group(list->terms[list->count - 1].style))
        partners.count += list->terms[--list->count].style == STYLE_CONSTRAINT;
    for (int n = 0; n < partners.count && n < MAX_GROUP_CONSTRAINTS; n++) {
        partners.id[n] = id + list->terms[list->count + n].offset[0];
        partners.length[n] = finder->lengths[list->terms[list->count + n].row];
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
    }
    return true;
}

/* An atom with one partner takes the group's shape on trust: the partner checks it. */
static bool join_group(Finder *finder, int id, const Partners *partners, Kind *kind, Error *error) {
    if (partners->count > MAX_GROUP_CONSTRAINTS)
        return error_set(error, STATUS_INPUT,
                         "/topology/constraint: atom %d has %d constraints; the limit is %d", id,
                         partners->count, MAX_GROUP_CONSTRAINTS);
    for (int n = 1; n < partners->count; n++)
        if (partners->id[n] == partners->id[n - 1])
            return error_set(error, STATUS_INPUT,
                             "/topology/constraint: atoms %d and %d are constrained twice", id,
                             partners->id[n]);
    for (int n = 0; n < partners->count; n++) {
        Partners next = look_up(finder, partners->id[n]);
        if (partners->count == 1 && (next.count > 1 || partners->id[0] < id)) {
            kind->leader = partners->id[0] - id;
            return true;
        }
        if (next.count == 1)
            continue;
        int far = next.id[0] == id;
        if (n == 0 && partners->count == 2 && next.count == 2 && next.id[far] == partners->id[1])
            return join_triangle(id, partners, next.length[far], kind, error);
        return error_set(
            error, STATUS_INPUT,
            "/topology/constraint: atoms %d and %d are constrained to each other and both to further "
            "atoms; constraints must form stars or lone triangles",
            id, partners->id[n]);
    }
    lead(id, partners, kind);
    return true;
}

/* Copies sorted terms to their place behind the kind, without repeated exclusions. Returns their number. */
static int take_terms(const TermList *list, Kind *kind, KindTerm *terms) {
    int count = 0;
    for (int n = 0; n < list->count; n++) {
        const KindTerm *term = &list->terms[n];
        if (term->style == STYLE_EXCLUSION && n > 0 && term->offset[0] == term[-1].offset[0])
            continue;
        terms[count++] = *term;
        kind->exclusions += term->style == STYLE_EXCLUSION;
        kind->listed_pairs += term->style != STYLE_EXCLUSION && term->style < STYLE_FIRST_ANGLE;
        kind->terms += term->style >= STYLE_FIRST_ANGLE;
    }
    return count;
}

bool kinds_find(const Tiling *tiling, const Model *model, Share *share, Catalogue *kinds, Error *error) {
    Finder finder = {.tiling = tiling, .lengths = model->parameters[STYLE_CONSTRAINT].values};
    SiteGroup site_group = {.tiling = tiling};
    Kind *kind = NULL;
    int capacity = -1;
    bool sound = true;
    for (int n = 0; sound && n < share->count; n++) {
        Atom *atom = &share->atoms[n];
        Partners partners = look_up(&finder, atom->id);
        if (!kind || finder.list.count > capacity) {
            capacity = finder.list.count;
            kind = reallocate(kind, sizeof *kind + capacity * sizeof(KindTerm), 1);
        }
        Properties properties = tiling_properties(tiling, atom->id);
        *kind = (Kind){.mass = properties.mass, .charge = properties.charge, .type = properties.type};
        int terms = take_terms(&finder.list, kind, (KindTerm *)(kind + 1));
        sound = join_group(&finder, atom->id, &partners, kind, error) &&
                site_group_join(&site_group, atom->id, kind, error);
        atom->kind = catalogue_add(kinds, kind, sizeof *kind + terms * sizeof(KindTerm));
    }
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
        int count = kind->exclusions + kind->listed_pairs + kind->terms;
        memcpy(&model->kind_terms[kind->first], entry + sizeof *kind, count * sizeof(KindTerm));
        model->kind_term_count += count;
    }
}

/* Both atoms of a pair list it; the one with the lower id answers for it. */
static bool answers_for(const KindTerm *term) {
    return term->style >= STYLE_FIRST_ANGLE || term->offset[0] > 0;
}

void kinds_count_terms(Model *model) {
    for (int number = 0; number < model->kind_count; number++) {
        const Kind *kind = &model->kinds[number];
        const KindTerm *terms = &model->kind_terms[kind->first];
        for (int n = 0; n < kind->exclusions + kind->listed_pairs + kind->terms; n++)
            model->term_count[terms[n].style] += answers_for(&terms[n]) ? model->population[number] : 0;
        model->term_count[STYLE_CONSTRAINT] += kind->group.constraints * model->population[number];
        model->term_count[kind->site.style] += kind->mass == 0 ? model->population[number] : 0;
    }
}

static void visit_term(const Atom *atom, const KindTerm *listed, TermVisitor visit, void *context) {
    Term term = {.style = listed->style, .ids = {atom->id}, .row = listed->row};
    for (int other = 1; other < MAX_TERM_ATOMS; other++)
        term.ids[other] = atom->id + listed->offset[other - 1];
    if (answers_for(listed))
        visit(context, &term);
}

void kinds_visit_terms(const Model *model, const Atom *atom, TermVisitor visit, void *context) {
    const Kind *kind = &model->kinds[atom->kind];
    for (int n = 0; n < kind->exclusions + kind->listed_pairs + kind->terms; n++)
        visit_term(atom, &model->kind_terms[kind->first + n], visit, context);
    if (kind->mass == 0)
        visit_term(atom, &kind->site, visit, context);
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
