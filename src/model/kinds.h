/* From atoms with lists of terms to kinds (atom.h), and back. A kind is put into one canonical form, so the
 * order in which a file lists its terms leaves no trace, and a checkpoint gives back the very kinds that it
 * was written from. */
#ifndef SLABMD_MODEL_KINDS_H
#define SLABMD_MODEL_KINDS_H

#include "model/tiling.h"

/* Enters the kinds of the share's atoms into the catalogue, each a Kind followed by its terms, and gives the
 * atoms their numbers there. False, with STATUS_INPUT, at the first atom that is constrained twice to
 * another, or that constraint_group_join() or site_group_join() refuses. */
bool kinds_find(const Tiling *tiling, const Model *model, Share *share, Catalogue *kinds, Error *error);

/* Makes the catalogue the model's kinds, with populations of 0. */
void kinds_install(const Catalogue *kinds, Model *model);

/* Fills in term_count from the populations. */
void kinds_count_terms(Model *model);

/* Over all atoms, every term is visited once. A constraint comes with its length, any other term with its
 * row. */
typedef struct {
    Style style;
    int32_t ids[MAX_TERM_ATOMS];
    int32_t row;
    double length;
} Term;

typedef void (*TermVisitor)(void *context, const Term *term);
void kinds_visit_terms(const Model *model, const Atom *atom, TermVisitor visit, void *context);

#endif
