/* Position restraints: springs that tie atoms to points. The points are in a table of their own, since in
 * the kinds they would make each restrained atom a kind. Every rank holds the whole table. */
#ifndef SLABMD_MODEL_RESTRAINTS_H
#define SLABMD_MODEL_RESTRAINTS_H

#include "physics/box.h"

#define MOST_RESTRAINT_SCALE 1e6

/* The energy is k d^2 / 2 along each of x, y and z, where d leads from the point to the atom. The point is at
 * a fixed offset from an anchor, and the anchor follows the box. So the points of a molecule that share an
 * anchor keep their distances under a barostat. */
typedef struct {
    Position anchor; /* in fractions of the box; the tag is the atom's id */
    double offset[3];
    double k[3];
} Restraint;

typedef struct {
    int count;
    Restraint *rows; /* by ascending id; an atom may have several */
    unsigned axes;   /* a bit for each of x, y and z along which any of them acts */
} Restraints;

/* Anchors for points that have none. Along a box vector that the points fill, as
 * those of a crystal do, each is its own anchor. Along the others they share their centre. The points of a
 * molecule that the box's faces have cut are joined. */
void restraints_choose_anchors(const Box *box, double cutoff, int count, double (*points)[3],
                               double (*anchors)[3]);

/* Once the rows are filled in: sorts them, and finds the axes. */
void restraints_settle(Restraints *restraints);

/* From the table of a cell to that of its copies (model/tiling.h). `box` and `atoms` are the cell's. */
void restraints_tile(Restraints *restraints, const Box *box, const Atom *atoms, int atom_count,
                     const int copies[3]);

/* A hash of the restraints on the atoms from `first` up to `end`. The hashes of such ranges add up. */
uint64_t restraints_hash(const Restraints *restraints, int first, int end);

#endif
