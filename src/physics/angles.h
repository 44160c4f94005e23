/* Terms that depend on angles: angles of three atoms, torsions of four, and maps of two torsions. Each is a
 * geometry, which gives an angle and its gradient, and a potential, which gives an energy and its slope. They
 * do not change when the system is scaled, so their virial has no trace. */
#ifndef SLABMD_PHYSICS_ANGLES_H
#define SLABMD_PHYSICS_ANGLES_H

#include "physics/functions.h"
#include "physics/parameters.h"
#include "physics/vector.h"

typedef struct {
    float energy, slope;
} Potential;

typedef struct {
    float cosine, sine;
    Vec by_first, by_last; /* gradients of the cosine; the middle atom's is minus their sum */
} Angle;

/* u and v lead from the middle atom to the first and the last. */
INLINE Angle angle_geometry(Vec u, Vec v) {
    float inverse_u = 1.0f / sqrtf(vec_dot(u, u)), inverse_v = 1.0f / sqrtf(vec_dot(v, v));
    u = vec_scale(inverse_u, u);
    v = vec_scale(inverse_v, v);
    Vec normal = vec_cross(u, v);
    /* Cross products, where v - u cos would lose its digits as the angle straightens. */
    Angle angle = {vec_dot(u, v), sqrtf(vec_dot(normal, normal)), vec_scale(inverse_u, vec_cross(normal, u)),
                   vec_scale(inverse_v, vec_cross(v, normal))};
    return angle;
}

INLINE Potential spring(float k, float offset) {
    Potential potential = {0.5f * k * offset * offset, k * offset};
    return potential;
}

/* k (cos - cos0)^2 / (2 sin^2), which keeps an angle away from 0 and pi. The slope
 * is with respect to the cosine. */
INLINE Potential restricted_spring(const Parameters *row, float cosine, float sine) {
    float rest = plain_cos(within_a_turn(row->value[1])), per_sine2 = 1.0f / (sine * sine);
    Potential potential = spring(row->value[0] * per_sine2, cosine - rest);
    potential.slope *= (1.0f - cosine * rest) * per_sine2;
    return potential;
}

/* The slope is with respect to the cosine. */
INLINE Potential angle_potential(const Parameters *row, Angle angle) {
    float k = row->value[0];
    if (row->style == STYLE_ANGLE_COSINE) {
        Potential potential = {k * (1.0f + angle.cosine), k};
        return potential;
    }
    if (row->style == STYLE_ANGLE_COSINE_SQUARED)
        return spring(k, angle.cosine - plain_cos(within_a_turn(row->value[1])));
    if (row->style == STYLE_ANGLE_RESTRICTED)
        return restricted_spring(row, angle.cosine, angle.sine);
    Potential potential = spring(k, plain_atan2(angle.sine, angle.cosine) - row->value[1]);
    potential.slope /= angle.sine > 1e-6f ? -angle.sine : -1e-6f;
    return potential;
}

typedef struct {
    float angle;
    Vec by_first, by_second, by_last; /* gradients of the angle; the third atom's is minus their sum */
} Torsion;

/* a, b and c lead from each atom to the next. The gradients are Blondel and Karplus's (1996), and are left at
 * 0 where three atoms in line leave the angle undefined. */
INLINE Torsion torsion_geometry(Vec a, Vec b, Vec c) {
    Vec m = vec_cross(a, b), n = vec_cross(b, c);
    float b2 = vec_dot(b, b), length = sqrtf(b2), m2 = vec_dot(m, m), n2 = vec_dot(n, n);
    bool defined = m2 > 1e-12f * b2 * b2 && n2 > 1e-12f * b2 * b2;
    Torsion torsion;
    torsion.angle = plain_atan2(length * vec_dot(a, n), vec_dot(m, n));
    torsion.by_first = vec_scale(defined ? -length / m2 : 0.0f, m);
    torsion.by_last = vec_scale(defined ? length / n2 : 0.0f, n);
    torsion.by_second = vec_step(vec_scale(-1.0f - vec_dot(a, b) / b2, torsion.by_first), vec_dot(c, b) / b2,
                                 torsion.by_last);
    return torsion;
}

/* k (1 + cos(n angle - phase)), added to the potential. */
INLINE void add_wave(Potential *potential, float k, float n, float phase, float angle) {
    float argument = within_a_turn(n * angle - phase);
    potential->energy += k * (1.0f + plain_cos(argument));
    potential->slope -= k * n * plain_sin(argument);
}

INLINE Potential power_series(const float *coefficients, int degree, float x) {
    Potential at = {0.0f, 0.0f};
    UNROLL
    for (int n = degree; n >= 0; n--) {
        at.slope = at.slope * x + at.energy;
        at.energy = at.energy * x + coefficients[n];
    }
    return at;
}

INLINE Potential torsion_potential(const Parameters *row, float angle) {
    const float *value = row->value;
    Potential potential = {0.0f, 0.0f};
    if (row->style == STYLE_DIHEDRAL_OPLS) {
        UNROLL
        for (int n = 1; n <= 4; n++)
            add_wave(&potential, 0.5f * value[n - 1], (float)n, n % 2 ? 0.0f : (float)PI, angle);
    } else if (row->style == STYLE_DIHEDRAL_RB) {
        potential = power_series(value, 5, -plain_cos(angle));
        potential.slope *= plain_sin(angle);
    } else if (row->style == STYLE_DIHEDRAL_RESTRICTED) {
        potential = restricted_spring(row, plain_cos(angle), plain_sin(angle));
        potential.slope *= -plain_sin(angle);
    } else if (row->style == STYLE_IMPROPER_HARMONIC || row->style == STYLE_DIHEDRAL_RESTRAINT) {
        float offset = within_a_turn(angle - value[1]), flat = value[2]; /* which only a restraint has */
        potential = spring(value[0], offset > flat ? offset - flat : offset < -flat ? offset + flat : 0.0f);
    } else if (row->style == STYLE_IMPROPER_UNSIGNED) {
        potential = spring(value[0], fabsf(angle) - value[1]);
        potential.slope *= angle < 0.0f ? -1.0f : 1.0f;
    } else {
        add_wave(&potential, value[0], value[1], value[2], angle);
    }
    return potential;
}

/* Combined bending and torsion: a polynomial in the torsion's cosine, times the
 * cubed sines of both angles, so that it fades away before three atoms come into line. Since it depends on
 * all three angles, the torsion's gradients are replaced by those of the energy, and the slope is 1. */
INLINE Potential bending_torsion(const Parameters *row, Vec a, Vec b, Vec c, Torsion *torsion) {
    Angle first = angle_geometry(vec_scale(-1.0f, a), b), last = angle_geometry(vec_scale(-1.0f, b), c);
    Potential series = power_series(row->value + 1, 4, plain_cos(torsion->angle));
    float sines = first.sine * last.sine, weight = row->value[0] * sines * sines * sines;
    float by_torsion = -weight * series.slope * plain_sin(torsion->angle);
    float common =
        -3.0f * row->value[0] * series.energy * sines; /* the next two are by each angle's cosine */
    float by_first = common * first.cosine * last.sine * last.sine;
    float by_last = common * last.cosine * first.sine * first.sine;
    Vec second =
        vec_step(vec_scale(by_last, last.by_first), -by_first, vec_step(first.by_first, 1.0f, first.by_last));
    torsion->by_first = vec_step(vec_scale(by_first, first.by_first), by_torsion, torsion->by_first);
    torsion->by_second = vec_step(second, by_torsion, torsion->by_second);
    torsion->by_last = vec_step(vec_scale(by_last, last.by_last), by_torsion, torsion->by_last);
    Potential potential = {weight * series.energy, 1.0f};
    return potential;
}

/* The cubic with the given values and derivatives at 0 and 1, at t. */
INLINE Potential hermite(float t, float start, float start_slope, float end, float end_slope) {
    float square = 3.0f * (end - start) - 2.0f * start_slope - end_slope;
    float cube = 2.0f * (start - end) + start_slope + end_slope;
    Potential at = {start + t * (start_slope + t * (square + t * cube)),
                    start_slope + t * (2.0f * square + t * 3.0f * cube)};
    return at;
}

typedef struct {
    float energy, by_phi, by_psi;
} MapPotential;

/* Bicubic interpolation in a periodic map of size x size nodes, phi running fastest. */
INLINE MapPotential cmap_potential(const CmapNode *nodes, int size, float phi, float psi) {
    float per_radian = (float)size / (float)(2 * PI), u = phi * per_radian, v = psi * per_radian;
    float u_floor = floorf(u), v_floor = floorf(v);
    int i = wrap_index((int)u_floor, size), next_i = wrap_index(i + 1, size);
    Potential value[2], by_psi[2]; /* along phi, on the grid lines below and above */
    UNROLL
    for (int side = 0; side < 2; side++) {
        int line = size * wrap_index((int)v_floor + side, size);
        CmapNode left = nodes[line + i], right = nodes[line + next_i];
        value[side] = hermite(u - u_floor, left.energy, left.by_phi, right.energy, right.by_phi);
        by_psi[side] = hermite(u - u_floor, left.by_psi, left.by_both, right.by_psi, right.by_both);
    }
    Potential energy =
        hermite(v - v_floor, value[0].energy, by_psi[0].energy, value[1].energy, by_psi[1].energy);
    Potential by_phi = hermite(v - v_floor, value[0].slope, by_psi[0].slope, value[1].slope, by_psi[1].slope);
    MapPotential potential = {energy.energy, by_phi.energy * per_radian, energy.slope * per_radian};
    return potential;
}

#endif
