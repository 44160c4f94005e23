/* The arithmetic under the same bits on any rank count: random numbers, sums, positions, quanta. */
#include "physics_checks.h"

#include "physics/box.h"
#include "physics/fixed_force.h"
#include "physics/sum.h"

/* The known answers that Philox's authors publish with their Random123 library. */
static void philox_gives_the_published_answers(void **state) {
    (void)state;
    const RandomBits zeros = random_bits(0, 0, 0, 0), ones = random_bits(UINT64_MAX, ~0U, ~0U, -1);
    const RandomBits pi = random_bits(0x299f31d0a4093822, 0x85a308d3, 0x243f6a88, 0x0370734413198a2e);
    const uint32_t expected[3][4] = {{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8},
                                     {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd},
                                     {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}};
    assert_memory_equal(zeros.word, expected[0], sizeof zeros);
    assert_memory_equal(ones.word, expected[1], sizeof ones);
    assert_memory_equal(pi.word, expected[2], sizeof pi);
}

static void normals_are_standard_and_independent(void **state) {
    (void)state;
    const int count = 200000;
    for (int axis = 0; axis < 3; axis++) {
        double mean = 0, square = 0, fourth = 0, mixed = 0;
        for (int id = 0; id < count; id++) {
            float normal[3];
            random_normals(random_bits(7, RANDOM_LANGEVIN, id, 3), normal);
            double x = normal[axis];
            mean += x / count;
            square += x * x / count;
            fourth += x * x * x * x / count;
            mixed += x * normal[(axis + 1) % 3] / count;
        }
        assert_near(mean, 0, 4 * sqrt(1.0 / count));
        assert_near(square, 1, 4 * sqrt(2.0 / count));
        assert_near(fourth, 3, 4 * sqrt(96.0 / count));
        assert_near(mixed, 0, 4 * sqrt(1.0 / count));
    }
}

static void uniform_numbers_have_a_logarithm(void **state) {
    (void)state;
    assert_true(random_uniform(0) > 0);
    assert_true(random_uniform(UINT32_MAX) <= 1);
}

static void sums_do_not_depend_on_order(void **state) {
    (void)state;
    enum { COUNT = 1000 };
    double terms[COUNT];
    long double exact = 0;
    for (int n = 0; n < COUNT; n++) {
        terms[n] = any_between(-1, 1) * pow(10, any_between(-8, 5));
        exact += terms[n];
    }
    Sum forwards = {0, 0}, backwards = {0, 0};
    for (int n = 0; n < COUNT; n++) {
        sum_add(&forwards, terms[n]);
        sum_add(&backwards, terms[COUNT - 1 - n]);
        if (n % 7 == 0)
            backwards = sum_carry(backwards);
    }
    assert_true(sum_value(forwards) == sum_value(backwards));
    assert_near(sum_value(forwards), (double)exact, COUNT * 0x1p-33);
}

static void sums_keep_a_small_term_beside_a_large_one(void **state) {
    (void)state;
    Sum sum = {0, 0};
    sum_add(&sum, 1e15);
    sum_add(&sum, -0x1p-30);
    sum_add(&sum, -1e15);
    assert_near(sum_value(sum), -0x1p-30, 0);
}

static void positions_split_and_join(void **state) {
    (void)state;
    for (int n = 0; n < 1000; n++) {
        uint64_t high = any_word();
        int64_t position = (int64_t)(high << 32 | any_word());
        assert_int_equal(join_parts(high_part(position), low_part(position)), position);
    }
}

static void differences_take_the_nearest_image(void **state) {
    (void)state;
    const int64_t edge = (int64_t)1 << FRACTION_BITS;
    assert_int_equal(position_difference(5 * edge + 3, -edge - 4), 7);
    assert_int_equal(position_difference(edge - 4, 3), -7);

    const Metric box = {.unit = {1, 2, 4}};
    Vec d = separation(&box, (Position){{3, ~0U, 10}, 0}, (Position){{~0U, 3, 4}, 0});
    assert_true(d.x == 4 && d.y == -8 && d.z == 24);
}

static void one_of_two_heights_is_below(void **state) {
    (void)state;
    const uint32_t rises[] = {1, 0x7FFFFFFF, 0x80000000, 0x80000001, ~0U};
    for (int n = 0; n < 100; n++) {
        uint32_t a = any_word(), b = a + rises[n % 5];
        assert_true(is_below(a, b) != is_below(b, a));
        assert_false(is_below(a, a));
    }
    assert_true(is_below(~0U, 0));
}

/* The fast path and the wide one must give the same integer, and a pair's two forces must cancel. */
static void both_ways_of_rounding_a_force_agree(void **state) {
    (void)state;
    for (int n = 0; n < 100000; n++) {
        float force_over_r = (float)any_between(-0.4, 0.4), d = (float)any_between(-2, 2);
        FixedForce exact = exact_fixed(force_over_r, vec(d, -d, 0));
        assert_int_equal(bits_of_float(fmaf(force_over_r, d, ROUNDER)) - (int64_t)ROUNDER_BITS, exact.x);
        assert_int_equal(exact.y, -exact.x);
    }
}

static void overflow_is_noticed(void **state) {
    (void)state;
    assert_true(fits_fixed(vec(1e15f, -1e15f, 0)));
    assert_false(fits_fixed(vec(0, -1e17f, 0)));
    assert_false(fits_fixed(vec(0, 0, NAN)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(philox_gives_the_published_answers),
        cmocka_unit_test(normals_are_standard_and_independent),
        cmocka_unit_test(uniform_numbers_have_a_logarithm),
        cmocka_unit_test(sums_do_not_depend_on_order),
        cmocka_unit_test(sums_keep_a_small_term_beside_a_large_one),
        cmocka_unit_test(positions_split_and_join),
        cmocka_unit_test(differences_take_the_nearest_image),
        cmocka_unit_test(one_of_two_heights_is_below),
        cmocka_unit_test(both_ways_of_rounding_a_force_agree),
        cmocka_unit_test(overflow_is_noticed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
