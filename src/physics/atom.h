/* What an atom is, to every part of the program and on either back end.
 *
 * An atom carries its state and the number of its Kind, which is a template of topology. All that never
 * changes is in the Kind, and names other atoms by the difference of their ids. So every water oxygen is of
 * one kind, and every inner bead of a polymer: topology needs no messages, and its size follows the variety
 * of a system, not its number of atoms. The price is that atoms numbered at random are each of a kind of
 * their own. */
#ifndef SLABMD_PHYSICS_ATOM_H
#define SLABMD_PHYSICS_ATOM_H

#include "physics/portable.h"

/* A coordinate is an integer count of 2^-44 box edges from the origin; the 20 bits above are the periodic
 * image. */
enum { FRACTION_BITS = 44 };

/* Every field that travels when an atom is sorted, migrates or is written out. It is aligned so that a GPU
 * moves it in three wide accesses. */
typedef struct ALIGNED(16) {
    int64_t position[3];
    float velocity[3];
    int32_t id; /* its row in the input */
    int32_t kind;
    int32_t unused;
} Atom;

/* docs/file-format.md gives each style's parameters. Two-atom styles come first; their terms are the listed
 * pairs. */
typedef enum {
    STYLE_EXCLUSION,
    STYLE_PAIR,
    STYLE_SCALED_PAIR,
    STYLE_BOND_HARMONIC,
    STYLE_BOND_FENE,
    STYLE_BOND_GROMOS,
    STYLE_UREY_BRADLEY,
    STYLE_ANGLE_HARMONIC,
    STYLE_ANGLE_COSINE,
    STYLE_ANGLE_COSINE_SQUARED,
    STYLE_ANGLE_RESTRICTED,
    STYLE_DIHEDRAL_PERIODIC,
    STYLE_DIHEDRAL_OPLS,
    STYLE_DIHEDRAL_RB,
    STYLE_DIHEDRAL_RESTRICTED,
    STYLE_DIHEDRAL_BENDING,
    STYLE_IMPROPER_HARMONIC,
    STYLE_IMPROPER_UNSIGNED,
    STYLE_IMPROPER_PERIODIC,
    STYLE_DIHEDRAL_RESTRAINT,
    STYLE_CMAP,
    STYLE_CONSTRAINT,
    STYLE_SITE_AVERAGE,
    STYLE_SITE_OUT_OF_PLANE,
    STYLE_SITE_LOCAL,
    STYLE_COUNT,
    STYLE_FIRST_SITE = STYLE_SITE_AVERAGE,
    STYLE_FIRST_ANGLE = STYLE_ANGLE_HARMONIC,
    STYLE_FIRST_TORSION = STYLE_DIHEDRAL_PERIODIC
} Style;

enum { MAX_TERM_ATOMS = 5, MAX_GROUP_ATOMS = 5, MAX_GROUP_CONSTRAINTS = 4 };

enum { MAX_SITE_GROUP = 64 }; /* atoms; see model/site_groups.h */
enum { MAX_SITE_LEVELS = 8 }; /* of sites that are built on sites */

/* A term as one of its atoms sees it. */
typedef struct {
    int32_t style;
    int32_t row;                        /* in the style's table of parameters */
    int32_t offset[MAX_TERM_ATOMS - 1]; /* the other atoms' ids minus this atom's, in order; the rest are 0 */
} KindTerm;

/* Atoms held together by constraints: a leader, and satellites at fixed distances from it. In a triangle the
 * two satellites are held `length[2]` apart as well, and the leader is the atom with two equal sides, if
 * there is one. */
typedef struct {
    int32_t satellites, constraints; /* equal, or 2 and 3 in a triangle */
    int32_t offset[MAX_GROUP_ATOMS - 1];
    double length[MAX_GROUP_CONSTRAINTS];
} GroupShape;

INLINE bool is_isosceles(const GroupShape *shape) {
    return shape->constraints > shape->satellites && shape->length[0] == shape->length[1];
}

/* A kind's terms lie side by side, from `first`:
 *
 *     | exclusions, by ascending offset | other listed pairs | terms of three atoms and more | links |
 *
 * A listed pair is kept by both its atoms, any other term by its first atom alone. The constraints of a star
 * or a triangle are in `group`. All others are coupled (md/clusters/clusters.h), and both their atoms keep
 * them as links. What places a virtual site is in `site`. */
typedef struct {
    double mass, charge;
    int32_t type;
    int32_t first, exclusions, listed_pairs, terms, links;
    int32_t leader;   /* the leader's id minus this atom's; 0 for a leader or a free atom */
    int32_t anchor;   /* as `leader`, of the atom that this one migrates with; only sites make them differ */
    GroupShape group; /* all zero except in a leader */
    KindTerm site;    /* all zero unless the mass is 0 */
    int32_t site_level; /* 0 unless a parent is a site; then one more than the highest such parent's */
    int32_t sibling;    /* as `leader`, of the other satellite of a triangle */
    uint32_t groups;    /* the named groups that it is in (model/groups.h) */
    uint32_t unused;    /* kinds are compared as bytes, so they have no padding */
} Kind;

/* Whether a constraint of its group holds an atom to the one whose id is `offset` more. */
INLINE bool is_held_to(const Kind *kind, int32_t offset) {
    bool is_held = offset == kind->leader || offset == kind->sibling;
    for (int n = 0; n < kind->group.satellites; n++)
        is_held |= offset == kind->group.offset[n];
    return is_held;
}

INLINE int all_terms_of(const Kind *kind) {
    return kind->exclusions + kind->listed_pairs + kind->terms + kind->links;
}

#endif
