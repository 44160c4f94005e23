/* Finds the molecules of solvent.h among a rank's atoms, and keeps their positions side by side. */
#include "cpu/simd/solvent.h"

#include <stdlib.h>

#include "base/memory.h"
#include "cpu/simd/bundle.h"

enum { MOST_MEMBERS = 4 };

/* Sets the sites of the water whose first site is atom i, if there is one. A water is known by its shape: a
 * rigid triangle with two equal sides and like atoms at their ends, and perhaps one virtual site. Its atoms
 * must exclude each other and no one else. They migrate together, so a rank has all of them or none. */
static bool is_water(const ForceView *view, int i, int32_t sites[SITES]) {
    const AtomArrays *atoms = &view->atoms;
    const Kind *kinds = view->field.kinds, *kind = &kinds[kind_of(atoms, i)];
    int members = kind->mass > 0 ? SITES : MOST_MEMBERS;
    if (kind->exclusions != members - 1 || kind->leader)
        return false;
    int oxygen = leader_of(atoms, i);
    const GroupShape *shape = &kinds[kind_of(atoms, oxygen)].group;
    if (!is_isosceles(shape) || (kind->mass > 0 && oxygen != i))
        return false;
    int32_t id = id_of(atoms, oxygen);
    const int member[MOST_MEMBERS] = {i, index_of(atoms, id + shape->offset[0]),
                                      index_of(atoms, id + shape->offset[1]), oxygen};
    for (int a = 0; a < members; a++) {
        if (member[a] < 0)
            return false;
        int own = kind_of(atoms, member[a]), excluded = 0;
        for (int b = 0; b < members; b++)
            excluded += b != a && member[b] >= 0 &&
                        is_excluded(&view->field, own, &view->field.kind_pairs[own],
                                    id_of(atoms, member[b]) - id_of(atoms, member[a]));
        if (excluded != members - 1 || kinds[own].exclusions != excluded)
            return false;
    }
    memcpy(sites, member, SITES * sizeof *sites);
    return species_of(atoms, sites[1]) == species_of(atoms, sites[2]);
}

void PER_ISA(release_solvent)(Solvent *solvent) {
    free(solvent->atoms);
    free(solvent->holds);
    free(solvent->positions);
    free(solvent->centres);
    free(solvent->partial);
}

static void make_room(Solvent *solvent, size_t atoms) {
    if (atoms <= solvent->capacity)
        return;
    PER_ISA(release_solvent)(solvent);
    size_t molecules = atoms / SITES + 1;
    solvent->atoms = allocate(molecules, sizeof *solvent->atoms);
    solvent->holds = allocate(atoms, sizeof *solvent->holds);
    solvent->positions = allocate(molecules, sizeof *solvent->positions);
    solvent->centres = allocate(molecules, sizeof *solvent->centres);
    solvent->partial = allocate(molecules, sizeof *solvent->partial);
    solvent->capacity = atoms;
}

INLINE float distance2_between(const Metric *box, Position a, Position b) {
    Vec d = separation_in(box, box->is_tilted, a, b);
    return vec_dot(d, d);
}

/* Only one model of water can be the solvent, and it is the first that is found. */
float PER_ISA(find_solvent)(Solvent *solvent, const ForceView *view) {
    const AtomArrays *atoms = &view->atoms;
    const int ends[ZONE_COUNT] = {home_count(&view->state), atom_count(&view->state)};
    int count = 0;
    float longest2 = 0.0f;
    solvent->end[ZONE_HOME] = solvent->end[ZONE_HALO] = 0;
    if (!view->field.pairs.has_plain_coulomb || !view->lists.group_capacity)
        return 0.0f;
    make_room(solvent, atoms->capacity);
    memset(solvent->holds, 0, ends[ZONE_HALO] * sizeof *solvent->holds);
    for (int zone = ZONE_HOME, i = 0; zone < ZONE_COUNT; solvent->end[zone++] = count) {
        for (; i < ends[zone]; i++) {
            int32_t *sites = solvent->atoms[count];
            if (!is_water(view, i, sites))
                continue;
            const int32_t tags[2] = {species_of(atoms, sites[0]), species_of(atoms, sites[1])};
            if (count && memcmp(tags, solvent->tags, sizeof tags) != 0)
                continue;
            memcpy(solvent->tags, tags, sizeof tags);
            for (int k = 0; k < SITES; k++) {
                solvent->holds[sites[k]] = true;
                longest2 = fmaxf(longest2, distance2_between(box_of(view), atoms->reference[i],
                                                             atoms->reference[sites[k]]));
            }
            count++;
        }
    }
    return sqrtf(longest2);
}

/* The hydrogens' midpoint is the nearest to all three sites. But if the first site's forces reach farther
 * than theirs, it is the better centre itself. */
void PER_ISA(pack_solvent)(Solvent *solvent, const ForceView *view, Zone zone) {
    int first = zone == ZONE_HOME ? 0 : solvent->end[ZONE_HOME], end = solvent->end[zone];
    if (zone == ZONE_HOME)
        solvent->reach[0] = solvent->reach[1] = 0.0f;
    if (first == end)
        return;
    const PairModel *model = &view->field.pairs;
    const Metric box = *box_of(view);
    const int32_t *tags = solvent->tags;
    bool is_off_centre = cutoff_between(model, tags[0], tags[0]) > cutoff_between(model, tags[1], tags[1]);
    float reach2[2] = {0.0f, 0.0f};
    for (int n = first; n < end; n++) {
        Position site[SITES];
        UNROLL
        for (int k = 0; k < SITES; k++)
            site[k] = view->atoms.position[solvent->atoms[n][k]];
        Position centre = site[0];
        for (int axis = 0; axis < 3 && !is_off_centre; axis++)
            centre.at[axis] =
                site[1].at[axis] + (uint32_t)((int32_t)(site[2].at[axis] - site[1].at[axis]) / 2);
        memcpy(&solvent->positions[n], site, sizeof site);
        memcpy(&solvent->centres[n], &centre, sizeof centre);
        UNROLL
        for (int k = 0; k < SITES; k++) {
            float r2 = distance2_between(&box, site[k], centre);
            reach2[k > 0] = r2 > reach2[k > 0] ? r2 : reach2[k > 0];
        }
    }
    for (int k = 0; k < 2; k++)
        solvent->reach[k] = fmaxf(solvent->reach[k], sqrtf(reach2[k]));
}

void PER_ISA(empty_solvent_forces)(const Solvent *solvent, const ForceView *view, Zone zone) {
    const AtomArrays atoms = view->atoms;
    for (int n = zone == ZONE_HOME ? 0 : solvent->end[ZONE_HOME]; n < solvent->end[zone]; n++) {
        UNROLL
        for (int k = 0; k < SITES; k++)
            add_force(&atoms, solvent->atoms[n][k], force_from_sum(solvent->partial[n].site[k]));
        solvent->partial[n] = (Sites){0};
    }
}
