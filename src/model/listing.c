#include "model/listing.h"

#include <stdlib.h>

#include "base/memory.h"

void listing_init(Listing *listing, int first, int count) {
    *listing = (Listing){.first = first, .count = count, .head_capacity = count, .node_count = 1};
    listing->atoms = allocate(count, sizeof *listing->atoms);
    listing->properties = allocate(count, sizeof *listing->properties);
    listing->head = allocate(count, sizeof *listing->head);
    for (int n = 0; n < count; n++)
        listing->atoms[n].id = first + n;
}

void listing_destroy(Listing *listing) {
    free(listing->atoms);
    free(listing->properties);
    catalogue_destroy(&listing->outsiders);
    free(listing->head);
    free(listing->nodes);
    *listing = (Listing){0};
}

static bool in_range(const Listing *listing, int id) {
    return id >= listing->first && id - listing->first < listing->count;
}

/* Null for an atom that is neither in the range nor an outsider. */
static uint32_t *head_of(const Listing *listing, int64_t id) {
    if (in_range(listing, (int)id))
        return &listing->head[id - listing->first];
    int outsider = catalogue_find(&listing->outsiders, &id, sizeof id);
    return outsider < 0 ? NULL : &listing->head[listing->count + outsider];
}

static void add_outsider(Listing *listing, int64_t id) {
    if (head_of(listing, id))
        return;
    size_t place = (size_t)listing->count + catalogue_add(&listing->outsiders, &id, sizeof id);
    if (place == listing->head_capacity) {
        listing->head_capacity += listing->outsiders.count;
        listing->head = reallocate(listing->head, listing->head_capacity, sizeof *listing->head);
    }
    listing->head[place] = 0;
}

/* Lists the term with the atom ids[self]. */
static void attach(Listing *listing, Style style, int row, const int32_t *ids, int self) {
    uint32_t *head = head_of(listing, ids[self]);
    bool is_parent = style >= STYLE_FIRST_SITE && self > 0;
    if (listing->node_count >= listing->node_capacity) {
        if (listing->node_count > UINT32_MAX / 2)
            fail_machine("one rank holds over 2^31 bonded terms; use more ranks");
        listing->node_capacity = 2 * listing->node_count;
        listing->nodes = reallocate(listing->nodes, listing->node_capacity, sizeof *listing->nodes);
    }
    TermNode node = {{.style = style, .row = is_parent ? PARENT_ROW : row}, *head};
    for (int n = 0, others = 0; n < style_info[style].atoms; n++)
        if (n != self)
            node.term.offset[others++] = ids[is_parent ? 0 : n] - ids[self];
    *head = (uint32_t)listing->node_count;
    listing->nodes[listing->node_count++] = node;
}

/* Round 0 is for the range. */
static bool is_due(const Listing *listing, int64_t id) {
    if (listing->round == 0)
        return in_range(listing, (int)id);
    int outsider = catalogue_find(&listing->outsiders, &id, sizeof id);
    return outsider >= listing->round_start && outsider < listing->round_end;
}

bool listing_wants(const Listing *listing, int least, int most) {
    if (listing->round == 0)
        return listing->count > 0 && most >= listing->first && least - listing->first < listing->count;
    const int64_t *ids = (const void *)listing->outsiders.bytes;
    for (int n = listing->round_start; n < listing->round_end; n++)
        if (ids[n] >= least && ids[n] <= most)
            return true;
    return false;
}

void listing_add_term(Listing *listing, Style style, int row, const int32_t *ids) {
    int listers = listing_listers(style);
    listing->has_sites = listing->has_sites || style >= STYLE_FIRST_SITE;
    for (int self = 0; self < listers; self++) {
        if (!is_due(listing, ids[self]))
            continue;
        attach(listing, style, row, ids, self);
        for (int n = 0; joins_group(style) && n < listers; n++)
            add_outsider(listing, ids[n]);
    }
}

bool listing_next_round(Listing *listing) {
    listing->round++;
    listing->round_start = listing->round_end;
    listing->round_end = listing->outsiders.count;
    return listing->round_end > listing->round_start &&
           listing->round <= 2 + (listing->has_sites ? MAX_SITE_GROUP : 0);
}

void listing_terms(const Listing *listing, int id, TermList *list) {
    const uint32_t *head = head_of(listing, id);
    list->count = 0;
    for (uint32_t node = head ? *head : 0; node != 0; node = listing->nodes[node].next) {
        if (list->count == list->capacity) {
            list->capacity = 2 * list->capacity + 16;
            list->terms = reallocate(list->terms, list->capacity, sizeof *list->terms);
        }
        list->terms[list->count++] = listing->nodes[node].term;
    }
}
