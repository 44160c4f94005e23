/* The motion of a part of the system (model/protocol.h): of some atoms, along some axes. */
#ifndef SLABMD_MD_OBSERVE_PART_KERNELS_H
#define SLABMD_MD_OBSERVE_PART_KERNELS_H

#include "md/observe/kinetics.h"

/* For each kind, a bit for each axis along which it belongs to the part. Null for the whole system. */
typedef const uint8_t *PartAxes;

INLINE unsigned axes_of_atom(PartAxes axes, const AtomArrays *atoms, int i) {
    return axes ? axes[kind_of(atoms, i)] : 7;
}

INLINE Vec3d along_axes(unsigned axes, Vec3d v) {
    return vec3d(axes & 1 ? v.x : 0, axes & 2 ? v.y : 0, axes & 4 ? v.z : 0);
}

typedef struct {
    union {
        State state;
        VerletArguments verlet;
    };
    PartAxes axes;
    bool is_observed; /* the sums are for a thermometer, which takes an input's velocities as they are */
} PartArguments;

INLINE void sum_body_kinetics(const PartArguments *part, Bodies *body, Shape shape) {
    const VerletArguments *verlet = &part->verlet;
    const bool has_kicks = !part->is_observed || part->state.control->history.has_stepped;
    Vec3d kicks[MAX_GROUP_ATOMS] = {{0, 0, 0}};
    find_kicks(verlet, body, shape, has_kicks ? 0.5 * verlet->dt : 0, kicks);
    FOR_ATOMS(n, &body->state) {
        const unsigned axes = axes_of_atom(part->axes, &verlet->atoms, body->group.atom[n]);
        kicks[n] = along_axes(axes, kicks[n]);
        set_velocity(&body->state.motion[n], along_axes(axes, velocity_of(body->state.motion[n])));
    }
    accumulate_kinetics(&verlet->state, SUM_OWN, body, kicks);
}

BODY_KERNEL(sum_kinetics, PartArguments, sum_body_kinetics)

typedef struct {
    State state;
    Inertia inertia;
    double per_energy; /* turns the heat into a temperature */
    int reading;
} ThermometerArguments;

/* One thread, once those sums have been added up. */
INLINE void note_temperature(const ThermometerArguments *thermometer, int thread) {
    (void)thread;
    Control *control = thermometer->state.control;
    const Kinetics now = kinetics_of(control->totals + SUM_OWN, thermometer->inertia);
    control->readings.temperature[thermometer->reading] =
        thermometer->per_energy * (heat_of(now) + now.kick_energy);
}

#define PART_KERNELS(X)                     \
    X(sum_kinetics, PartArguments, is_idle) \
    X(note_temperature, ThermometerArguments, is_idle)
PART_KERNELS(DECLARE_KERNEL)

#endif
