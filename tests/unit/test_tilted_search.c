/* The geometry of tilted boxes, against all pairs over 125 images, in random sparse cells. */
#include "physics_checks.h"

#include "domain/blocks.h"
#include "forces/pair/tilted_search.h"
#include "model/model.h"

enum { TRIALS = 400, OTHERS = 150 };

/* One tilt in four is exactly half an edge, and one in four is zero. */
static Box any_box(void) {
    Box box = {.edges = {any_between(3, 12), any_between(3, 12), any_between(3, 12)}};
    for (int n = 0; n < 3; n++) {
        double choices[4] = {0, any_word() % 2 ? 0.5 : -0.5, any_between(-0.5, 0.5), any_between(-1, 1)};
        box.tilt[n] = choices[any_word() % 4] * box.edges[n == TILT_YZ];
    }
    return box;
}

/* Half of them are the longest that the box allows. */
static double any_radius(const Box *box) {
    return 0.4999 * box_least_width(box) * (any_word() % 2 ? 1 : any_between(0.1, 1));
}

static Position around(Position centre, const float half[3]) {
    for (int axis = 0; axis < 3; axis++) /* often on the very face */
        centre.at[axis] += (uint32_t)(int64_t)(half[axis] * fmax(-1, fmin(any_between(-1.5, 1.5), 1)));
    return centre;
}

/* Anywhere, or just inside the radius, where a wrong bound shows. */
static Position any_other(const Box *box, Position near, double radius) {
    double d[3] = {any_between(-1, 1), any_between(-1, 1), any_between(-1, 1)};
    double scale = any_word() % 4 ? 0.9999 * radius / hypot(hypot(d[0], d[1]), d[2]) : 50;
    box_to_fractions(box, d, d);
    for (int axis = 0; axis < 3; axis++)
        near.at[axis] += (uint32_t)(int64_t)(scale * d[axis] * 0x1p32);
    return near;
}

static double least_distance(const Box *box, Position a, Position b) {
    double least2 = INFINITY;
    for (int image = 0; image < 125; image++) {
        int shift[3] = {image % 5 - 2, image / 5 % 5 - 2, image / 25 - 2};
        double d[3];
        for (int axis = 0; axis < 3; axis++)
            d[axis] = ((double)a.at[axis] - b.at[axis]) * 0x1p-32 + shift[axis];
        box_to_cartesian(box, d, d);
        least2 = fmin(least2, d[0] * d[0] + d[1] * d[1] + d[2] * d[2]);
    }
    return sqrt(least2);
}

static bool covers(Range range, uint32_t at, int cells) {
    assert_true(range.first >= 0 && range.first < cells && range.count <= cells);
    return wrap_index(part_of_edge(at, cells) - range.first, cells) < range.count;
}

static uint32_t middle_of_cell(uint32_t at, int cells) {
    return (uint32_t)((part_of_edge(at, cells) + 0.5) * 0x1p32 / cells);
}

/* Whether the atom passes all three filters: the columns, the chord and the upright box. */
static bool is_candidate(const Metric *box, const CellGrid *cells, const SlantedBounds *bounds, Position at) {
    const int *count = cells->count;
    for (int axis = 1; axis < 3; axis++) {
        float reach = slanted_reach(box, bounds, axis, cells->radius);
        if (!covers(cells_within(bounds->centre.at[axis], reach, count[axis]), at.at[axis], count[axis]))
            return false;
    }
    Range chord = slanted_chord(box, cells, bounds, middle_of_cell(at.at[1], count[1]),
                                middle_of_cell(at.at[2], count[2]));
    Vec d = separation(box, at, bounds->centre), capacity = upright_half(box, bounds->half);
    Vec gap = vec(gap_beyond(d.x, capacity.x), gap_beyond(d.y, capacity.y), gap_beyond(d.z, capacity.z));
    return covers(chord, at.at[0], count[0]) && (slanted_meets_images(box, bounds, cells->radius) ||
                                                 vec_dot(gap, gap) < cells->radius * cells->radius);
}

static void search_misses_no_pair(void **state) {
    (void)state;
    int near = 0, rejected = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        Box box = any_box();
        Metric metric = metric_of(&box);
        CellGrid cells = {.radius = (float)any_radius(&box)};
        SlantedBounds bounds = {.centre = {{any_word(), any_word(), any_word()}, 0}};
        for (int axis = 0; axis < 3; axis++) {
            cells.count[axis] = 1 + (int)(any_word() % (trial % 2 ? 5 : 60));
            bounds.half[axis] = (float)(0x1p31 * pow(any_between(0, 1), 5));
        }
        for (int n = 0; n < OTHERS; n++) {
            Position own = around(bounds.centre, bounds.half), other = any_other(&box, own, cells.radius);
            double distance = least_distance(&box, own, other);
            bool candidate = is_candidate(&metric, &cells, &bounds, other);
            rejected += !candidate;
            if (distance > cells.radius * (1 - 1e-5))
                continue;
            near++;
            assert_true(candidate);
            Vec d = separation(&metric, own, other), back = separation(&metric, other, own);
            assert_true(fabs(sqrt((double)vec_dot(d, d)) - distance) < 1e-5 * cells.radius);
            assert_true(d.x == -back.x && d.y == -back.y && d.z == -back.z);
        }
    }
    assert_true(near > TRIALS * OTHERS / 2 && rejected > TRIALS * OTHERS / 10);
}

static void one_block_owns_each_pair_and_has_both_atoms(void **state) {
    (void)state;
    for (int trial = 0; trial < TRIALS; trial++) {
        Box box = any_box();
        double radius = any_radius(&box);
        HaloShape shape = halo_shape(&box, radius);
        int count[3] = {1 + (int)(any_word() % 4), 1 + (int)(any_word() % 4), 1 + (int)(any_word() % 4)};
        BlockGrid grid;
        blocks_init(&grid, count);
        for (int n = 0; n < OTHERS; n++) {
            Position pair[2] = {{{any_word(), any_word(), any_word()}, 0}};
            pair[1] = any_other(&box, pair[0], radius);
            int owners = 0;
            bool is_near = least_distance(&box, pair[0], pair[1]) < radius;
            for (int rank = 0; rank < count[0] * count[1] * count[2]; rank++) {
                Block block = block_of(&grid, rank);
                if (!owns_pair(&block, pair[0], pair[1]))
                    continue;
                owners++;
                for (int k = 0; is_near && k < 2; k++)
                    assert_true(owner_of(&grid, pair[k]) == rank ||
                                (imports(&block, &shape, pair[k]) &&
                                 block_imports_from(&grid, &shape, rank, owner_of(&grid, pair[k]))));
            }
            assert_int_equal(owners, 1);
        }
        blocks_destroy(&grid);
    }
}

static void any_form_of_a_lattice_reduces_to_as_wide_a_box(void **state) {
    (void)state;
    for (int trial = 0; trial < TRIALS; trial++) {
        Box box = any_box(), skewed = box;
        double times_b = 3 + any_word() % 4;
        skewed.tilt[TILT_XZ] += times_b * box.tilt[TILT_XY] - (any_word() % 5) * box.edges[0];
        skewed.tilt[TILT_YZ] += times_b * box.edges[1];
        skewed.tilt[TILT_XY] -= (any_word() % 5) * box.edges[0];
        box_reduce(&skewed);
        double rows[3][3];
        box_vectors(&skewed, rows);
        for (int axis = 0; axis < 3; axis++) {
            box_to_fractions(&box, rows[axis], rows[axis]);
            for (int k = 0; k < 3; k++)
                assert_true(fabs(rows[axis][k] - round(rows[axis][k])) < 1e-12);
        }
        assert_true(box_width(&skewed, 1) > box_width(&box, 1) * (1 - 1e-12));
        if (fabs(box.tilt[TILT_XY]) <= box.edges[0] / 2)
            assert_true(box_width(&skewed, 0) > box_width(&box, 0) * (1 - 1e-12));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(search_misses_no_pair),
                                       cmocka_unit_test(one_block_owns_each_pair_and_has_both_atoms),
                                       cmocka_unit_test(any_form_of_a_lattice_reduces_to_as_wide_a_box)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
