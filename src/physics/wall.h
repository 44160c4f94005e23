/* The potentials of flat walls, as functions of the distance r from the wall. */
#ifndef SLABMD_PHYSICS_WALL_H
#define SLABMD_PHYSICS_WALL_H

#include "physics/portable.h"

typedef enum {
    WALL_LJ93,     /* a / r^9 - b / r^3 */
    WALL_LJ104,    /* a / r^10 - b / r^4 */
    WALL_LJ126,    /* a / r^12 - b / r^6 */
    WALL_LJ1043,   /* as WALL_LJ104, less Steele's term for the deeper layers */
    WALL_MORSE,    /* a (exp(-2 b (r - length)) - 2 exp(-b (r - length))) */
    WALL_HARMONIC, /* a (r - length)^2 */
    WALL_REFLECT   /* has none: see md/couple/guide_kernels.h */
} WallStyle;

#define WALL_STYLES "lj93|lj104|lj126|lj1043|morse|harmonic|reflect" /* as files spell them */

typedef struct {
    double a, b, length;
} WallShape;

typedef struct {
    double energy, slope;
} WallPotential;

INLINE bool wall_is_singular(WallStyle style) {
    return style <= WALL_LJ1043;
}

INLINE WallPotential wall_potential(WallStyle style, WallShape shape, double r) {
    WallPotential at;
    if (style == WALL_HARMONIC) {
        at.slope = 2 * shape.a * (r - shape.length);
        at.energy = 0.5 * at.slope * (r - shape.length);
        return at;
    }
    if (style == WALL_MORSE) {
        double decay = exp(-shape.b * (r - shape.length));
        at.energy = shape.a * decay * (decay - 2);
        at.slope = 2 * shape.a * shape.b * decay * (1 - decay);
        return at;
    }
    int power = style == WALL_LJ93 ? 3 : style == WALL_LJ126 ? 6 : 4;
    double inverse = 1 / r, cube = inverse * inverse * inverse;
    double falling = cube * (power == 3 ? 1 : power == 4 ? inverse : cube);
    double repulsion = shape.a * falling * cube * cube, attraction = shape.b * falling;
    at.energy = repulsion - attraction;
    at.slope = (power * attraction - (power + 6) * repulsion) * inverse;
    if (style == WALL_LJ1043 && shape.length > 0) { /* the length is sigma */
        double depth = r + 0.61 / sqrt(2.0) * shape.length;
        double term = sqrt(2.0) * shape.b / (3 * shape.length * depth * depth * depth);
        at.energy -= term;
        at.slope += 3 * term / depth;
    }
    return at;
}

#endif
