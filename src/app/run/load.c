/* A file or a generator gives a listing of atoms; tiling turns it into this rank's share, and the ranks then
 * agree on one numbering of the kinds that they have found. */
#include "app/run/load.h"

#include <stdlib.h>

#include "app/run/merge_catalogues.h"
#include "base/memory.h"
#include "base/memory_limit.h"
#include "io/system/stages_file.h"
#include "io/system/system_reader.h"
#include "model/ewald.h"
#include "model/flat.h"
#include "model/freedom.h"
#include "model/kinds.h"
#include "model/protocol_checks.h"
#include "model/site_groups.h"
#include "physics/random.h"
#include "physics/sum.h"

/* What loading alone takes, or any back end at the least. */
enum { BYTES_PER_ATOM = 100 };

/* Each rank lists `listed` atoms before it takes its share of `atoms`. */
static bool check_size(const Comm *comm, double atoms, double listed, Error *error) {
    if (atoms > MAX_ATOMS)
        error_set(error, STATUS_INPUT, "%.0f atoms are too many; the limit is %d", atoms, MAX_ATOMS);
    else
        check_memory(atoms, "atoms", BYTES_PER_ATOM * (atoms / comm->size + listed), comm->node_size, error);
    return comm_agree(comm, error);
}

static double tiled_atoms(const Model *model, const int copies[3]) {
    return (double)model->atoms * copies[0] * copies[1] * copies[2];
}

static const char *short_range_cutoff_name(const Model *model, double cutoff) {
    if (cutoff == model->potentials.eam_cutoff)
        return "/forcefield/eam@cutoff";
    return cutoff == potentials_cutoff(&model->potentials) ? "the end of /forcefield/table/range"
                                                           : "/forcefield/lj/cutoff";
}

bool load_check_box(const Model *model, Error *error) {
    const double *edges = model->box.edges;
    double shortest = box_least_width(&model->box), longest = fmax(edges[0], fmax(edges[1], edges[2]));
    double cutoff = model_cutoff(model);
    bool coulomb = model->coulomb.method != COULOMB_NONE && cutoff == model->coulomb.cutoff;
    if (cutoff > shortest / 2 * (1 + 1e-7)) /* float32 files may round either way */
        return error_set(
            error, STATUS_INPUT, "%s is %g, more than half the box's %s of %g; shorten it or use --replicate",
            coulomb ? "/forcefield/coulomb@cutoff" : short_range_cutoff_name(model, cutoff), cutoff,
            box_is_tilted(&model->box) ? "least distance between opposite faces" : "shortest edge", shortest);
    if (longest > MOST_CUTOFFS_PER_EDGE * cutoff)
        return error_set(error, STATUS_INPUT,
                         "/particles/all/box/edges: %g is over %d times the cutoff of %g, so positions would "
                         "be too coarse for right forces",
                         longest, MOST_CUTOFFS_PER_EDGE, cutoff);
    const ParameterTable *lengths = &model->parameters[STYLE_CONSTRAINT];
    for (int row = 0; row < lengths->rows; row++)
        if (lengths->values[row] >= shortest / 2)
            return error_set(error, STATUS_INPUT,
                             "/topology/constraint/parameters: a length of %g is half the box or more",
                             lengths->values[row]);
    return ewald_check_input(&model->coulomb, error);
}

/* Shares are in order of id, so taking the ranks in turn numbers the kinds by their lowest atom. */
static void merge_kinds(const Comm *comm, const Catalogue *mine, Model *model, Share *share) {
    Catalogue all = merge_catalogues(comm, mine);
    int *renumbered = allocate(mine->count, sizeof *renumbered);
    for (int kind = 0; kind < mine->count; kind++)
        renumbered[kind] =
            catalogue_find(&all, mine->bytes + mine->start[kind], mine->start[kind + 1] - mine->start[kind]);
    kinds_install(&all, model);
    for (int n = 0; n < share->count; n++) {
        share->atoms[n].kind = renumbered[share->atoms[n].kind];
        model->population[share->atoms[n].kind]++;
    }
    comm_sum(comm, model->population, model->kind_count);
    kinds_count_terms(model);
    free(renumbered);
    catalogue_destroy(&all);
}

static bool fit_protocol(const Comm *comm, Model *model, const Share *share, Error *error) {
    if (protocol_check_kinds(model, error))
        count_constraints(model, share, error);
    comm_sum(comm, model->protocol.constrained_halves, MOST_ACTED_ON + 1);
    return comm_agree(comm, error);
}

/* Takes the cell's model to that of the whole. */
static bool take_share(const Comm *comm, Listing *cell, const int copies[3], Model *model, Share *share,
                       Error *error) {
    Tiling tiling = {cell, {copies[0], copies[1], copies[2]}};
    site_groups_seat(cell, !tiling_is_trivial(copies));
    if (model->restraints.count * tiled_atoms(model, copies) > (double)INT32_MAX * (double)model->atoms)
        return error_set(error, STATUS_INPUT, "the position restraints would pass the limit of %d",
                         INT32_MAX);
    restraints_tile(&model->restraints, &model->box, cell->atoms, cell->count, copies);
    if (!protocol_tile(model, copies, error))
        return false;
    tiling_enlarge(copies, model);
    if (!load_check_box(model, error))
        return false;
    int first = (int)share_start(model->atoms, comm->rank, comm->size);
    share->count = share_size(model->atoms, comm->rank, comm->size);
    if (tiling_is_trivial(copies) && cell->count == share->count) {
        share->atoms = cell->atoms;
        cell->atoms = NULL;
    } else {
        share->atoms = allocate(share->count, sizeof *share->atoms);
        for (int n = 0; n < share->count; n++)
            share->atoms[n] = tiling_atom(&tiling, first + n);
    }
    Catalogue kinds = {0};
    kinds_find(&tiling, model, share, &kinds, error);
    bool sound = comm_agree(comm, error);
    if (sound)
        merge_kinds(comm, &kinds, model, share);
    catalogue_destroy(&kinds);
    return sound && fit_protocol(comm, model, share, error);
}

static bool finish(bool loaded, Listing *cell, Model *model, Share *share) {
    listing_destroy(cell);
    if (!loaded) {
        model_destroy(model);
        free(share->atoms);
        *share = (Share){0};
    }
    return loaded;
}

bool load_stage(const Comm *comm, const char *path, int stage, const int copies[3], Model *model,
                Share *share, StageEntry *entry, Error *error) {
    *entry = (StageEntry){0};
    *model = (Model){0};
    *share = (Share){0};
    Listing cell = {0};
    Error cause = {0};
    bool whole = !tiling_is_trivial(copies);
    SystemReader *reader = system_reader_open(comm, path, stage, model, error);
    bool loaded = reader && flat_check_triple(&model->box, "--replicate", copies, error) &&
                  check_size(comm, tiled_atoms(model, copies), whole ? (double)model->atoms : 0, &cause);
    if (loaded) {
        const int64_t copy_count = (int64_t)copies[0] * copies[1] * copies[2];
        int first = whole ? 0 : (int)share_start(model->atoms, comm->rank, comm->size);
        listing_init(&cell, first,
                     whole ? (int)model->atoms : share_size(model->atoms, comm->rank, comm->size));
        loaded = system_reader_list(reader, model, &cell, error) &&
                 (stage != STAGE_IN_HAND || system_reader_names(reader, model, copy_count, error)) &&
                 take_share(comm, &cell, copies, model, share, &cause) &&
                 system_reader_entry(reader, model, copy_count, entry, error);
    }
    system_reader_close(reader);
    if (cause.status != STATUS_OK)
        error_set(error, cause.status, "%s%s: %s", path, whole ? ", replicated" : "", cause.message);
    if (!loaded)
        stage_entry_destroy(entry);
    return finish(loaded, &cell, model, share);
}

bool load_file(const Comm *comm, const char *path, const int copies[3], Model *model, Share *share,
               Error *error) {
    StageEntry entry;
    bool loaded = load_stage(comm, path, STAGE_IN_HAND, copies, model, share, &entry, error);
    stage_entry_destroy(&entry);
    return loaded;
}

static double total(const Comm *comm, Sum sum) {
    sum = sum_carry(sum);
    int64_t parts[2] = {sum.whole, sum.fraction};
    comm_sum(comm, parts, 2);
    return sum_value((Sum){parts[0], parts[1]});
}

/* Maxwell's distribution for atoms of unit mass in reduced units, with no momentum and exactly the
 * temperature. */
static void draw_velocities(const Comm *comm, const Model *model, double drift, Share *share) {
    for (int n = 0; n < share->count; n++)
        random_normals(random_bits(model->settings.seed, RANDOM_GENERATOR, share->atoms[n].id, 0),
                       share->atoms[n].velocity);
    int dimensions = box_dimensions(&model->box);
    double atoms = (double)model->atoms, mean[3] = {0}, squares = 0;
    for (int axis = 0; axis < dimensions; axis++) {
        Sum first = {0}, second = {0};
        for (int n = 0; n < share->count; n++) {
            double velocity = share->atoms[n].velocity[axis];
            sum_add(&first, velocity);
            sum_add(&second, velocity * velocity);
        }
        mean[axis] = total(comm, first) / atoms;
        squares += total(comm, second) - atoms * mean[axis] * mean[axis];
    }
    double scale = sqrt(dimensions * (atoms - 1) * model->settings.temperature / squares);
    for (int n = 0; n < share->count; n++) {
        float *velocity = share->atoms[n].velocity;
        for (int axis = 0; axis < 3; axis++)
            velocity[axis] = (float)(((double)velocity[axis] - mean[axis]) * scale + (axis == 2 ? drift : 0));
        if (model->box.is_flat)
            velocity[2] = 0;
    }
}

bool load_generated(const Comm *comm, Order order, const int stretch[3], uint64_t seed, Model *model,
                    Share *share, Error *error) {
    *model = (Model){0};
    *share = (Share){0};
    Design design = {0};
    order.rank = comm->rank;
    order.ranks = comm->size;
    bool loaded = check_size(comm, (double)order.atoms, 0, error) && generate(&order, model, &design, error);
    for (int axis = 0; axis < 3; axis++)
        design.copies[axis] = (int)fmin((double)design.copies[axis] * stretch[axis], INT32_MAX);
    loaded = loaded && check_size(comm, tiled_atoms(model, design.copies), 0, error) &&
             take_share(comm, &design.cell, design.copies, model, share, error);
    model->settings.seed = seed;
    if (loaded && model->has_velocities)
        draw_velocities(comm, model, design.drift, share);
    return finish(loaded, &design.cell, model, share);
}

Fingerprints fingerprints_of_system(const Comm *comm, const Model *model, const Share *share) {
    Fingerprints sums = {0}, mine = fingerprints_of_share(model, share);
    Fingerprints *all = allocate(comm->size, sizeof *all);
    comm_allgather(comm, &mine, sizeof mine, all);
    for (int rank = 0; rank < comm->size; rank++) {
        sums.system += all[rank].system;
        sums.properties += all[rank].properties;
        sums.positions += all[rank].positions;
    }
    free(all);
    return sums;
}
