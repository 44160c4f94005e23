/* Kinds of atom, constraint groups and tiling, on systems small enough to work out by eye. */
#include "physics_checks.h"

#include <stdlib.h>

#include "model/generate_parts.h"
#include "model/kinds.h"

typedef struct {
    Model model;
    Listing cell;
    Share share;
    Error error;
} Case;

/* Atoms in a row along x, one unit apart, which fill the box; constraints of row r have the length 1 + r
 * / 10. */
static Case row_of_atoms(int count) {
    Case c = {0};
    model_init(&c.model, UNITS_REDUCED);
    c.model.box = (Box){.edges = {count, 10, 10}};
    c.model.atoms = count;
    generate_parameters(&c.model, STYLE_CONSTRAINT, 3, (double[]){1, 1.1, 1.2});
    listing_init(&c.cell, 0, count);
    for (int id = 0; id < count; id++)
        generate_atom(&c.model, &c.cell, id, (double[]){id + 0.5, 1, 1}, (Properties){.mass = 1});
    return c;
}

static void link_atoms(Case *c, Style style, int row, int a, int b) {
    listing_add_term(&c->cell, style, row, (int32_t[]){a, b});
}

static bool find(Case *c, int copies_x) {
    Tiling tiling = {&c->cell, {copies_x, 1, 1}};
    tiling_enlarge(tiling.copies, &c->model);
    c->share = (Share){(int)c->model.atoms, test_calloc(c->model.atoms, sizeof(Atom))};
    for (int id = 0; id < c->share.count; id++)
        c->share.atoms[id] = tiling_atom(&tiling, id);
    Catalogue kinds = {0};
    bool found = kinds_find(&tiling, &c->model, &c->share, &kinds, &c->error);
    kinds_install(&kinds, &c->model);
    for (int id = 0; id < c->share.count; id++)
        c->model.population[c->share.atoms[id].kind]++;
    kinds_count_terms(&c->model);
    catalogue_destroy(&kinds);
    return found;
}

static const Kind *kind_of(const Case *c, int id) {
    return &c->model.kinds[c->share.atoms[id].kind];
}

static void destroy(Case *c) {
    test_free(c->share.atoms);
    listing_destroy(&c->cell);
    model_destroy(&c->model);
}

static void catalogue_numbers_by_first_appearance(void **state) {
    (void)state;
    Catalogue catalogue = {0};
    for (int64_t n = 0; n < 3000; n++) {
        int64_t entry[2] = {n % 500, 0};
        assert_int_equal(catalogue_add(&catalogue, entry, n % 1000 < 500 ? 8 : 16), n % 1000);
    }
    assert_int_equal(catalogue_find(&catalogue, (int64_t[]){7, 0}, 16), 507);
    assert_int_equal(catalogue_find(&catalogue, (int64_t[]){500}, 8), -1);
    catalogue_destroy(&catalogue);
}

static void inner_beads_are_of_one_kind_however_their_terms_are_listed(void **state) {
    (void)state;
    Case c = row_of_atoms(8);
    for (int n = 0; n < 7; n++) {
        int id = n * 3 % 7;
        link_atoms(&c, STYLE_BOND_FENE, 0, id + n % 2, id + 1 - n % 2);
        for (int repeat = 0; repeat <= n % 3; repeat++)
            link_atoms(&c, STYLE_EXCLUSION, 0, id, id + 1);
    }
    assert_true(find(&c, 1));
    assert_int_equal(c.model.kind_count, 3);
    assert_int_equal(c.model.population[1], 6);
    assert_int_equal(c.model.term_count[STYLE_EXCLUSION], 7);
    assert_int_equal(c.model.term_count[STYLE_BOND_FENE], 7);
    const KindTerm expected[] = {{STYLE_EXCLUSION, 0, {-1}},
                                 {STYLE_EXCLUSION, 0, {1}},
                                 {STYLE_BOND_FENE, 0, {-1}},
                                 {STYLE_BOND_FENE, 0, {1}}};
    assert_memory_equal(&c.model.kind_terms[kind_of(&c, 3)->first], expected, sizeof expected);
    destroy(&c);
}

static void groups_find_their_leaders(void **state) {
    (void)state;
    Case c = row_of_atoms(12);
    static const int constraints[][3] = {
        {1, 0, 0},                          /* a lone one */
        {2, 3, 2},  {4, 2, 0},   {3, 4, 0}, /* a triangle with its apex at 4 */
        {5, 6, 0},  {6, 7, 1},   {7, 5, 2}, /* one with three different sides */
        {8, 10, 2}, {11, 10, 0}, {9, 10, 1} /* a star */
    };
    for (int n = 0; n < 10; n++)
        link_atoms(&c, STYLE_CONSTRAINT, constraints[n][2], constraints[n][0], constraints[n][1]);
    assert_true(find(&c, 1));
    const int leaders[] = {0, 0, 4, 4, 4, 5, 5, 5, 10, 10, 10, 10};
    for (int id = 0; id < 12; id++) {
        assert_int_equal(id + kind_of(&c, id)->leader, leaders[id]);
        assert_int_equal(kind_of(&c, id)->group.satellites > 0, id == leaders[id]);
    }
    const GroupShape apex = {2, 3, {-2, -1}, {1, 1, 1.2}}, star = {3, 3, {-2, -1, 1}, {1.2, 1.1, 1}};
    assert_memory_equal(&kind_of(&c, 4)->group, &apex, sizeof apex);
    assert_memory_equal(&kind_of(&c, 10)->group, &star, sizeof star);
    assert_int_equal(c.model.term_count[STYLE_CONSTRAINT], 10);
    destroy(&c);
}

static void other_shapes_are_clusters(void **state) {
    (void)state;
    static const struct {
        int count, pairs[5][2];
    } shapes[] = {
        {3, {{0, 1}, {1, 2}, {2, 3}}},
        {4, {{0, 1}, {1, 2}, {2, 3}, {3, 0}}},
        {4, {{0, 1}, {1, 2}, {2, 0}, {2, 3}}},
        {4, {{0, 1}, {0, 2}, {0, 3}, {3, 4}}},
        {5, {{5, 0}, {5, 1}, {5, 2}, {5, 3}, {5, 4}}},
    };
    for (size_t n = 0; n < sizeof shapes / sizeof *shapes; n++) {
        Case c = row_of_atoms(6);
        int links[6] = {0};
        for (int pair = 0; pair < shapes[n].count; pair++) {
            link_atoms(&c, STYLE_CONSTRAINT, 0, shapes[n].pairs[pair][0], shapes[n].pairs[pair][1]);
            links[shapes[n].pairs[pair][0]]++;
            links[shapes[n].pairs[pair][1]]++;
        }
        assert_true(find(&c, 1));
        for (int id = 0; id < 6; id++) {
            assert_int_equal(kind_of(&c, id)->links, links[id]);
            assert_false(kind_of(&c, id)->leader || kind_of(&c, id)->group.constraints);
        }
        assert_int_equal(c.model.term_count[STYLE_CONSTRAINT], shapes[n].count);
        destroy(&c);
    }
}

static void a_pair_is_constrained_only_once(void **state) {
    (void)state;
    Case c = row_of_atoms(2);
    link_atoms(&c, STYLE_CONSTRAINT, 0, 0, 1);
    link_atoms(&c, STYLE_CONSTRAINT, 1, 1, 0);
    assert_false(find(&c, 1));
    assert_non_null(strstr(c.error.message, "atoms 0 and 1 are constrained twice"));
    destroy(&c);
}

static void expect_neighbours_in_a_ring_of_12(void *count, const Term *term) {
    for (int n = 1; n < style_info[term->style].atoms; n++) {
        int apart = (term->ids[n] - term->ids[n - 1] + 12) % 12;
        assert_true(apart == 1 || (apart == 11 && term->style == STYLE_BOND_HARMONIC));
    }
    ++*(int *)count;
}

static void a_ring_through_the_boundary_tiles_into_one_longer_ring(void **state) {
    (void)state;
    Case c = row_of_atoms(4);
    for (int id = 0; id < 4; id++) {
        link_atoms(&c, STYLE_BOND_HARMONIC, 0, id, (id + 1) % 4);
        listing_add_term(&c.cell, STYLE_DIHEDRAL_OPLS, 0,
                         (int32_t[]){id, (id + 1) % 4, (id + 2) % 4, (id + 3) % 4});
    }
    assert_true(find(&c, 3));
    int visited = 0;
    for (int id = 0; id < 12; id++) {
        double position[3];
        int32_t image[3];
        box_from_bits(&c.model.box, c.share.atoms[id].position, position, image);
        assert_near(position[0], id + 0.5, 1e-11);
        kinds_visit_terms(&c.model, &c.share.atoms[id], expect_neighbours_in_a_ring_of_12, &visited);
    }
    assert_int_equal(visited, 24);
    destroy(&c);
}

static void coordinates_on_and_beyond_the_faces_keep_their_place(void **state) {
    (void)state;
    const Box box = {.origin = {-2, -2, -2}, .edges = {8, 8, 8}};
    int64_t bits[3];
    double position[3];
    int32_t image[3];
    box_to_bits(&box, (double[]){6, -2 - 1e-15, -8001}, (double[]){0, 0, 3}, bits);
    box_from_bits(&box, bits, position, image);
    assert_memory_equal(position, ((double[]){-2, -2, -1}), sizeof position);
    assert_memory_equal(image, ((int32_t[]){1, 0, -997}), sizeof image);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(catalogue_numbers_by_first_appearance),
        cmocka_unit_test(inner_beads_are_of_one_kind_however_their_terms_are_listed),
        cmocka_unit_test(groups_find_their_leaders),
        cmocka_unit_test(other_shapes_are_clusters),
        cmocka_unit_test(a_pair_is_constrained_only_once),
        cmocka_unit_test(a_ring_through_the_boundary_tiles_into_one_longer_ring),
        cmocka_unit_test(coordinates_on_and_beyond_the_faces_keep_their_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
