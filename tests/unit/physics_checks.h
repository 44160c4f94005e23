/* What the tests of src/physics share. */
#ifndef SLABMD_TESTS_PHYSICS_CHECKS_H
#define SLABMD_TESTS_PHYSICS_CHECKS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "physics/random.h"

/* cmocka's own comparison rounds to float, and lets NaN pass. */
#define assert_near(value, expected, error) check_near(value, expected, error, #value, __LINE__)

static inline void check_near(double value, double expected, double error, const char *text, int line) {
    if (!(fabs(value - expected) <= error))
        fail_msg("line %d: %s is %.12g, not %.12g +- %.2g", line, text, value, expected, error);
}

static inline uint32_t any_word(void) {
    static uint32_t drawn = 0;
    return random_bits(1, RANDOM_GENERATOR, drawn++, 0).word[0];
}

static inline double any_between(double low, double high) {
    return low + (high - low) * any_word() * 0x1p-32;
}

#endif
