/* Rigid solvent, which is most of a wet system. Its molecules are listed whole: one partner stands for nine
 * pairs of atoms, whose charges and types are known beforehand, and of which none is excluded.
 *
 * A molecule here is the three sites of a water that hold its charges: the oxygen, or in a four-site water
 * the virtual site, and the two hydrogens. A four-site water's oxygen is listed as any other atom is.
 *
 * Each pair's force is computed just as between any two atoms. So what counts as solvent changes no bit. */
#ifndef SLABMD_CPU_SIMD_SOLVENT_H
#define SLABMD_CPU_SIMD_SOLVENT_H

#include "cpu/isa.h"
#include "cpu/simd/quads.h"
#include "forces/view.h"

enum { SITES = 3 };

typedef struct {
    Quad site[SITES];
} Sites;

typedef struct {
    int end[ZONE_COUNT];     /* home molecules come first, and then those of the halo */
    int32_t (*atoms)[SITES]; /* of each molecule, in the order of their first sites */
    bool *holds;             /* for each atom, whether it is a site */
    int32_t tags[2];         /* of the first site, and of the hydrogens */
    int most_pairs;          /* no site is in more */
    size_t capacity;         /* in atoms */

    /* Renewed in each step. No site is farther from its molecule's centre than its reach. */
    Sites *positions;
    Quad *centres;
    float reach[2];

    Sites *partial; /* as PairList's */
} Solvent;

/* The distance beyond which two atoms have no force on each other; 0 if they never have one. */
INLINE float cutoff_between(const PairModel *model, int32_t tag_a, int32_t tag_b) {
    int types = type_pair(model, tag_a, tag_b);
    bool has_lj = model->lj[types].repulsion != 0 || model->lj[types].attraction != 0;
    float lj = has_lj ? model->lj_cutoff2[types] : 0.0f,
          coulomb = charge_in(model, tag_a) && charge_in(model, tag_b) ? model->coulomb_cutoff2 : 0.0f;
    return sqrtf(lj > coulomb ? lj : coulomb);
}

/* The farthest from a molecule's centre that an atom can be, and feel any of its sites. */
INLINE float range_of_atom(const Solvent *solvent, const PairModel *model, int32_t tag,
                           const float reach[2]) {
    return fmaxf(cutoff_between(model, tag, solvent->tags[0]) + reach[0],
                 cutoff_between(model, tag, solvent->tags[1]) + reach[1]);
}

/* The same between the centres of two molecules. */
INLINE float range_of_molecule(const Solvent *solvent, const PairModel *model, const float reach[2]) {
    return fmaxf(range_of_atom(solvent, model, solvent->tags[0], reach) + reach[0],
                 range_of_atom(solvent, model, solvent->tags[1], reach) + reach[1]);
}

/* At a rebuild. Returns the longest distance from a first site to a hydrogen of its molecule. */
float PER_ISA(find_solvent)(Solvent *solvent, const ForceView *view);
void PER_ISA(release_solvent)(Solvent *solvent);

/* In each step, before and after a zone's forces; the home zone first. */
void PER_ISA(pack_solvent)(Solvent *solvent, const ForceView *view, Zone zone);
void PER_ISA(empty_solvent_forces)(const Solvent *solvent, const ForceView *view, Zone zone);

#endif
