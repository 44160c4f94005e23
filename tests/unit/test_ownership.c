/* The rules of domain/ownership.h against all pairs, on random grids with staggered faces, in one process. */
#include "physics_checks.h"

#include "domain/blocks.h"

enum { TRIALS = 60, ATOMS = 70, TERMS = 150 };

typedef struct {
    Box box;
    BlockGrid grid;
    int ranks;
    double reach; /* of a pair */
} Trial;

/* Every other box is tilted. Many blocks are thinner than the halo, and many axes have one rank or two. */
static Trial any_trial(int number) {
    Trial trial = {.ranks = 1};
    int count[3];
    for (int axis = 0; axis < 3; axis++) {
        trial.box.edges[axis] = any_between(5, 12);
        trial.ranks *= count[axis] = 1 + (int)(any_word() % (axis == number % 3 ? 7 : 3));
    }
    for (int tilt = 0; number % 2 && tilt < 3; tilt++)
        trial.box.tilt[tilt] = any_between(-0.5, 0.5) * trial.box.edges[tilt == TILT_YZ];
    trial.reach = any_between(0.15, 0.499) * box_least_width(&trial.box);
    blocks_init(&trial.grid, count);
    for (int axis = 0; axis < 3; axis++)
        for (size_t n = 0; n < face_count(&trial.grid, axis); n++)
            if (n % (count[axis] + 1) % count[axis] != 0)
                trial.grid.faces[axis][n] += (int64_t)(any_between(-0.49, 0.49) * 0x1p32 / count[axis]);
    return trial;
}

/* Some coordinates lie on a face, or just below one. */
static Position any_position(const BlockGrid *grid) {
    Position position = {{0, 0, 0}, 0};
    for (int axis = 0; axis < 3; axis++) {
        uint32_t near_face =
            (uint32_t)grid->faces[axis][any_word() % face_count(grid, axis)] - any_word() % 2;
        position.at[axis] = any_word() % 8 ? any_word() : near_face;
    }
    return position;
}

static double distance(const Box *box, Position a, Position b) {
    double d[3];
    for (int axis = 0; axis < 3; axis++)
        d[axis] = (int32_t)(a.at[axis] - b.at[axis]) * 0x1p-32;
    box_to_cartesian(box, d, d);
    return hypot(hypot(d[0], d[1]), d[2]);
}

/* The rank owns the atom, or else imports it from a rank that it has planned to hear from. */
static void assert_has_atom(const Trial *trial, const HaloShape *shape, int rank, Position atom) {
    Block block = block_of(&trial->grid, rank);
    int owner = owner_of(&trial->grid, atom);
    assert_int_equal(imports(&block, shape, atom), owner != rank);
    assert_int_equal(block_imports_from(&trial->grid, shape, rank, owner), owner != rank);
}

static void each_atom_lies_in_its_owners_block_alone(void **state) {
    (void)state;
    for (int number = 0; number < TRIALS; number++) {
        Trial trial = any_trial(number);
        for (int n = 0; n < ATOMS; n++) {
            Position atom = any_position(&trial.grid);
            for (int rank = 0; rank < trial.ranks; rank++) {
                Block block = block_of(&trial.grid, rank);
                assert_int_equal(!outside_axes(&block, atom), rank == owner_of(&trial.grid, atom));
            }
        }
        blocks_destroy(&trial.grid);
    }
}

static int owner_of_pair(const Trial *trial, Position a, Position b) {
    int owners = 0, owner = -1;
    for (int rank = 0; rank < trial->ranks; rank++) {
        Block block = block_of(&trial->grid, rank);
        assert_int_equal(owns_pair(&block, a, b), owns_pair(&block, b, a));
        owners += owns_pair(&block, a, b);
        owner = owns_pair(&block, a, b) ? rank : owner;
    }
    assert_int_equal(owners, 1);
    return owner;
}

static void one_rank_owns_each_pair_and_has_both_its_atoms(void **state) {
    (void)state;
    int both_imported = 0;
    for (int number = 0; number < TRIALS; number++) {
        Trial trial = any_trial(number);
        HaloShape shape = halo_shape(&trial.box, trial.reach);
        Position atoms[ATOMS];
        for (int a = 0; a < ATOMS; a++) {
            atoms[a] = any_position(&trial.grid);
            for (int b = 0; b < a; b++) {
                if (distance(&trial.box, atoms[a], atoms[b]) > trial.reach)
                    continue;
                int rank = owner_of_pair(&trial, atoms[a], atoms[b]);
                assert_has_atom(&trial, &shape, rank, atoms[a]);
                assert_has_atom(&trial, &shape, rank, atoms[b]);
                both_imported +=
                    rank != owner_of(&trial.grid, atoms[a]) && rank != owner_of(&trial.grid, atoms[b]);
            }
        }
        blocks_destroy(&trial.grid);
    }
    assert_true(both_imported > 500);
}

static void a_pair_half_a_box_apart_has_one_owner_too(void **state) {
    (void)state;
    for (int number = 0; number < TRIALS; number++) {
        Trial trial = any_trial(number);
        Position a = any_position(&trial.grid), b = a;
        b.at[number % 3] += 0x80000000U;
        owner_of_pair(&trial, a, b);
        blocks_destroy(&trial.grid);
    }
}

static Position any_position_near(const Trial *trial, Position centre, double radius) {
    for (;;) {
        Position near = centre;
        for (int axis = 0; axis < 3; axis++)
            near.at[axis] +=
                (uint32_t)(int64_t)(any_between(-1, 1) * (double)box_units(&trial->box, axis, radius));
        if (distance(&trial->box, near, centre) <= radius)
            return near;
    }
}

/* Atoms no more than d apart are within d of their corner along each axis, and so within d sqrt(3) in all. */
static void a_terms_owner_has_all_its_atoms_whichever_comes_first(void **state) {
    (void)state;
    for (int number = 0; number < TRIALS; number++) {
        Trial trial = any_trial(number);
        HaloShape shape = halo_shape(&trial.box, sqrt(3) * trial.reach);
        for (int term = 0; term < TERMS; term++) {
            int size = 2 + term % 4, owner = -1;
            Position centre = any_position(&trial.grid), atoms[5];
            for (int n = 0; n < size; n++)
                atoms[n] = any_position_near(&trial, centre, trial.reach / 2);
            for (int first = 0; first < size; first++) {
                Position corner = atoms[first];
                for (int n = 0; n < size; n++)
                    corner = lower_corner(corner, atoms[first], atoms[n]);
                owner = first ? owner : owner_of(&trial.grid, corner);
                assert_int_equal(owner_of(&trial.grid, corner), owner);
                assert_has_atom(&trial, &shape, owner, atoms[first]);
            }
            assert_true(size > 2 || owner == owner_of_pair(&trial, atoms[0], atoms[1]));
        }
        blocks_destroy(&trial.grid);
    }
}

/* So the rule imports no more than it must, and the formula that chooses a grid is that of the rule. */
static void the_halo_has_the_volume_that_is_predicted(void **state) {
    (void)state;
    const Box boxes[] = {{.edges = {12, 9, 15}}, {.edges = {12, 9, 15}, .tilt = {4, -3, 2}}};
    const int count[3] = {3, 2, 4}, points = 40000;
    BlockGrid grid;
    blocks_init(&grid, count);
    for (const Box *box = boxes; box < boxes + 2; box++) {
        HaloShape shape = halo_shape(box, 3.5);
        Block block = block_of(&grid, 23);
        double expected = points * halo_volume(box, 3.5, count) / box_volume(box), imported = 0;
        for (int n = 0; n < points; n++)
            imported += imports(&block, &shape, (Position){{any_word(), any_word(), any_word()}, 0});
        assert_near(imported, expected, 4 * sqrt(expected));
    }
    blocks_destroy(&grid);
}

static void assert_chosen(Box box, int ranks, int x, int y, int z) {
    int count[3];
    blocks_choose(&box, 2.8, ranks, count);
    assert_memory_equal(count, ((int[]){x, y, z}), sizeof count);
}

static void slabs_are_chosen_until_blocks_import_much_less(void **state) {
    (void)state;
    const Box cube = {.edges = {33.6, 33.6, 33.6}}; /* of 32,000 Lennard-Jones atoms */
    for (int ranks = 1; ranks <= 4; ranks++)
        assert_chosen(cube, ranks, 1, 1, ranks);
    assert_chosen(cube, 13, 1, 1, 13);
    assert_chosen(cube, 27, 3, 3, 3);
    assert_chosen(cube, 64, 4, 4, 4);
    assert_chosen((Box){.edges = {20, 20, 400}}, 16, 1, 1, 16);
    assert_chosen((Box){.edges = {400, 20, 20}}, 16, 16, 1, 1);
    assert_chosen((Box){.edges = {200, 200, 6}}, 16, 4, 4, 1);
    assert_true(halo_volume(&cube, 2.8, (int[]){3, 3, 3}) < box_volume(&cube) / 27);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_atom_lies_in_its_owners_block_alone),
        cmocka_unit_test(one_rank_owns_each_pair_and_has_both_its_atoms),
        cmocka_unit_test(a_pair_half_a_box_apart_has_one_owner_too),
        cmocka_unit_test(a_terms_owner_has_all_its_atoms_whichever_comes_first),
        cmocka_unit_test(the_halo_has_the_volume_that_is_predicted),
        cmocka_unit_test(slabs_are_chosen_until_blocks_import_much_less),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
