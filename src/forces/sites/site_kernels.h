/* Virtual sites (physics/site.h), with a thread for each home atom. A site and its parents have one anchor
 * (physics/atom.h), so they are always on one rank. Sites that are built on sites take a launch for each
 * level. */
#ifndef SLABMD_FORCES_SITES_SITE_KERNELS_H
#define SLABMD_FORCES_SITES_SITE_KERNELS_H

#include "domain/moves.h"
#include "forces/virial.h"
#include "physics/site.h"

typedef struct {
    State state;
    AtomArrays atoms;
    const KindTerm *terms; /* Kind.site of each kind, with rows that count through `rules` */
    const SiteRule *rules;
    const Kind *kinds;
    int level, levels; /* this launch is for one Kind.site_level */
    float fixed_per_force;
} SiteArguments;

typedef struct {
    const SiteRule *rule;
    int parent[1 + SITE_ARMS];
    Vec3d arm[SITE_ARMS];
    SiteFrame frame;
} Site;

INLINE bool is_home_site(const SiteArguments *sites, int i) {
    return i < home_count(&sites->state) && is_site(sites->atoms.motion[i]) &&
           (sites->levels == 1 || sites->kinds[kind_of(&sites->atoms, i)].site_level == sites->level);
}

/* A style with fewer parents has offsets of 0 for the others; the first parent stands in for them. */
INLINE Site load_site(const SiteArguments *sites, int i) {
    const AtomArrays *atoms = &sites->atoms;
    KindTerm term = sites->terms[kind_of(atoms, i)];
    Site site;
    site.rule = &sites->rules[term.row];
    UNROLL
    for (int k = 0; k <= SITE_ARMS; k++)
        site.parent[k] =
            index_of(atoms, id_of(atoms, i) + (term.offset[k] ? term.offset[k] : term.offset[0]));
    Position first = atoms->position[site.parent[0]], first_low = atoms->position_low[site.parent[0]];
    UNROLL
    for (int k = 0; k < SITE_ARMS; k++)
        site.arm[k] = fine_separation(metric_in(&sites->state), atoms->position[site.parent[k + 1]],
                                      atoms->position_low[site.parent[k + 1]], first, first_low);
    site.frame = site_frame(site.rule, site.arm);
    return site;
}

/* The site takes its first parent's periodic image. One that has no place stays on that parent, and
 * spread_site() reports it. */
INLINE void place_site(const SiteArguments *sites, int i) {
    if (!is_home_site(sites, i))
        return;
    const AtomArrays *atoms = &sites->atoms;
    Site site = load_site(sites, i);
    Position high = atoms->position[site.parent[0]], low = atoms->position_low[site.parent[0]];
    Vec3d fine = to_fine_units(metric_in(&sites->state), site.frame.site);
    if (is_short_move(fine))
        move_position(&high, &low, fine);
    high.tag = species_of(atoms, i);
    low.tag = kind_of(atoms, i);
    atoms->position[i] = high;
    atoms->position_low[i] = low;
    note_distance2(&sites->state, distance2_moved(metric_in(&sites->state), high, atoms->reference[i]));
}

/* The other forces' virials have a site's force acting at the site. This moves it to the parents, which
 * changes nothing if the site is an average. The forces are in quanta. */
INLINE void measure_site(const SiteArguments *sites, const Site *site, Vec3d force,
                         const Vec3d share[SITE_ARMS]) {
    const double quantum = 1.0 / sites->fixed_per_force;
    Virial virial = no_virial();
    virial_add_double(&virial, site->frame.site, vec3d_scale(-quantum, force));
    UNROLL
    for (int k = 0; k < SITE_ARMS; k++)
        virial_add_double(&virial, site->arm[k], vec3d_scale(quantum, share[k]));
    accumulate_virial(&sites->state, &virial);
}

/* The parents' shares add up to the site's force exactly, and it is left with none. */
INLINE void spread_site(const SiteArguments *sites, int i) {
    if (!is_home_site(sites, i))
        return;
    const AtomArrays *atoms = &sites->atoms;
    Site site = load_site(sites, i);
    FixedForce left = force_on(atoms, i);
    clear_force(atoms, i);
    Vec3d force = vec3d((double)left.x, (double)left.y, (double)left.z), share[SITE_ARMS];
    site_shares(site.rule, &site.frame, force, share);
    bool sound = is_short_move(to_fine_units(metric_in(&sites->state), site.frame.site));
    UNROLL
    for (int k = 0; k < SITE_ARMS; k++) {
        Vec quanta = vec((float)share[k].x, (float)share[k].y, (float)share[k].z);
        sound = sound && fits_fixed(quanta);
        if (sound && site.parent[k + 1] != site.parent[0]) {
            add_force(atoms, site.parent[k + 1], round_fixed(quanta));
            fixed_add(&left, fixed_negated(round_fixed(quanta)));
        }
    }
    add_force(atoms, site.parent[0], left);
    if (sites->state.measures && site.rule->style != STYLE_SITE_AVERAGE)
        measure_site(sites, &site, force, share);
    if (!sound)
        report_fault(&sites->state, FAULT_SITE, id_of(atoms, i), id_of(atoms, i));
}

#define SITE_KERNELS(X)                   \
    X(place_site, SiteArguments, is_idle) \
    X(spread_site, SiteArguments, is_idle)
SITE_KERNELS(DECLARE_KERNEL)

#endif
