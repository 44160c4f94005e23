/* Whom `bench --each` names, on made-up results. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "app/bench/suspects.h"

enum { MOST = 8 };

/* One character for each rank: its checksum, and its kind of processor. Gives '.', 's' or 'w' for each. */
static const char *judge(const char *bits, const char *kinds, const double *seconds, bool shared,
                         CheckResult expected) {
    static char found[MOST + 1];
    Solo solos[MOST];
    int ranks = (int)strlen(bits);
    for (int rank = 0; rank < ranks; rank++)
        solos[rank] =
            (Solo){.fingerprint = {.machine = (uint32_t)kinds[rank], .checksum = (uint64_t)bits[rank]},
                   .seconds = seconds ? seconds[rank] : 1,
                   .is_shared = shared,
                   .suspicion = bits[rank] == '!' ? SUSPICION_WRONG : SUSPICION_NONE};
    Checks checks = {0};
    suspects_find("lj", solos, ranks, &checks);
    assert_int_equal(checks.items[0].result, expected);
    memset(found, 0, sizeof found);
    for (int rank = 0; rank < ranks; rank++)
        found[rank] = ".sw"[solos[rank].suspicion];
    return found;
}

static void the_minority_is_wrong(void **state) {
    (void)state;
    assert_string_equal(judge("aaa", "xxx", NULL, false, CHECK_PASS), "...");
    assert_string_equal(judge("baa", "xxx", NULL, false, CHECK_FAIL), "w..");
    assert_string_equal(judge("abacd", "xxxxx", NULL, false, CHECK_FAIL), ".w.ww");
}

static void a_tie_clears_no_one(void **state) {
    (void)state;
    assert_string_equal(judge("ab", "xx", NULL, false, CHECK_FAIL), "ww");
    assert_string_equal(judge("aabb", "xxxx", NULL, false, CHECK_FAIL), "wwww");
}

static void ranks_that_failed_by_themselves_have_no_vote(void **state) {
    (void)state;
    assert_string_equal(judge("!!a", "xxx", NULL, false, CHECK_FAIL), "ww.");
}

static void only_like_is_held_against_like(void **state) {
    (void)state;
    assert_string_equal(judge("aaabb", "xxxyy", (double[]){1, 1, 1, 5, 5}, false, CHECK_PASS), ".....");
    assert_string_equal(judge("aab", "xxy", (double[]){1, 1, 5}, false, CHECK_NOT_COMPARABLE), "...");
}

static void a_clearly_slower_rank_is_named(void **state) {
    (void)state;
    assert_string_equal(judge("aaaaa", "xxxxx", (double[]){1, 0.5, 1.3, 1.2, 1}, false, CHECK_PASS), "..s..");
    assert_string_equal(judge("aa", "xx", (double[]){1.4, 1}, false, CHECK_PASS), "s.");
    assert_string_equal(judge("aaa", "xxx", (double[]){0.01, 0.01, 0.05}, false, CHECK_PASS), "...");
    assert_string_equal(judge("aaaa", "xxxx", (double[]){1, 1, 2, 4}, true, CHECK_PASS), "...s");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_minority_is_wrong),
        cmocka_unit_test(a_tie_clears_no_one),
        cmocka_unit_test(ranks_that_failed_by_themselves_have_no_vote),
        cmocka_unit_test(only_like_is_held_against_like),
        cmocka_unit_test(a_clearly_slower_rank_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
