/* The CPU back end, in every instruction set that this machine has, against the slow and obvious way. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "cpu_rank.h"
#include "forces/pair/pair_kernels.h"
#include "forces/pme/pme_kernels.h"
#include "md/integrate/verlet_kernels.h"

enum { ENERGIES = SUM_VIRIAL - SUM_LJ + 1 }; /* the last is the trace of the virial */

/* A reference value, and the sum of its terms' sizes, which sets how far rounding can move it. */
typedef struct {
    double value, size;
} Total;

static void add_term(Total *total, double term, double least_size) {
    total->value += term;
    total->size += fabs(term) + least_size;
}

static void check_total(double value, Total total, double tolerance, CpuIsa isa) {
    if (!(fabs(value - total.value) <= tolerance * total.size))
        fail_msg("instruction set %d: %.12g, not %.12g +- %.2g", isa, value, total.value,
                 tolerance * total.size);
}

#define TOLERANCE 2e-6
#define QUANTUM_SIZE (0.5 / TOLERANCE) /* lets each term be off by half a quantum more */

/* Returns the forces in quanta, [id][axis], and after them the energies. */
static Total *all_pairs(const Sample *sample) {
    const PairModel *model = &sample->model;
    const Metric box = metric_of(&sample->box);
    int atoms = sample->recipe.atoms;
    Total *totals = allocate(3 * atoms + ENERGIES, sizeof *totals);
    for (int a = 0; a < atoms; a++) {
        for (int b = 0; b < a; b++) {
            Vec d = separation(&box, sample->sites[a], sample->sites[b]);
            float r2 = vec_dot(d, d);
            bool wanted = r2 < model->cutoff2;
            for (int n = 0; sample->recipe.exclusive && n < EXCLUSIONS; n++)
                wanted = wanted && a - b != EXCLUDED[n];
            if (!wanted)
                continue;
            PairTerms terms = pair_terms(model, LJ_GENERAL, sample->sites[a].tag, sample->sites[b].tag);
            double force_over_r =
                pair_force_over_r(model, LJ_GENERAL, LONG_SCREENING, terms, r2) * FIXED_PER_UNIT;
            double force[3] = {force_over_r * d.x, force_over_r * d.y, force_over_r * d.z};
            for (int axis = 0; axis < 3; axis++) {
                add_term(&totals[3 * a + axis], force[axis], QUANTUM_SIZE);
                add_term(&totals[3 * b + axis], -force[axis], QUANTUM_SIZE);
            }
            PairEnergy energy = pair_energy(model, terms, r2);
            float parts[ENERGIES] = {energy.lj, energy.coulomb, energy.edge,
                                     general_force_over_r(model, terms, r2) * r2};
            for (int n = 0; n < ENERGIES; n++)
                add_term(&totals[3 * atoms + n], parts[n], 0x1p-32 * QUANTUM_SIZE);
        }
    }
    return totals;
}

/* The same from the back end, summed over the ranks; energies are in units of 2^-32. */
static int64_t *listed_pairs(CpuIsa isa, const Sample *sample, Layout layout) {
    int atoms = sample->recipe.atoms;
    int64_t *totals = allocate(3 * atoms + ENERGIES, sizeof *totals);
    for (int number = 0; number < rank_count(layout); number++) {
        Rank *rank = open_rank(isa, sample, layout, number);
        const ForceView *view = &rank->view;
        rank->view.state.measures = MEASURE_ALL;
        add_pair_forces(rank);
        assert_int_equal(status_of(rank)->fault[FAULT_PAIR], 0);
        for (int i = 0; i < atoms; i++)
            for (int axis = 0; axis < 3; axis++)
                totals[3 * id_of(&view->atoms, i) + axis] += force_along(&view->atoms, axis, i);
        for (int n = 0; n < (ENERGIES + 2) * SUM_STRIPES; n++) {
            Sum sum = view->state.sums[SUM_LJ * SUM_STRIPES + n];
            totals[3 * atoms + lesser(n / SUM_STRIPES, ENERGIES - 1)] +=
                sum.whole * ((int64_t)1 << 32) + sum.fraction;
        }
        close_rank(rank);
    }
    return totals;
}

static const Layout LAYOUTS[] = {{0.0f, {1, 1, 1}, {1, 1, 1}},   {0.3f, {23, 7, 6}, {1, 1, 1}},
                                 {0.0f, {9, 12, 15}, {1, 1, 2}}, {4.0f, {2, 2, 2}, {1, 1, 1}},
                                 {1.0f, {40, 3, 4}, {1, 1, 5}},  {0.3f, {11, 4, 5}, {2, 2, 2}}};

/* The first layout must match the reference, and all others the first, bit for bit. Frees the sample. */
static void check_pairs(Sample *sample) {
    int forces = 3 * sample->recipe.atoms;
    Total *expected = all_pairs(sample);
    for (CpuIsa isa = CPU_PLAIN; isa <= cpu_best_isa(); isa++) {
        int64_t *first = listed_pairs(isa, sample, LAYOUTS[0]);
        for (int n = 0; n < forces + ENERGIES; n++)
            check_total((double)first[n] * (n < forces ? 1 : 0x1p-32), expected[n], TOLERANCE, isa);
        for (size_t n = 1; n < sizeof LAYOUTS / sizeof *LAYOUTS; n++) {
            int64_t *other = listed_pairs(isa, sample, LAYOUTS[n]);
            assert_memory_equal(other, first, (forces + ENERGIES) * sizeof *first);
            free(other);
        }
        free(first);
    }
    free(expected);
    free_sample(sample);
}

static void every_form_of_force_matches_all_pairs(void **state) {
    (void)state;
    const int screenings[] = {NO_COULOMB, CONSTANT_SCREENING, SHORT_SCREENING, LONG_SCREENING};
    const int types[] = {3, 13, 27, 50};
    for (LjForm form = LJ_ONE_TYPE; form <= LJ_GENERAL; form++)
        for (int n = 0; n < 4; n++)
            check_pairs(make_sample((Recipe){400,
                                             {9.0f, 7.0f, 8.0f},
                                             1.0f,
                                             2.5f,
                                             form,
                                             form == LJ_ONE_TYPE ? 1 : types[n],
                                             screenings[n],
                                             0.9f,
                                             n % 2}));
}

/* Rows take several turns of staging, with exclusions in each. */
static void crowded_charges_match_all_pairs(void **state) {
    (void)state;
    check_pairs(make_sample(
        (Recipe){1500, {5.5f, 6.0f, 6.5f}, 1.0f, 2.5f, LJ_TABLE, 3, SHORT_SCREENING, 0.4f, true}));
}

static void sparse_systems_and_empty_ranks_match_all_pairs(void **state) {
    (void)state;
    check_pairs(
        make_sample((Recipe){1, {5.0f, 5.0f, 5.0f}, 1.0f, 2.5f, LJ_ONE_TYPE, 1, NO_COULOMB, 1.0f, false}));
    check_pairs(
        make_sample((Recipe){60, {5.0f, 5.0f, 5.0f}, 1.0f, 2.5f, LJ_ONE_TYPE, 1, NO_COULOMB, 1.0f, true}));
    check_pairs(make_sample(
        (Recipe){200, {900.0f, 700.0f, 800.0f}, 0.01f, 2.5f, LJ_TABLE, 3, NO_COULOMB, 1.0f, true}));
}

/* Each pair pulls with less than the pair unit, but an atom at the rim of the cloud feels more than 512 of
 * them. */
static void many_weak_forces_do_not_wrap(void **state) {
    (void)state;
    Sample *sample = make_sample(
        (Recipe){1200, {40.0f, 40.0f, 40.0f}, 0.1f, 19.0f, LJ_ONE_TYPE, 1, CONSTANT_SCREENING, 0.01f, false});
    sample->model.screening[0] = 14.0f;
    sample->model.screening_energy[1] = 7.0f;
    sample->model.coulomb_edge = 1 / 19.0f + 7.0f * 19 * 19 + sample->model.screening_energy[0];
    for (int id = 0; id < sample->recipe.atoms; id++) {
        sample->sites[id].tag = sample->traits[id].species = 1 << 30;
        sample->sites[id].at[2] += id < 1000 ? 0x60000000U : 0xC0000000U;
    }
    check_pairs(sample);
}

static void atoms_in_one_place_are_a_fault(void **state) {
    (void)state;
    Sample *sample =
        make_sample((Recipe){50, {6.0f, 6.0f, 6.0f}, 1.0f, 2.5f, LJ_ONE_TYPE, 1, NO_COULOMB, 1.0f, false});
    sample->sites[31] = sample->sites[8];
    for (CpuIsa isa = CPU_PLAIN; isa <= cpu_best_isa(); isa++) {
        Rank *rank = open_rank(isa, sample, LAYOUTS[1], 0);
        add_pair_forces(rank);
        assert_int_equal(status_of(rank)->fault[FAULT_PAIR], fault_key(8, 31));
        close_rank(rank);
    }
    free_sample(sample);
}

/* Adds one atom to `density`, and the slopes of the potential there to `slope`, point by point. */
static void every_point(const PmeView *mesh, Position site, Total *density, Total slope[3]) {
    const int *points = mesh->points, order = mesh->order;
    Spline x = spline_at(&mesh->window, site.at[0], points[0], order),
           y = spline_at(&mesh->window, site.at[1], points[1], order),
           z = spline_at(&mesh->window, site.at[2], points[2], order);
    for (int n = 0; n < order * order * order; n++) {
        int a = n % order, b = n / order % order, c = n / order / order,
            plane = brick_plane(mesh, z.first, c);
        if (plane < 0)
            continue;
        int point = plane + (y.first + b) % points[1] * points[0] + (x.first + a) % points[0];
        add_term(&density[point],
                 (double)site.tag * mesh->spread_scale * x.weight[a] * y.weight[b] * z.weight[c],
                 QUANTUM_SIZE);
        add_term(&slope[0], mesh->potential[point] * x.slope[a] * y.weight[b] * z.weight[c], 0);
        add_term(&slope[1], mesh->potential[point] * x.weight[a] * y.slope[b] * z.weight[c], 0);
        add_term(&slope[2], mesh->potential[point] * x.weight[a] * y.weight[b] * z.slope[c], 0);
    }
}

static void check_mesh(const Sample *sample, PmeView mesh, CpuIsa isa) {
    const PmeKernels *kernels = cpu_backend(isa)->pme;
    int points = mesh.planes * mesh.plane_stride;
    mesh.density = allocate(points, sizeof *mesh.density);
    mesh.potential = allocate(points, sizeof *mesh.potential);
    for (int n = 0; n < points; n++)
        mesh.potential[n] = random_uniform(random_bits(3, RANDOM_GENERATOR, n, 0).word[0]);
    Total *density = allocate(points, sizeof *density);
    Rank *rank = open_rank(isa, sample, LAYOUTS[1], 0);
    mesh.state = rank->view.state;
    mesh.atoms = rank->view.atoms;
    mesh.rows = (Range){0, mesh.points[1]};
    mesh.type = SPREAD_CHARGES;
    for (int n = 0; n < EWALD_SCHEME_COUNT; n++)
        if (EWALD_SCHEMES[n].order == mesh.order)
            mesh.window = EWALD_SCHEMES[n].window;
    mesh.spread_scale = 0x1p-6f;
    for (int axis = 0; axis < 3; axis++)
        mesh.gather_scale[axis] = ldexpf(1, 20 + axis);
    mesh.scratch = device_allocate(&rank->device, kernels->scratch_bytes(&mesh), 1);
    kernels->spread(&mesh);
    kernels->gather(&mesh);
    for (int i = 0; i < sample->recipe.atoms; i++) {
        Total slope[3] = {{0, 0}, {0, 0}, {0, 0}};
        every_point(&mesh, mesh.atoms.position[i], density, slope);
        for (int axis = 0; axis < 3; axis++)
            check_total((double)force_along(&mesh.atoms, axis, i) / -species_of(&mesh.atoms, i) /
                            mesh.gather_scale[axis] * sample->box.edges[axis],
                        slope[axis], TOLERANCE, isa);
    }
    for (int n = 0; n < points; n++)
        check_total(mesh.density[n], density[n], TOLERANCE, isa);
    close_rank(rank);
    free(density);
    free(mesh.density);
    free(mesh.potential);
}

static void spread_and_gather_match_point_by_point(void **state) {
    (void)state;
    Sample *sample = make_sample(
        (Recipe){150, {6.0f, 6.0f, 6.0f}, 1.0f, 2.5f, LJ_ONE_TYPE, 1, SHORT_SCREENING, 0.5f, false});
    for (CpuIsa isa = CPU_PORTABLE; isa <= cpu_best_isa(); isa++) {
        for (int order = 4; order <= MAX_ORDER; order++) {
            PmeView whole = {
                .points = {order, order, order}, .order = order, .planes = order, .plane_stride = 40};
            PmeView brick = {
                .points = {21, 10, 16}, .order = order, .first_plane = 9, .planes = 14, .plane_stride = 210};
            check_mesh(sample, whole, isa);
            check_mesh(sample, brick, isa);
        }
    }
    free_sample(sample);
}

enum { MOVED_ATOMS = 210, FAST_ATOM = 100 };

typedef struct {
    Rank *rank;
    VerletArguments verlet;
} Mover;

static void make_groups(Mover *mover, int count) {
    mover->verlet.lists.group_capacity = count;
    mover->verlet.lists.groups = device_allocate(&mover->rank->device, count, sizeof(Group));
}

/* Joins the atoms in threes, as rigid triangles that have the shape they need. */
static void make_waters(Mover *mover, Sample *sample) {
    const AtomArrays *atoms = &mover->verlet.atoms;
    make_groups(mover, MOVED_ATOMS / 3);
    mover->verlet.lists.counts->waters = MOVED_ATOMS / 3;
    sample->kinds[0].group = (GroupShape){2, 3, {1, 2}, {0.5, 0.5, 0.8}};
    for (int i = 0; i < MOVED_ATOMS; i += 3) {
        mover->verlet.lists.groups[i / 3] = (Group){{i, i + 1, i + 2}, 0};
        atoms->motion[i + 2].inverse_mass = atoms->motion[i + 1].inverse_mass;
        for (int k = 1; k < 3; k++) {
            const float offset[3] = {k == 1 ? 0.4f : -0.4f, 0.3f, 0.0f};
            for (int axis = 0; axis < 3; axis++)
                atoms->position[i + k].at[axis] = atoms->reference[i + k].at[axis] =
                    atoms->position[i].at[axis] +
                    (int32_t)(offset[axis] / metric_in(&mover->rank->device.state)->unit[axis]);
        }
    }
}

/* Which halves of a launch are due: the end of the present step, and the start of the next. */
enum { FINISH = 1, START = 2, MOVED_STEP = 12 };

static Mover open_mover(CpuIsa isa, Sample *sample, const Friction *friction, bool waters, int due) {
    Rank *rank = open_rank(isa, sample, LAYOUTS[0], 0);
    const AtomArrays *atoms = &rank->view.atoms;
    Mover mover = {rank,
                   {.atoms = *atoms,
                    .lists = rank->view.lists,
                    .kinds = sample->kinds,
                    .dt = 0.01,
                    .half_kick = 0x1p-24f,

                    .friction = friction,
                    .work = device_allocate(&rank->device, WORK_STRIPES, sizeof(int64_t)),
                    .seed = 5,
                    .finishes = due & FINISH,
                    .starts = due & START}};
    rank->device.state.offset = 0;
    rank->device.state.control->first_step = MOVED_STEP;
    rank->device.state.control->max_displacement2 = 1.0f;
    for (int axis = 0; axis < 3; axis++) {
        for (int i = 0; i < MOVED_ATOMS; i++) {
            RandomBits bits = random_bits(9, RANDOM_GENERATOR, i, axis);
            atoms->motion[i].velocity[axis] = random_uniform(bits.word[0]) - 0.5f;
            atoms->motion[i].inverse_mass = 0.5f + random_uniform(bits.word[1]);
            atoms->force[force_index(atoms, axis, i)] = (int32_t)bits.word[2] / 256;
        }
    }
    atoms->force[force_index(atoms, 1, 3)] = -((int64_t)1 << 31) - 1; /* one that 32 bits cannot hold */
    atoms->motion[3].inverse_mass = 0.002f;
    if (waters)
        make_waters(&mover, sample);
    return mover;
}

static void integrate(Mover *mover) {
    VerletArguments *verlet = &mover->verlet;
    if (verlet->lists.group_capacity)
        LAUNCH(&mover->rank->device, integrate_waters, verlet, verlet->lists.group_capacity);
    else
        LAUNCH(&mover->rank->device, integrate_atoms, verlet, MOVED_ATOMS);
}

static int64_t total_work(const Mover *mover) {
    int64_t work = 0;
    for (int stripe = 0; stripe < WORK_STRIPES; stripe++)
        work += mover->verlet.work[stripe];
    return work;
}

/* A launch too short to fill a vector takes the plain kernel. Free atoms pass as groups of one. */
static void integrate_singly(Mover *mover) {
    VerletArguments *verlet = &mover->verlet;
    for (int n = 0; n < verlet->lists.group_capacity; n++) {
        VerletArguments one = *verlet;
        one.lists.groups += n;
        LAUNCH(&mover->rank->device, integrate_waters, &one, 1);
    }
    if (verlet->lists.group_capacity)
        return;
    make_groups(mover, MOVED_ATOMS);
    for (int i = 0; i < MOVED_ATOMS; i++)
        verlet->lists.groups[i] = (Group){{i, i, i, i, i}, 0};
    verlet->lists.counts->other_groups = MOVED_ATOMS;
    verlet->group_threads = 7;
    LAUNCH(&mover->rank->device, integrate_groups, verlet, 2 * verlet->group_threads);
}

static void check_move(Sample *sample, CpuIsa isa, const Friction *friction, bool waters, int due) {
    Mover batched = open_mover(isa, sample, friction, waters, due),
          plain = open_mover(isa, sample, friction, waters, due);
    integrate(&batched);
    integrate_singly(&plain);

    const AtomArrays *atoms = &batched.verlet.atoms, *expected = &plain.verlet.atoms;
    assert_memory_equal(atoms->motion, expected->motion, sizeof(Motion[MOVED_ATOMS]));
    assert_memory_equal(atoms->position, expected->position, sizeof(Position[MOVED_ATOMS]));
    assert_memory_equal(atoms->position_low, expected->position_low, sizeof(Position[MOVED_ATOMS]));
    assert_memory_equal(atoms->force, expected->force, sizeof(FixedForce[MOVED_ATOMS]));
    assert_int_equal(status_of(batched.rank)->moved2, status_of(plain.rank)->moved2);
    assert_int_equal(status_of(batched.rank)->moved2 != 0, (due & START) != 0);
    assert_int_equal(total_work(&batched), total_work(&plain));
    assert_int_equal(total_work(&batched) != 0, friction && due & START);
    assert_int_equal(first_fault(status_of(batched.rank)), FAULT_COUNT);
    close_rank(batched.rank);
    close_rank(plain.rank);
}

static void batches_move_as_single_atoms_do(void **state) {
    (void)state;
    const Friction sorts[] = {{0.9f, 0.4f, 0}, {1.0f, 0.0f, 0}, {0.1f, 1.0f, 0}, {0.5f, 0.6f, 5}};
    Friction friction[MOVED_ATOMS];
    for (int kind = 0; kind < MOVED_ATOMS; kind++)
        friction[kind] = sorts[kind % 4];
    Sample *sample = make_sample(
        (Recipe){MOVED_ATOMS, {6.0f, 7.0f, 8.0f}, 1.0f, 2.5f, LJ_TABLE, 3, NO_COULOMB, 0.5f, false});
    for (CpuIsa isa = CPU_PORTABLE; isa <= cpu_best_isa(); isa++) {
        for (int due = FINISH; due <= (FINISH | START); due++) {
            for (int waters = 0; waters < 2; waters++) {
                check_move(sample, isa, NULL, waters, due);
                check_move(sample, isa, friction, waters, due);
            }
        }
    }
    free_sample(sample);
}

static void a_batch_names_the_atom_that_is_too_fast(void **state) {
    (void)state;
    Sample *sample = make_sample(
        (Recipe){MOVED_ATOMS, {6.0f, 7.0f, 8.0f}, 1.0f, 2.5f, LJ_ONE_TYPE, 1, NO_COULOMB, 0.5f, false});
    for (CpuIsa isa = CPU_PORTABLE; isa <= cpu_best_isa(); isa++) {
        for (int waters = 0; waters < 2; waters++) {
            Mover mover = open_mover(isa, sample, NULL, waters, START);
            const AtomArrays *atoms = &mover.verlet.atoms;
            atoms->motion[FAST_ATOM].velocity[2] = 1000.0f;
            integrate(&mover);
            int32_t id = id_of(atoms, FAST_ATOM), leader = id_of(atoms, FAST_ATOM - 1);
            assert_int_equal(status_of(mover.rank)->fault[FAULT_TOO_FAST], waters ? 0 : fault_key(id, id));
            assert_int_equal(status_of(mover.rank)->fault[FAULT_CONSTRAINT],
                             waters ? fault_key(leader, id) : 0);
            close_rank(mover.rank);
        }
    }
    free_sample(sample);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_of_force_matches_all_pairs),
        cmocka_unit_test(crowded_charges_match_all_pairs),
        cmocka_unit_test(sparse_systems_and_empty_ranks_match_all_pairs),
        cmocka_unit_test(many_weak_forces_do_not_wrap),
        cmocka_unit_test(atoms_in_one_place_are_a_fault),
        cmocka_unit_test(spread_and_gather_match_point_by_point),
        cmocka_unit_test(batches_move_as_single_atoms_do),
        cmocka_unit_test(a_batch_names_the_atom_that_is_too_fast),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
