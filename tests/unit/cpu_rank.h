/* Seeded random systems, and one rank's view of them, for testing the CPU back end without the engine. */
#ifndef SLABMD_TESTS_CPU_RANK_H
#define SLABMD_TESTS_CPU_RANK_H

#include <stdlib.h>

#include "base/memory.h"
#include "cpu/cpu.h"
#include "domain/atoms.h"
#include "domain/blocks.h"
#include "forces/pair/pairs.h"
#include "forces/setup/pair_tables.h"
#include "model/ewald.h"
#include "physics/random.h"

typedef struct {
    int atoms;
    float box[3];
    float filled; /* the share of each edge that holds atoms */
    float cutoff;
    LjForm form;
    int types, screening_terms;
    float size;     /* of an atom: forces reach the pair unit near this distance */
    bool exclusive; /* atoms exclude those whose ids differ by one of EXCLUDED */
} Recipe;

enum { MOST_TYPES = 64, EXCLUSIONS = 6 };
static const int EXCLUDED[EXCLUSIONS] = {-40, -2, -1, 1, 2, 40};

/* Every atom is of a kind of its own. */
typedef struct {
    Recipe recipe;
    Box box;
    Position *sites; /* by id */
    Kind *kinds;
    KindTraits *traits;
    KindPairs *kind_pairs;
    KindTerm exclusions[EXCLUSIONS];
    LjPair lj[MOST_TYPES * MOST_TYPES];
    float lj_cutoff2[MOST_TYPES * MOST_TYPES];
    PairModel model;
} Sample;

/* A reaction field, or a splitting of the ladder with the model's number of terms. */
static inline void add_coulomb(PairModel *model, double cutoff) {
    model->charge_product = 0x1p-68f;
    for (int type = 1; type < model->type_count; type += 3)
        model->types_without_lj |= (uint64_t)1 << type;
    if (model->screening_terms == CONSTANT_SCREENING) {
        model->screening[0] = (float)pow(cutoff, -3);
        model->screening_energy[0] = (float)(-1.5 / cutoff);
        model->screening_energy[1] = 0.5f * model->screening[0];
        return;
    }
    Ewald ewald = {.cutoff = 0.9 * cutoff, .scheme = EWALD_SCHEMES};
    while (ewald.scheme->terms != model->screening_terms)
        ewald.scheme++;
    model->coulomb_cutoff2 = (float)(ewald.cutoff * ewald.cutoff);
    set_up_splitting(model, &ewald);
}

static inline void make_model(Sample *sample) {
    const Recipe *recipe = &sample->recipe;
    float cutoff2 = recipe->cutoff * recipe->cutoff;
    for (int a = 0; a < recipe->types; a++) {
        for (int b = 0; b < recipe->types; b++) {
            float depth = a % 3 == 1 || b % 3 == 1 ? 0.0f : recipe->size / (1.0f + 0.01f * (float)(a + b));
            float size6 = powf(recipe->size, 6.0f);
            sample->lj[a * recipe->types + b] = (LjPair){depth * size6 * size6, 0.1f * depth * size6};
            sample->lj_cutoff2[a * recipe->types + b] =
                recipe->form == LJ_GENERAL && (a + b) % 2 ? 0.9f * cutoff2 : cutoff2;
        }
    }
    PairModel *model = &sample->model;
    *model = (PairModel){.force_unit = 1.0f,
                         .cutoff2 = cutoff2,
                         .lj_form = recipe->form,
                         .type_count = recipe->types,
                         .type_mask = MOST_TYPES - 1,
                         .only_pair = sample->lj[0],
                         .lj = sample->lj,
                         .lj_cutoff2 = sample->lj_cutoff2,
                         .screening_terms = recipe->screening_terms,
                         .has_plain_coulomb = recipe->screening_terms != NO_COULOMB,
                         .screening_rate = 1.0f,
                         .coulomb_cutoff2 = recipe->screening_terms ? cutoff2 : 0.0f};
    if (recipe->form == LJ_GENERAL) {
        model->lj_switch = SWITCH_IN_R;
        model->switch_start = 0.7f * recipe->cutoff;
        model->switch_rate = 1.0f / (0.3f * recipe->cutoff);
    }
    if (recipe->screening_terms != NO_COULOMB)
        add_coulomb(model, recipe->cutoff);
}

static inline bool is_crowded(const Sample *sample, const Metric *box, int id) {
    for (int other = 0; other < id; other++) {
        Vec d = separation(box, sample->sites[id], sample->sites[other]);
        if (vec_dot(d, d) < 0.5f * sample->recipe.size * sample->recipe.size)
            return true;
    }
    return false;
}

static inline Sample *make_sample(Recipe recipe) {
    Sample *sample = allocate(1, sizeof *sample);
    sample->recipe = recipe;
    sample->box = (Box){.edges = {recipe.box[0], recipe.box[1], recipe.box[2]}};
    const Metric box = metric_of(&sample->box);
    make_model(sample);
    sample->sites = allocate(recipe.atoms, sizeof(Position));
    sample->kinds = allocate(recipe.atoms, sizeof(Kind));
    sample->traits = allocate(recipe.atoms, sizeof(KindTraits));
    sample->kind_pairs = allocate(recipe.atoms, sizeof(KindPairs));
    KindPairs pairs = {0};
    for (int n = 0; recipe.exclusive && n < EXCLUSIONS; n++) {
        sample->exclusions[n].offset[0] = pairs.farthest_exclusion = EXCLUDED[n];
        pairs.near_exclusions |= abs(EXCLUDED[n]) < 32 ? (uint64_t)1 << (EXCLUDED[n] + 32) : 0;
    }
    for (int id = 0, draw = 0; id < recipe.atoms; id++) {
        RandomBits bits;
        do {
            bits = random_bits(7, RANDOM_GENERATOR, id, draw++);
            for (int axis = 0; axis < 3; axis++) /* around the corner, where everything wraps */
                sample->sites[id].at[axis] =
                    (uint32_t)(int64_t)((int32_t)bits.word[axis] * (double)recipe.filled);
        } while (is_crowded(sample, &box, id));
        sample->sites[id].tag = (int32_t)bits.word[3] / 2 / MOST_TYPES * MOST_TYPES + id % recipe.types;
        sample->traits[id] = (KindTraits){.species = sample->sites[id].tag, .inverse_mass = 1.0f};
        sample->kind_pairs[id] = pairs;
        sample->kinds[id].exclusions = recipe.exclusive ? EXCLUSIONS : 0;
    }
    return sample;
}

static inline void free_sample(Sample *sample) {
    free(sample->sites);
    free(sample->kinds);
    free(sample->traits);
    free(sample->kind_pairs);
    free(sample);
}

/* All that must not change a result. */
typedef struct {
    float skin;
    int cells[3];
    int blocks[3];
} Layout;

typedef struct {
    Device device;
    Atoms atoms;
    ForceView view;
    void *list;
} Rank;

/* The counting sort of domain/cell_grid.h, for the atoms inside the block or for the others. */
static inline int sort_zone(const ForceView *view, const Device *device, const Sample *sample, Zone zone) {
    int *start = view->cells.start[zone], atoms = sample->recipe.atoms;
    SortSlot *slots = allocate(atoms, sizeof *slots);
    for (int id = 0; id < atoms; id++) {
        bool in_zone = !outside_axes(&view->block, sample->sites[id]) == (zone == ZONE_HOME);
        slots[id] = in_zone ? take_cell_slot(&view->cells, zone, sample->sites[id]) : (SortSlot){-1, 0};
    }
    device->backend->scan(start, view->cells.total + 1, NULL);
    for (int id = 0; id < atoms; id++) {
        if (slots[id].bin < 0)
            continue;
        int i = home_count(&view->state) + start[slots[id].bin] + slots[id].slot;
        Position home = sample->sites[id];
        Atom atom = {.id = id, .kind = id};
        for (int axis = 0; axis < 3; axis++)
            atom.position[axis] = join_parts(home.at[axis], 0);
        store_atom(&view->atoms, i, &atom);
        home.tag = outside_axes(&view->block, home);
        if (view->atoms.home)
            view->atoms.home[i] = home;
    }
    free(slots);
    return start[view->cells.total];
}

static inline int rank_count(Layout layout) {
    return layout.blocks[0] * layout.blocks[1] * layout.blocks[2];
}

/* A rank holds the atoms of its block, and all others as its halo. */
static inline Rank *open_rank(CpuIsa isa, const Sample *sample, Layout layout, int number) {
    Rank *rank = allocate(1, sizeof *rank);
    Device *device = &rank->device;
    const int *cells = layout.cells;
    device_init(device, cpu_backend(isa), false);
    device_set_box(device, &sample->box);
    atoms_init(&rank->atoms, device, sample->traits, rank_count(layout) == 1, 0);
    atoms_fit(&rank->atoms, sample->recipe.atoms);
    BlockGrid grid;
    blocks_init(&grid, layout.blocks);
    ForceView *view = &rank->view;
    *view = (ForceView){.state = device->state,
                        .atoms = rank->atoms.arrays,
                        .cells = {.count = {cells[0], cells[1], cells[2]},
                                  .origin = {0, 0x9E3779B1U * number, 0x85EBCA6BU * number},
                                  .kept_y = {number % cells[1], cells[1]},
                                  .kept_z = {number % cells[2], cells[2]},
                                  .total = cells[0] * cells[1] * cells[2],
                                  .radius = 1.0001f * sample->recipe.cutoff + layout.skin},
                        .block = block_of(&grid, number),
                        .halo_wraps = true,
                        .field = {.pairs = sample->model,
                                  .kinds = sample->kinds,
                                  .kind_pairs = sample->kind_pairs,
                                  .kind_terms = sample->exclusions,
                                  .has_exclusions = sample->recipe.exclusive},
                        .lists.counts = device_allocate(device, 1, sizeof(ListCounts))};
    blocks_destroy(&grid);
    for (Zone zone = ZONE_HOME; zone < ZONE_COUNT; zone++)
        view->cells.start[zone] = device_allocate(device, view->cells.total + 1, sizeof(int));
    view->state.control->atoms.home = sort_zone(view, device, sample, ZONE_HOME);
    view->state.control->atoms.halo = sort_zone(view, device, sample, ZONE_HALO);
    rank->list = device->backend->pairs->create(device, &sample->model);
    return rank;
}

static inline void add_pair_forces(const Rank *rank) {
    const PairKernels *pairs = rank->device.backend->pairs;
    pairs->plan(rank->list, &rank->view, 1);
    pairs->build(rank->list, &rank->view);
    for (Zone zone = ZONE_HOME; zone < ZONE_COUNT; zone++)
        pairs->add_forces(rank->list, &rank->view, zone);
    if (pairs->add_held_forces)
        pairs->add_held_forces(rank->list, &rank->view);
}

static inline const GlobalStatus *status_of(const Rank *rank) {
    return &rank->view.state.control->status;
}

static inline void close_rank(Rank *rank) {
    rank->device.backend->pairs->destroy(rank->list);
    device_destroy(&rank->device);
    free(rank);
}

#endif
