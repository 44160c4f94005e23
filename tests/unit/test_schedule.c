/* The runner's schedule, on random horizons: however steps are cut into segments, each does its work once. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "md/schedule.h"
#include "physics/random.h"

static int draw(uint64_t *seed, int low, int high) {
    *seed = scramble(*seed + 1);
    return low + (int)(*seed % (uint64_t)(high - low + 1));
}

static void check_couplings(const Couplings *couplings, int64_t step, StepWork work) {
    bool needs_virial = false;
    for (int n = 0; n < couplings->count; n++) {
        const Coupling *coupling = &couplings->list[n];
        bool is_due = step % coupling->period == coupling->phase;
        assert_int_equal(work.couplings >> n & 1, is_due);
        needs_virial |= is_due && coupling->needs_virial;
    }
    assert_int_equal(work.measures, work.observes                   ? MEASURE_ALL
                                    : work.computes && needs_virial ? MEASURE_PRESSURE
                                                                    : MEASURE_NOTHING);
}

/* Follows the schedule from a full step to the horizon's last, as md/runner.c does. */
static Cursor follow(Cursor cursor, Horizon horizon, const Couplings *couplings, int row_every) {
    const int64_t first = cursor.step;
    int64_t expected = first;
    int age = cursor.age;
    while (cursor.footing != ON_STEP || cursor.step < horizon.last_step) {
        horizon.next_observation = (cursor.step + row_every - 1) / row_every * row_every;
        Segment segment = next_segment(cursor, &horizon, couplings);
        assert_in_range(segment.steps, 1, horizon.most_steps);
        for (int offset = 0; offset < segment.steps; offset++, expected++) {
            StepWork work = work_in_segment(&segment, offset);
            assert_int_equal(cursor.step + offset, expected);
            assert_int_equal(work.computes, expected > first);
            assert_int_equal(work.finishes, expected > first);
            assert_int_equal(work.starts, expected < horizon.last_step);
            assert_int_equal(work.observes, expected > first && (expected % row_every == 0 || !work.starts));
            check_couplings(couplings, expected, work);

            /* No force is computed from lists that are older than planned, and they are renewed early only
             * after a coupling, and by little. */
            assert_int_equal(work.rebuilds, work.computes && age == 0);
            age += work.starts;
            assert_in_range(age, 0, horizon.cycle_steps);
            if (offset < segment.steps - 1 || !segment.ends_cycle)
                continue;
            assert_true(age == horizon.cycle_steps || (work.couplings && 6 * age >= 5 * horizon.cycle_steps));
            age = 0;
        }
        cursor = cursor_after(cursor, &segment);
    }
    assert_int_equal(cursor.step, horizon.last_step);
    assert_int_equal(cursor.age, age);
    return cursor;
}

static void every_step_does_its_work_once(void **state) {
    (void)state;
    for (uint64_t trial = 0; trial < 500; trial++) {
        uint64_t seed = trial;
        Couplings couplings = {.count = draw(&seed, 0, 3)};
        for (int n = 0; n < couplings.count; n++) {
            int period = draw(&seed, 1, 40);
            couplings.list[n] = (Coupling){
                .period = period, .phase = draw(&seed, 0, period - 1), .needs_virial = draw(&seed, 0, 1)};
        }
        Horizon horizon = {.cycle_steps = draw(&seed, 1, 50), .most_steps = draw(&seed, 1, 16)};
        Cursor cursor = {draw(&seed, 0, 1) * (INT64_C(1) << 40) + draw(&seed, 0, 99), ON_STEP, 0};
        for (int pause = 0, row_every = draw(&seed, 1, 60); pause < 3; pause++) {
            horizon.last_step = cursor.step + draw(&seed, 1, 120);
            cursor = follow(cursor, horizon, &couplings, row_every);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_step_does_its_work_once)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
