/* A virtual site has no mass, and lies where its parents put it. Everything here is measured from the first
 * parent: an arm leads from there to another parent. Three weighted sums of the arms give an origin and two
 * directions, x and y, and the site lies
 *
 *     average:        at the origin;
 *     out of plane:   at the origin + at.z (x cross y);
 *     local:          at the origin + at.x ex + at.y ey + at.z ez, where ex and ez are the unit vectors along
 *                     x and x cross y, and ey = ez cross ex.
 *
 * GROMACS's sites at a fixed distance (2fd, 3fd, 3fad and 4fdn) are all of the local kind. */
#ifndef SLABMD_PHYSICS_SITE_H
#define SLABMD_PHYSICS_SITE_H

#include "physics/atom.h"
#include "physics/vector.h"

enum { SITE_ARMS = MAX_TERM_ATOMS - 2 };

typedef struct {
    double origin[SITE_ARMS], x[SITE_ARMS], y[SITE_ARMS]; /* weights of the arms */
    Vec3d at;
    int32_t style;
} SiteRule;

/* What a rule makes of the arms. */
typedef struct {
    Vec3d site; /* not finite if a direction that it needs has no length */
    Vec3d x, y;
    Vec3d ex, ez;
    double per_x, per_z; /* the inverse lengths of x, and of x cross y */
} SiteFrame;

INLINE Vec3d weighted_sum(const double weight[SITE_ARMS], const Vec3d arm[SITE_ARMS]) {
    Vec3d sum = vec3d(0, 0, 0);
    UNROLL
    for (int k = 0; k < SITE_ARMS; k++)
        sum = vec3d_step(sum, weight[k], arm[k]);
    return sum;
}

/* A site on the x axis needs no y, so its parents may lie in a line. */
INLINE bool is_off_axis(const SiteRule *rule) {
    return rule->at.y != 0 || rule->at.z != 0;
}

INLINE SiteFrame site_frame(const SiteRule *rule, const Vec3d arm[SITE_ARMS]) {
    SiteFrame frame;
    memset(&frame, 0, sizeof frame);
    frame.site = weighted_sum(rule->origin, arm);
    if (rule->style == STYLE_SITE_AVERAGE)
        return frame;
    frame.x = weighted_sum(rule->x, arm);
    frame.y = weighted_sum(rule->y, arm);
    Vec3d z = vec3d_cross(frame.x, frame.y);
    if (rule->style == STYLE_SITE_OUT_OF_PLANE) {
        frame.site = vec3d_step(frame.site, rule->at.z, z);
        return frame;
    }
    frame.per_x = 1 / sqrt(vec3d_dot(frame.x, frame.x));
    frame.ex = vec3d_scale(frame.per_x, frame.x);
    frame.site = vec3d_step(frame.site, rule->at.x, frame.ex);
    if (is_off_axis(rule)) {
        frame.per_z = 1 / sqrt(vec3d_dot(z, z));
        frame.ez = vec3d_scale(frame.per_z, z);
        frame.site = vec3d_step(frame.site, rule->at.y, vec3d_cross(frame.ez, frame.ex));
        frame.site = vec3d_step(frame.site, rule->at.z, frame.ez);
    }
    return frame;
}

/* From a force on a unit vector to that on the vector it was made from: only the part across it counts. */
INLINE Vec3d through_unit_vector(Vec3d force, Vec3d unit, double per_length) {
    return vec3d_scale(per_length, vec3d_step(force, -vec3d_dot(force, unit), unit));
}

/* The chain rule, which takes site_frame() backwards: from the force on the site to that on the end of each
 * arm. The first parent gets what is left. */
INLINE void site_shares(const SiteRule *rule, const SiteFrame *frame, Vec3d force, Vec3d share[SITE_ARMS]) {
    Vec3d on_x = vec3d(0, 0, 0), on_z = vec3d_scale(rule->at.z, force);
    if (rule->style == STYLE_SITE_LOCAL) {
        Vec3d on_ex = vec3d_step(vec3d_scale(rule->at.x, force), rule->at.y, vec3d_cross(force, frame->ez));
        Vec3d on_ez = vec3d_step(on_z, rule->at.y, vec3d_cross(frame->ex, force));
        on_x = through_unit_vector(on_ex, frame->ex, frame->per_x);
        on_z = through_unit_vector(on_ez, frame->ez, frame->per_z);
    }
    on_x = vec3d_step(on_x, 1, vec3d_cross(frame->y, on_z));
    Vec3d on_y = vec3d_cross(on_z, frame->x);
    UNROLL
    for (int k = 0; k < SITE_ARMS; k++)
        share[k] =
            vec3d_step(vec3d_step(vec3d_scale(rule->origin[k], force), rule->x[k], on_x), rule->y[k], on_y);
}

#endif
