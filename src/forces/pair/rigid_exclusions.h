/* Under PME or a reaction field, an excluded pair still has a small energy and a force along its axis. If a
 * constraint joins the pair, it bears all of that force, which then changes neither the motion nor the
 * pressure. So the step leaves such pairs out, and rigid water has no listed pairs at all. They are computed
 * only for an energy that is measured, and for forces that are written. There is a thread for each atom. */
#ifndef SLABMD_FORCES_PAIR_RIGID_EXCLUSIONS_H
#define SLABMD_FORCES_PAIR_RIGID_EXCLUSIONS_H

#include "forces/view.h"
#include "physics/listed_pair.h"

typedef struct {
    union {
        State state;
        ForceView view;
    };
    Vec *forces; /* for each home atom; null to add up the energy instead */
} RigidArguments;

INLINE void rigid_exclusions(const RigidArguments *rigid, int i) {
    const ForceView *view = &rigid->view;
    const AtomArrays *atoms = &view->atoms;
    if (i >= home_count(&view->state))
        return;
    const Kind *kind = &view->field.kinds[kind_of(atoms, i)];
    const KindTerm *exclusions = view->field.kind_terms + kind->first;
    const Position here = atoms->position[i];
    Vec force = vec(0.0f, 0.0f, 0.0f);
    float energy = 0.0f;
    for (int n = 0; n < kind->exclusions; n++) {
        if (!is_held_to(kind, exclusions[n].offset[0]))
            continue;
        const Position there = atoms->position[index_of(atoms, id_of(atoms, i) + exclusions[n].offset[0])];
        Vec d = separation(box_of(view), here, there);
        ListedResult result = listed_evaluate(&view->field.pairs, &view->field.parameters[0], here.tag,
                                              there.tag, vec_dot(d, d));
        force = vec_step(force, result.force_over_r, d);
        energy += 0.5f * result.pair.coulomb;
    }
    if (rigid->forces)
        rigid->forces[i] = force;
    else
        accumulate(&view->state, SUM_COULOMB, energy);
}

#define RIGID_KERNELS(X) X(rigid_exclusions, RigidArguments, is_idle)
RIGID_KERNELS(DECLARE_KERNEL)

#endif
