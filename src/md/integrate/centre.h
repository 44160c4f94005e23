/* A body's centre of mass. */
#ifndef SLABMD_MD_INTEGRATE_CENTRE_H
#define SLABMD_MD_INTEGRATE_CENTRE_H

#include "md/integrate/bodies.h"

typedef struct {
    double mass;
    Vec3d velocity;
    Vec3d arm[MAX_GROUP_ATOMS]; /* from the centre to each atom */
} Centre;

INLINE Centre centre_of(const Bodies *body) {
    Centre centre = {0, {0, 0, 0}, {{0, 0, 0}}};
    Vec3d moment = vec3d(0, 0, 0);
    FOR_ATOMS(n, &body->state) {
        centre.mass += mass_in_body(body, n);
        moment = vec3d_step(moment, mass_in_body(body, n), body->start[n]);
        centre.velocity =
            vec3d_step(centre.velocity, mass_in_body(body, n), velocity_of(body->state.motion[n]));
    }
    centre.velocity = vec3d_scale(1 / centre.mass, centre.velocity);
    FOR_ATOMS(n, &body->state) centre.arm[n] = vec3d_step(body->start[n], -1 / centre.mass, moment);
    return centre;
}

#endif
