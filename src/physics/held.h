/* What the holds of a protocol (model/protocol.h) do to one atom. */
#ifndef SLABMD_PHYSICS_HELD_H
#define SLABMD_PHYSICS_HELD_H

#include "physics/portable.h"

typedef struct ALIGNED(16) {
    float velocity[3];
    uint16_t axes;     /* along which no force acts on it */
    uint16_t set_axes; /* those of them along which it has that velocity, and not the one that it came with */
} Held;

/* A frozen atom's inverse mass is multiplied by this, so that a constraint moves only its partner. It cannot
 * be 0, which marks a virtual site, and would leave a constraint between two frozen atoms without a solution.
 */
#define FROZEN_MOBILITY 0x1p-40f

/* Such a mass is no real one, and must count in no energy. */
INLINE bool has_frozen_mass(float inverse_mass) {
    return inverse_mass < 0x1p10f * FROZEN_MOBILITY;
}

/* The minimiser gives all atoms one mass, but frozen ones must stay far heavier. */
INLINE double minimizer_inverse_mass(double inverse_mass) {
    return has_frozen_mass((float)inverse_mass) ? FROZEN_MOBILITY : 1;
}

#endif
