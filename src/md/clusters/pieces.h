/* Finds the clusters of coupled constraints, and cuts them into pieces that can be solved apart.
 *
 * Most clusters are one piece. A large one is cut into cores, and a piece is a core with all atoms around it,
 * up to some depth:
 *
 *     o-o-o-o-o-o-o-o-o-o-o-o-o-o-o-o-o-o-o-o
 *     [    core     ] overlap |
 *           | overlap [  core ] overlap |
 *
 * The whole piece is solved, and only its core's result is kept. What is wrong at its loose ends fades on the
 * way in, in a protein to a quarter with each bond. The cuts follow from the topology alone, so they are the
 * same on any ranks and after a restart. Every rank holds all of this. */
#ifndef SLABMD_MD_CLUSTERS_PIECES_H
#define SLABMD_MD_CLUSTERS_PIECES_H

#include "comm/comm.h"
#include "md/clusters/pattern.h"
#include "model/model.h"

/* A slot is an atom's place in one piece. */
typedef struct {
    size_t first_slot;
    size_t pattern_at; /* in Pieces.patterns */
} Piece;

typedef struct {
    int count; /* 0 for a system without coupled constraints */
    Piece *list;
    size_t slots;
    int32_t *ids; /* of each slot's atom */
    int32_t lowest_id, highest_id;
    char *patterns;
    size_t pattern_bytes;
} Pieces;

/* Collective. False, with STATUS_INPUT, if a cluster has too many constraints to be solved. */
bool pieces_find(const Comm *comm, const Model *model, const Share *share, Pieces *pieces, Error *error);
void pieces_destroy(Pieces *pieces);

static inline const Pattern *pattern_of(const Pieces *pieces, const Piece *piece) {
    return TABLE_OF(pieces->patterns, Pattern, piece->pattern_at);
}

#endif
