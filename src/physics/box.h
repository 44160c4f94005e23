/* The periodic box. Positions are fractions of its three vectors (physics/position.h), so this is the only
 * place where they become lengths. The vectors are
 *
 *     a = (edges[0], 0, 0)      b = (xy, edges[1], 0)      c = (xz, yz, edges[2])
 *
 * and "axis" 0, 1 or 2 of a position means along a, b or c. Wrapping each fraction by itself finds the
 * nearest image of whatever is nearer than half of box_least_width(). Where the tilts are zero, every
 * function here rounds as if they were left out. */
#ifndef SLABMD_PHYSICS_BOX_H
#define SLABMD_PHYSICS_BOX_H

#include "physics/position.h"

enum { TILT_XY, TILT_XZ, TILT_YZ };

typedef struct {
    double origin[3], edges[3], tilt[3];
    bool is_flat; /* two-dimensional: see box_flatten() */

    /* Along an open axis the atoms lie between two faces, and the rest of the edge is empty room
     * (model/boundary.h). The faces are fixed, or follow the outermost atoms. */
    unsigned open_axes, following_axes;
    double faces[3][2];
} Box;

/* The box as kernels see it: its edges and tilts per position unit, which is one count of a position's high
 * part, and per fine unit, which is one count of the whole position. */
typedef struct {
    float unit[3], tilt[3];
    float width_unit[3];            /* box_width() per position unit */
    float per_edge[3], per_tilt[3]; /* the inverse matrix, which turns a length into fractions */
    float extent_unit;              /* the sizes of all edges and tilts, added up, per position unit */
    bool is_tilted;
    double fine_unit[3], fine_tilt[3];
    double per_fine_unit[3], per_fine_tilt[3]; /* the inverse matrix, to fine units */
} Metric;

/* ---- The box itself, in double precision ---- */

ANYWHERE bool box_is_tilted(const Box *box) {
    return box->tilt[TILT_XY] != 0 || box->tilt[TILT_XZ] != 0 || box->tilt[TILT_YZ] != 0;
}

ANYWHERE int box_dimensions(const Box *box) {
    return box->is_flat ? 2 : 3;
}

/* A flat box holds its atoms at z = 0. Its thickness means nothing, and is kept at the longer of its other
 * edges, so that it is never what limits a cutoff. */
ANYWHERE void box_flatten(Box *box) {
    box->is_flat = true;
    box->origin[2] = 0;
    box->edges[2] = fmax(box->edges[0], box->edges[1]);
}

/* Between fractions of the box vectors and a Cartesian vector. The origin plays no part, and the two arrays
 * may be one. */
ANYWHERE void box_to_cartesian(const Box *box, const double fractions[3], double vector[3]) {
    const double *tilt = box->tilt;
    vector[0] = fractions[0] * box->edges[0] + (fractions[1] * tilt[TILT_XY] + fractions[2] * tilt[TILT_XZ]);
    vector[1] = fractions[1] * box->edges[1] + fractions[2] * tilt[TILT_YZ];
    vector[2] = fractions[2] * box->edges[2];
}

ANYWHERE void box_to_fractions(const Box *box, const double vector[3], double fractions[3]) {
    const double *tilt = box->tilt;
    fractions[2] = vector[2] / box->edges[2];
    fractions[1] = (vector[1] - fractions[2] * tilt[TILT_YZ]) / box->edges[1];
    fractions[0] = (vector[0] - fractions[1] * tilt[TILT_XY] - fractions[2] * tilt[TILT_XZ]) / box->edges[0];
}

/* a, b and c, as rows. */
ANYWHERE void box_vectors(const Box *box, double rows[3][3]) {
    for (int axis = 0; axis < 3; axis++) {
        double whole[3] = {0, 0, 0};
        whole[axis] = 1;
        box_to_cartesian(box, whole, rows[axis]);
    }
}

/* The gradient of the fraction along an axis: the reciprocal vector, without a factor of 2 pi. */
ANYWHERE void box_reciprocal(const Box *box, int axis, double gradient[3]) {
    for (int k = 0; k < 3; k++) {
        double step[3] = {0, 0, 0};
        step[k] = 1;
        box_to_fractions(box, step, step);
        gradient[k] = step[axis];
    }
}

/* Multiplies one box vector. */
ANYWHERE void box_stretch(Box *box, int axis, double factor) {
    box->edges[axis] *= factor;
    box->tilt[TILT_XY] *= axis == 1 ? factor : 1;
    box->tilt[TILT_XZ] *= axis == 2 ? factor : 1;
    box->tilt[TILT_YZ] *= axis == 2 ? factor : 1;
    if (box->is_flat)
        box_flatten(box);
}

/* With x, y and z multiplied, whichever way the box vectors point. */
ANYWHERE Box box_scaled(const Box *box, const double factor[3]) {
    Box scaled = *box;
    for (int axis = 0; axis < 3; axis++) {
        scaled.edges[axis] *= factor[axis];
        scaled.tilt[axis] *= factor[axis == TILT_YZ ? 1 : 0];
    }
    if (scaled.is_flat)
        box_flatten(&scaled);
    return scaled;
}

/* Of one box vector. */
ANYWHERE double box_length(const Box *box, int axis) {
    double rows[3][3];
    box_vectors(box, rows);
    return hypot(hypot(rows[axis][0], rows[axis][1]), rows[axis][2]);
}

/* The distance between the two faces that an axis crosses. */
ANYWHERE double box_width(const Box *box, int axis) {
    double gradient[3];
    box_reciprocal(box, axis, gradient);
    return box->edges[axis] * (gradient[axis] / hypot(hypot(gradient[0], gradient[1]), gradient[2]));
}

ANYWHERE double box_least_width(const Box *box) {
    return fmin(box_width(box, 0), fmin(box_width(box, 1), box_width(box, 2)));
}

/* The area of a flat box. */
ANYWHERE double box_volume(const Box *box) {
    return box->edges[0] * box->edges[1] * (box->is_flat ? 1 : box->edges[2]);
}

/* That between the faces, which is what a pressure and a density go by. */
ANYWHERE double box_filled_volume(const Box *box) {
    double volume = box_volume(box);
    for (int axis = 0; axis < 3; axis++)
        if (box->open_axes >> axis & 1)
            volume *= (box->faces[axis][1] - box->faces[axis][0]) / box->edges[axis];
    return volume;
}

/* At least as many position units along an axis as a step of this length can span; at most a whole edge. */
ANYWHERE int64_t box_units(const Box *box, int axis, double length) {
    return (int64_t)fmin(ceil(length / box_width(box, axis) * 0x1p32) + 8, 0x1p32);
}

/* Within a radius of an atom, if so many atoms fill the box evenly. */
ANYWHERE double mean_neighbours(const Box *box, int64_t atoms, double radius) {
    double ball = box->is_flat ? PI * radius * radius : 4 * PI / 3 * pow(radius, 3);
    return (double)atoms * fmin(ball / box_volume(box), 1.0);
}

ANYWHERE Metric metric_of(const Box *box) {
    Metric metric;
    metric.is_tilted = box_is_tilted(box);
    metric.extent_unit = 0.0f;
    for (int axis = 0; axis < 3; axis++) {
        metric.extent_unit += (float)((box->edges[axis] + fabs(box->tilt[axis])) * 0x1p-32);
        metric.unit[axis] = (float)(box->edges[axis] * 0x1p-32);
        metric.fine_unit[axis] = ldexp(box->edges[axis], -FRACTION_BITS);
        metric.per_fine_unit[axis] = 1 / metric.fine_unit[axis];
        metric.tilt[axis] = (float)(box->tilt[axis] * 0x1p-32);
        metric.width_unit[axis] = (float)(box_width(box, axis) * 0x1p-32);
        metric.fine_tilt[axis] = ldexp(box->tilt[axis], -FRACTION_BITS);
    }
    double of_a[3], of_b[3];
    box_reciprocal(box, 0, of_a);
    box_reciprocal(box, 1, of_b);
    metric.per_fine_tilt[TILT_XY] = ldexp(of_a[1], FRACTION_BITS);
    metric.per_fine_tilt[TILT_XZ] = ldexp(of_a[2], FRACTION_BITS);
    metric.per_fine_tilt[TILT_YZ] = ldexp(of_b[2], FRACTION_BITS);
    for (int n = 0; n < 3; n++) {
        metric.per_edge[n] = (float)ldexp(metric.per_fine_unit[n], -FRACTION_BITS);
        metric.per_tilt[n] = (float)ldexp(metric.per_fine_tilt[n], -FRACTION_BITS);
    }
    return metric;
}

/* ---- Distances, as kernels compute them ---- */

/* From position units along the box vectors. Hot loops are compiled for both values of `tilted`, which may be
 * false only if the box is not. */
INLINE Vec units_to_length(const Metric *box, bool tilted, Vec units) {
    Vec d = vec(units.x * box->unit[0], units.y * box->unit[1], units.z * box->unit[2]);
    if (tilted) {
        d.x = FUSED(units.z, box->tilt[TILT_XZ], FUSED(units.y, box->tilt[TILT_XY], d.x));
        d.y = FUSED(units.z, box->tilt[TILT_YZ], d.y);
    }
    return d;
}

/* a - b, to the nearest image. */
INLINE Vec separation_in(const Metric *box, bool tilted, Position a, Position b) {
    return units_to_length(box, tilted,
                           vec((float)(int32_t)(a.at[0] - b.at[0]), (float)(int32_t)(a.at[1] - b.at[1]),
                               (float)(int32_t)(a.at[2] - b.at[2])));
}

INLINE Vec separation(const Metric *box, Position a, Position b) {
    return separation_in(box, true, a, b);
}

/* Exactly half a box apart, two images are equally near. This is the mean of both separations, which unlike
 * either is exactly opposite when a and b swap. */
INLINE Vec mean_separation(const Metric *box, Position a, Position b) {
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        if (a.at[axis] - b.at[axis] == 0x80000000U)
            a.at[axis] = b.at[axis];
    return separation(box, a, b);
}

INLINE Vec3d triangular_product(const double diagonal[3], const double tilt[3], Vec3d v) {
    return vec3d(FUSED_DOUBLE(v.z, tilt[TILT_XZ], FUSED_DOUBLE(v.y, tilt[TILT_XY], v.x * diagonal[0])),
                 FUSED_DOUBLE(v.z, tilt[TILT_YZ], v.y * diagonal[1]), v.z * diagonal[2]);
}

/* Between a vector in fine units along the box vectors and the same vector as a length. */
INLINE Vec3d to_length(const Metric *box, Vec3d fine) {
    return triangular_product(box->fine_unit, box->fine_tilt, fine);
}

INLINE Vec3d to_fine_units(const Metric *box, Vec3d length) {
    return triangular_product(box->per_fine_unit, box->per_fine_tilt, length);
}

/* Component c of box_reciprocal() for an axis, where c is that axis or a later one. */
INLINE double reciprocal_entry(const Metric *box, int axis, int c) {
    return (c == axis ? box->per_fine_unit[axis] : box->per_fine_tilt[axis + c - 1]) /
           (double)((int64_t)1 << FRACTION_BITS);
}

/* As separation(), in the full precision of both parts of a position. */
INLINE Vec3d fine_separation(const Metric *box, Position a, Position a_low, Position b, Position b_low) {
    double fine[3];
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        fine[axis] = (double)position_difference(join_parts(a.at[axis], a_low.at[axis]),
                                                 join_parts(b.at[axis], b_low.at[axis]));
    return to_length(box, vec3d(fine[0], fine[1], fine[2]));
}

#endif
