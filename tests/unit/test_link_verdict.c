/* Which links `bench --links` names, on made-up times. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "app/bench/links.h"

enum { COUNT = 5 };

/* Two links by IPC and three between nodes, with their times in microseconds. Gives '.' or 's' for each. */
static const char *judge(const double latencies[COUNT], const double long_times[COUNT], bool is_shared) {
    static char found[COUNT + 1];
    TimedLink timed[COUNT];
    for (int n = 0; n < COUNT; n++)
        timed[n] = (TimedLink){.kind = n < 2 ? LINK_IPC : LINK_BETWEEN_NODES,
                               .latency = 1e-6 * latencies[n],
                               .long_time = {1e-6, 1e-6 * long_times[n]}};
    links_find_slow(&(Links){.is_shared = is_shared, .count = COUNT, .links = timed});
    for (int n = 0; n < COUNT; n++)
        found[n] = timed[n].is_slow ? 's' : '.';
    return found;
}

static const double SOUND_LATENCIES[COUNT] = {1, 4, 20, 30, 50}, SOUND_TIMES[COUNT] = {20, 70, 400, 500, 900};

static void a_link_is_set_only_beside_its_kind(void **state) {
    (void)state;
    assert_string_equal(judge(SOUND_LATENCIES, SOUND_TIMES, false), ".....");
}

static void either_time_names_a_link(void **state) {
    (void)state;
    assert_string_equal(judge((double[]){1, 20, 20, 100, 30}, SOUND_TIMES, false), ".s.s.");
    assert_string_equal(judge(SOUND_LATENCIES, (double[]){20, 70, 1600, 400, 500}, false), "..s..");
}

static void ranks_that_take_turns_are_allowed_more(void **state) {
    (void)state;
    assert_string_equal(judge((double[]){1, 200, 20, 1000, 30}, SOUND_TIMES, true), "...s.");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_link_is_set_only_beside_its_kind),
                                       cmocka_unit_test(either_time_names_a_link),
                                       cmocka_unit_test(ranks_that_take_turns_are_allowed_more)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
