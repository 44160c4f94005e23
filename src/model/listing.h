/* Atoms as a file or a generator lists them, before they have kinds: a range of ids, each atom with its own
 * properties and its own list of terms. */
#ifndef SLABMD_MODEL_LISTING_H
#define SLABMD_MODEL_LISTING_H

#include "model/catalogue.h"
#include "model/model.h"

typedef struct {
    double mass, charge;
    int32_t type;
    uint32_t groups;
} Properties;

typedef struct {
    KindTerm term;
    uint32_t next; /* 0 ends the list */
} TermNode;

typedef struct {
    int first, count;
    Atom *atoms;
    Properties *properties;
    bool has_sites;      /* anywhere in the system */
    Catalogue outsiders; /* the ids of atoms beyond the range that share a group with one within it */
    int round, round_start, round_end; /* of outsiders; see listing_next_round() */
    uint32_t *head;                    /* of each atom's list of terms, and then of each outsider's */
    TermNode *nodes;
    size_t head_capacity, node_count, node_capacity;
} Listing;

/* Constraints and sites keep atoms together on a rank. */
static inline bool joins_group(int style) {
    return style >= STYLE_CONSTRAINT;
}

/* How many of a term's atoms list it, counted from the first. */
static inline int listing_listers(Style style) {
    return style_info[style].atoms == 2 || joins_group(style) ? style_info[style].atoms : 1;
}

enum { PARENT_ROW = -1 }; /* marks a site's term as a parent lists it; all its offsets lead to the site */

/* One atom's terms, in no order: those that atom.h gives to its kind, its constraints as pairs, and the sites
 * that it is a parent of. */
typedef struct {
    int count, capacity;
    KindTerm *terms;
} TermList;

void listing_init(Listing *listing, int first, int count);
void listing_destroy(Listing *listing);

/* Offers a term, by its atoms' ids; it is kept as far as it concerns the range. */
void listing_add_term(Listing *listing, Style style, int row, const int32_t *ids);

/* To tell a star from a chain takes the constraints of an atom's partners and of theirs, and to find a site's
 * group takes their partners too, and so on. So once all terms have been added, and for as long as this
 * returns true, each term that joins_group() is offered again, for the outsiders that are new. */
bool listing_next_round(Listing *listing);

/* Whether a term can concern this round if the atoms that list it have ids from `least` to `most`. */
bool listing_wants(const Listing *listing, int least, int most);

/* Replaces the list's contents. `id` is in the range or an outsider. */
void listing_terms(const Listing *listing, int id, TermList *list);

#endif
