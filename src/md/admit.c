#include "md/admit.h"

#include <stdlib.h>

#include "base/memory.h"
#include "forces/setup/force_unit.h"
#include "physics/sum.h"

enum { MOST_IN_ONE_PLACE = 32, MOST_IN_CUTOFF_CUBE = 16384 };

static double mean_kinetic_energy(const Comm *comm, const Model *model, const Share *share) {
    Sum kinetic = {0};
    for (const Atom *atom = share->atoms; model->has_velocities && atom < share->atoms + share->count;
         atom++) {
        Vec3d v = vec3d(atom->velocity[0], atom->velocity[1], atom->velocity[2]);
        sum_add(&kinetic, 0.5 * model->kinds[atom->kind].mass * vec3d_dot(v, v));
    }
    kinetic = sum_carry(kinetic);
    comm_sum(comm, (int64_t *)&kinetic, 2);
    return sum_value(kinetic) / (double)model->atoms;
}

static bool check_bond_lengths(const Model *model, Error *error) {
    double half_box = 0.5 * box_least_width(&model->box);
    for (const KindTerm *term = model->kind_terms; term < model->kind_terms + model->kind_term_count;
         term++) {
        if (term->style != STYLE_BOND_HARMONIC && term->style != STYLE_BOND_GROMOS &&
            term->style != STYLE_UREY_BRADLEY)
            continue;
        const ParameterTable *table = &model->parameters[term->style];
        const double *row = table->values + (size_t)term->row * table->width;
        if (row[0] != 0 && row[1] >= half_box)
            return error_set(
                error, STATUS_INPUT,
                "/topology/%s/parameters: a length of %g is half the box or more; use a larger box",
                style_info[term->style].name, row[1]);
    }
    return true;
}

/* A hash of the cube that holds the atom, in a grid of `cubes` to each edge. */
static uint64_t cube_of(const Atom *atom, const double cubes[3]) {
    uint64_t hash = 0;
    for (int axis = 0; axis < 3; axis++) {
        hash += (uint64_t)(high_part(atom->position[axis]) * 0x1p-32 * cubes[axis]);
        hash = (hash ^ hash >> 32) * 0x9E3779B97F4A7C15U;
    }
    return hash;
}

typedef struct {
    int64_t atoms;
    int first, last; /* the lowest and highest id among them */
} Crowd;

/* The atoms in the cube of this edge that holds most of any one rank's share. Sites are not placed yet, and
 * do not count. */
static Crowd largest_crowd(const Comm *comm, const Model *model, const Share *share, double edge) {
    const double *edges = model->box.edges, cubes[3] = {edges[0] / edge, edges[1] / edge, edges[2] / edge};
    uint64_t fullest = 0, entries = (uint64_t)share->count + 1;
    int32_t *counts = allocate(entries, sizeof *counts), most = 0;
    for (const Atom *atom = share->atoms; atom < share->atoms + share->count; atom++) {
        uint64_t cube = cube_of(atom, cubes);
        if (model->kinds[atom->kind].mass && ++counts[(cube >> 32) * entries >> 32] > most) {
            most++;
            fullest = cube;
        }
    }
    free(counts);
    int64_t leader = (int64_t)most << 32 | comm->rank, atoms = 0, ends[2] = {-INT32_MAX, 0};
    comm_max(comm, &leader, 1);
    comm_broadcast(comm, &fullest, sizeof fullest, (int)(leader & INT32_MAX));
    for (const Atom *atom = share->atoms; atom < share->atoms + share->count; atom++) {
        if (!model->kinds[atom->kind].mass || cube_of(atom, cubes) != fullest)
            continue;
        if (atoms++ == 0)
            ends[0] = -atom->id;
        ends[1] = atom->id;
    }
    comm_sum(comm, &atoms, 1);
    comm_max(comm, ends, 2);
    return (Crowd){atoms, (int)-ends[0], (int)ends[1]};
}

/* A crowd's pairs could fill the memory before the first force finds the fault. */
static bool check_crowds(const Comm *comm, const Model *model, const Share *share, Error *error) {
    double cutoff = model_cutoff(model);
    Crowd crowd = largest_crowd(comm, model, share, 1e-6 * cutoff);
    if (crowd.atoms > MOST_IN_ONE_PLACE)
        return error_set(error, STATUS_INPUT,
                         "atoms %d and %d and %lld others are coincident: they have the same position",
                         crowd.first, crowd.last, (long long)crowd.atoms - 2);
    crowd = largest_crowd(comm, model, share, cutoff);
    if (crowd.atoms > MOST_IN_CUTOFF_CUBE)
        return error_set(
            error, STATUS_INPUT,
            "%lld atoms, from %d to %d, lie in one cube with the cutoff of %g as its edge, and the "
            "limit is %d; check the positions and their units, or shorten the cutoff",
            (long long)crowd.atoms, crowd.first, crowd.last, cutoff, MOST_IN_CUTOFF_CUBE);
    return true;
}

bool admit_system(const Comm *comm, const Model *model, const Share *share, Error *error) {
    return check_force_unit(model, mean_kinetic_energy(comm, model, share), error) &&
           check_bond_lengths(model, error) && check_crowds(comm, model, share, error);
}
