/* The ladder of Ewald schemes, and the grids that they get. */
#include "forces/setup/pair_tables.h"
#include "model/ewald.h"
#include "physics/pair.h"
#include "physics_checks.h"

static void each_scheme_is_more_accurate_than_the_last(void **state) {
    (void)state;
    for (int n = 1; n < EWALD_SCHEME_COUNT; n++)
        assert_true(EWALD_SCHEMES[n].error < EWALD_SCHEMES[n - 1].error);
}

/* Also in units in which the powers of the cutoff are no floats. */
static void pairs_fade_to_nothing_at_the_cutoff(void **state) {
    (void)state;
    const double cutoffs[] = {1e-5, 0.9, 12, 1e5};
    for (int n = 0; n < 4 * EWALD_SCHEME_COUNT; n++) {
        double cutoff = cutoffs[n % 4];
        PairModel model = {0};
        set_up_splitting(&model, &(Ewald){.cutoff = cutoff, .scheme = &EWALD_SCHEMES[n / 4]});
        float r2 = (float)(cutoff * cutoff);
        assert_near(screening(&model, ANY_SCREENING, r2) * pow(cutoff, 3), 1, 4e-6);
        assert_near(screening_energy(&model, ANY_SCREENING, r2) * cutoff, -1, 1e-6);
        assert_true(screening(&model, LONG_SCREENING, r2 / 3) == screening(&model, ANY_SCREENING, r2 / 3));
    }
}

static void windows_keep_the_charge_and_have_no_kink(void **state) {
    (void)state;
    for (const EwaldScheme *scheme = EWALD_SCHEMES; scheme < EWALD_SCHEMES + EWALD_SCHEME_COUNT; scheme++) {
        const int points = 30, order = scheme->order;
        for (uint32_t n = 0; n < 100; n++) {
            uint32_t at = n * 0x9E3779B9U - 1;
            Spline spline = spline_at(&scheme->window, at, points, order);
            float u = (float)(remainder(at * 0x1p-32 * points - spline.first - 0.5 * (order - 1), points));
            Spline ahead = spline_of_offset(&scheme->window, u + 0.01f, order);
            Spline behind = spline_of_offset(&scheme->window, u - 0.01f, order);
            double total = 0, centre = 0;
            assert_in_range(spline.first, 0, points - 1);
            for (int k = 0; k < order; k++) {
                double offset = remainder(spline.first + k - at * 0x1p-32 * points, points);
                total += spline.weight[k];
                centre += spline.weight[k] * offset;
                assert_near(spline.slope[k], (ahead.weight[k] - behind.weight[k]) / 2e-2, 2e-4);
            }
            assert_near(total, 1, 3e-7);
            assert_near(centre, 0, 1e-2);
        }
        Spline leaving = spline_of_offset(&scheme->window, 0.5f, order);
        Spline entering = spline_of_offset(&scheme->window, -0.5f, order);
        for (int k = 0; k < order; k++) {
            assert_near(leaving.weight[k], k ? entering.weight[k - 1] : 0, 2e-7);
            assert_near(leaving.slope[k], k ? entering.slope[k - 1] : 0, 3e-7);
        }
    }
}

static void a_grid_grows_only_along_the_vector_that_has_outgrown_it(void **state) {
    (void)state;
    Box box = {.edges = {6.2, 6.2, 0.5}};
    Ewald first = ewald_for_box(&(Ewald){.cutoff = 0.5, .scheme = EWALD_SCHEMES}, &box);
    assert_memory_equal(first.points, ((int[]){32, 32, 8}), sizeof first.points);
    ewald_longest_vectors(&first, box.edges);
    assert_memory_equal(ewald_for_box(&first, &box).points, first.points, sizeof first.points);
    box.edges[0] *= 0.5;
    box.edges[1] *= 1.0001;
    assert_memory_equal(ewald_for_box(&first, &box).points, ((int[]){32, 36, 8}), sizeof first.points);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_scheme_is_more_accurate_than_the_last),
        cmocka_unit_test(pairs_fade_to_nothing_at_the_cutoff),
        cmocka_unit_test(windows_keep_the_charge_and_have_no_kink),
        cmocka_unit_test(a_grid_grows_only_along_the_vector_that_has_outgrown_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
