/* The order of velocity Verlet's stages. A file that includes this has first defined `Bodies` and the
 * stages for it: md/integrate/verlet_kernels.h for one body at a time, and cpu/simd/verlet.c for a batch of
 * them. */
#ifndef SLABMD_MD_INTEGRATE_VERLET_STAGES_H
#define SLABMD_MD_INTEGRATE_VERLET_STAGES_H

/* All but the last stage, which stores the new positions. */
INLINE void verlet_advance(const VerletArguments *verlet, Bodies *bodies, Shape shape) {
    /* The end of this step. */
    if (verlet->finishes) {
        kick(verlet, bodies, shape);
        project(bodies, shape);
    }
    if (!verlet->starts)
        return;

    /* The start of the next. Langevin's friction and noise act in the middle of the drift. */
    kick(verlet, bodies, shape);
    int drifts = verlet->friction ? 2 : 1;
    NO_UNROLL
    for (int n = 0; n < drifts; n++) {
        if (n == 1)
            apply_friction(verlet, bodies, shape);
        drift(verlet, bodies, shape, 2 / drifts);
    }
}

INLINE void verlet_stages(const VerletArguments *verlet, Bodies *bodies, Shape shape) {
    verlet_advance(verlet, bodies, shape);
    if (verlet->starts)
        displace(verlet, bodies, shape);
}

#endif
