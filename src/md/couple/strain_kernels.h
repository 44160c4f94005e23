/* What the barostat and a set strain share: the pressure that they work against, and how the atoms follow a
 * new box. A body is a constraint group or a free atom. It follows the box with its centre of mass, and keeps
 * its shape. P V is that of the centres. Atoms with coupled constraints follow it one by one, and are then
 * pulled back to their lengths; their P V includes the constraint forces. */
#ifndef SLABMD_MD_COUPLE_STRAIN_KERNELS_H
#define SLABMD_MD_COUPLE_STRAIN_KERNELS_H

#include "md/integrate/centre.h"
#include "physics/corrections.h"

/* The last change of the box. */
typedef struct {
    double strain[3];
    double slowing[3]; /* what a velocity gains, as a fraction */
} Strain;

typedef struct {
    union {
        State state;
        VerletArguments verlet;
    };
    Strain *last;
    Corrections corrections;
} StrainArguments;

/* ---- Each body ---- */

/* What turns the virial of the atoms into P V of the centres: their motion, with its half kicks
 * (md/observe/kinetics.h), less the virial of the forces about each centre. */
INLINE void sum_body_pv(const VerletArguments *verlet, const Bodies *body, Shape shape) {
    (void)shape;
    Centre centre = centre_of(body);
    Vec3d pv = vec3d_scale(centre.mass, by_axis(centre.velocity, centre.velocity)), impulse = vec3d(0, 0, 0);
    FOR_ATOMS(n, &body->state) {
        Vec3d force = force_in_body(verlet, body, n);
        pv = vec3d_sub(pv, by_axis(centre.arm[n], force));
        impulse = vec3d_step(impulse, 0.5 * verlet->dt, force);
    }
    pv = vec3d_step(pv, 1 / centre.mass, by_axis(impulse, impulse));
    accumulate(&verlet->state, SUM_OWN, pv.x);
    accumulate(&verlet->state, SUM_OWN + 1, pv.y);
    accumulate(&verlet->state, SUM_OWN + 2, pv.z);
}

BODY_KERNEL(sum_pv, VerletArguments, sum_body_pv)

/* Positions are fractions of the box, so the new box has stretched the body too, and its arms must be mended.
 * The centre's velocity is scaled inversely, which keeps the volume of phase space. */
INLINE void strain_body(const StrainArguments *strain, const Bodies *body, Shape shape) {
    const AtomArrays *atoms = &strain->verlet.atoms;
    const double *gain = strain->last->slowing;
    const Vec3d slowing = vec3d(gain[0], gain[1], gain[2]);
    (void)shape;
    Centre centre = centre_of(body);
    FOR_ATOMS(n, &body->state) {
        int i = body->group.atom[n];
        displace_atom(&strain->state, atoms, i, by_axis(slowing, centre.arm[n]));
        set_velocity(&atoms->motion[i],
                     vec3d_step(velocity_of(body->state.motion[n]), 1, by_axis(slowing, centre.velocity)));
    }
}

BODY_KERNEL(strain_bodies, StrainArguments, strain_body)

/* ---- One thread ---- */

/* Once those sums have been added up. It leaves out the corrections. */
INLINE double present_pv(const State *state, int axis) {
    return total_of(state, SUM_VIRIAL + axis) + total_of(state, SUM_OWN + axis);
}

/* Multiplies x, y and z by the factors, whose logarithms are the strain. Returns what the corrections gain.
 */
INLINE double apply_strain(const StrainArguments *change, const double strain[3], const double factor[3]) {
    const Box *box = &change->state.control->box;
    const double old_volume = box_filled_volume(box);
    for (int axis = 0; axis < 3; axis++) {
        change->last->strain[axis] = strain[axis];
        change->last->slowing[axis] = 1 / factor[axis] - 1;
    }
    scale_box(&change->state, factor);
    return correction_change(&change->corrections, old_volume, box_filled_volume(box));
}

#define STRAIN_KERNELS(X)               \
    X(sum_pv, VerletArguments, is_idle) \
    X(strain_bodies, StrainArguments, is_idle)
STRAIN_KERNELS(DECLARE_KERNEL)

#endif
