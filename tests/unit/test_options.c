/* The option parser, through the tables of `run`, and the fingerprints that `bench --expect` reads. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "app/bench/bench_fingerprint.h"
#include "app/cli/commands.h"
#include "app/cli/run.h"

enum { MOST_WORDS = 64, LINE_SIZE = 1024 };

static const char full_line[] =
    "in.h5 --steps 1e3 --dt=0.002 --thermostat bussi --temperature 0 --seed 18446744073709551615 "
    "--replicate 2x3x4 --trajectory t.h5md --write force,position --append --balance off --isa avx2 "
    "--skin=0 --explain --trace t.json --warmup 1 --warmup 20";

static RunRequest request;
static Error error;
static const Overrides *const overrides = &request.options.overrides;
static const Settings *const asked = &request.options.overrides.changes.values;

/* Splits the line at spaces. Each word gets an allocation of its own, so that a sanitizer sees a read past
 * its end. */
static bool parse(const char *line) {
    static char *words[MOST_WORDS];
    int count = 0;
    for (; *line && count < MOST_WORDS; count++) {
        size_t length = strcspn(line, " ");
        free(words[count]);
        words[count] = strndup(line, length);
        assert_non_null(words[count]);
        line += length + (line[length] == ' ');
    }
    error = (Error){0};
    return run_request_parse(&request, count, words, &error);
}

static void assert_refused(const char *line, const char *words) {
    if (parse(line) || error.status != STATUS_INPUT || !strstr(error.message, words))
        fail_msg("'%s' gave '%s', not '%s'", line, error.message, words);
}

static void every_type_of_value_is_read(void **state) {
    (void)state;
    assert_true(parse(full_line));
    assert_string_equal(request.job.outputs.input, "in.h5");
    assert_int_equal(asked->steps, 1000);
    assert_true(asked->dt == 0.002 && asked->temperature == 0 && request.job.engine.simulation.skin == 0);
    assert_int_equal(asked->thermostat, THERMOSTAT_BUSSI);
    assert_true(IS_CHANGED(&overrides->changes, seed) && asked->seed == UINT64_MAX);
    assert_memory_equal(overrides->copies, ((int[]){2, 3, 4}), sizeof overrides->copies);
    assert_string_equal(request.job.outputs.paths[OUTPUT_TRAJECTORY], "t.h5md");
    assert_int_equal(asked->outputs.write, WRITE_FORCE | WRITE_POSITION);
    assert_true(request.job.outputs.append && request.job.engine.explain &&
                request.job.engine.simulation.trace && !request.job.engine.simulation.balance);
    assert_int_equal(request.job.engine.machine.isa, ISA_AVX2);
    assert_int_equal(request.options.warmup, 20);
}

static void what_is_not_given_is_left_to_the_file(void **state) {
    (void)state;
    assert_true(parse("-- --odd.h5"));
    assert_string_equal(request.job.outputs.input, "--odd.h5");
    assert_true(overrides->changes.rows == 0 && overrides->friction < 0);
    assert_true(request.job.engine.simulation.balance && request.job.engine.simulation.skin < 0);
}

static void bad_values_are_refused_by_name(void **state) {
    (void)state;
    static const char *const cases[][2] = {{"--steps", "-1"},
                                           {"--steps", "1.5"},
                                           {"--steps", "10x"},
                                           {"--steps", "1e99"},
                                           {"--steps", ""},
                                           {"--dt", "0"},
                                           {"--dt", "nan"},
                                           {"--dt", "inf"},
                                           {"--dt", "0,002"},
                                           {"--temperature", "-1"},
                                           {"--seed", "-1"},
                                           {"--seed", "18446744073709551616"},
                                           {"--replicate", "2x2"},
                                           {"--replicate", "2x2x2x"},
                                           {"--replicate", "0x1x1"},
                                           {"--replicate", "1x-1x1"},
                                           {"--backend", "cpu|cuda"},
                                           {"--replicate", "4294967297x1x1"},
                                           {"--write", "position,"},
                                           {"--write", "pos"},
                                           {"--balance", "yes"},
                                           {"--report", ""},
                                           {"--append", "1"},
                                           {"--ewald-tolerance", "1e-7"},
                                           {"--trajectory-every", "0"}};
    for (size_t n = 0; n < sizeof cases / sizeof *cases; n++) {
        char line[LINE_SIZE], expected[LINE_SIZE];
        snprintf(line, sizeof line, "in.h5 %s=%s", cases[n][0], cases[n][1]);
        snprintf(expected, sizeof expected, "%s takes", cases[n][0]);
        assert_refused(line, expected);
    }
}

static void missing_and_surplus_words_are_refused(void **state) {
    (void)state;
    assert_refused("--steps 1", "needs SYSTEM.h5");
    assert_refused("a.h5 b.h5", "'b.h5' is one argument too many");
    assert_refused("in.h5 --steps", "--steps needs a value");
    assert_refused("in.h5 --report --append", "--report needs a value");
    assert_refused("in.h5 --fields-every 5", "needs --fields FILE");
    assert_refused("in.h5 --append --overwrite", "contradict");
}

static void a_mistyped_option_gets_a_suggestion(void **state) {
    (void)state;
    assert_refused("in.h5 --setps 1", "did you mean --steps?");
    assert_refused("in.h5 -steps 1", "did you mean --steps?");
    assert_refused("in.h5 --temp=1", "did you mean --temperature?");
    assert_refused("in.h5 --trajectory_every 1", "did you mean --trajectory-every?");
    assert_refused("in.h5 --zebra", "see 'slabmd run --help'");
}

static void mutate(char line[LINE_SIZE], unsigned short seed[3]) {
    static const char likely[] = "-=, x.e019";
    size_t length = strlen(line);
    if (length == 0)
        return;
    size_t at = nrand48(seed) % length, run = 1 + nrand48(seed) % (length - at);
    long how = nrand48(seed) % 4;
    if (how == 0)
        line[at] = (char)(1 + nrand48(seed) % 255);
    else if (how == 1)
        line[at] = likely[nrand48(seed) % (sizeof likely - 1)];
    else if (how == 2)
        memmove(line + at, line + at + run, length + 1 - at - run);
    else if (length + run < LINE_SIZE)
        memmove(line + at + run, line + at, length + 1 - at); /* repeats a piece */
}

static void mutated_arguments_are_refused_or_valid(void **state) {
    (void)state;
    unsigned short seed[3] = {6, 28, 496};
    int accepted = 0, trials = 6000;
    for (int trial = 0; trial < trials; trial++) {
        char line[LINE_SIZE];
        memcpy(line, full_line, sizeof full_line);
        for (int n = 0; n <= trial % 3; n++)
            mutate(line, seed);
        if (!parse(line)) {
            assert_true(error.status == STATUS_INPUT && error.message[0]);
            continue;
        }
        accepted++;
        assert_true(request.job.outputs.input && asked->steps >= 0 && request.options.warmup >= 0);
        assert_true(isfinite(asked->dt) && (asked->dt > 0) == IS_CHANGED(&overrides->changes, dt));
        assert_true(overrides->copies[0] > 0 && overrides->copies[1] > 0 && overrides->copies[2] > 0);
        assert_in_range(asked->thermostat, 0, THERMOSTAT_BUSSI);
        assert_in_range(asked->outputs.write, IS_CHANGED(&overrides->changes, outputs.write),
                        WRITE_POSITION | WRITE_VELOCITY | WRITE_FORCE);
    }
    assert_in_range(accepted, trials / 50, trials / 2);
}

static void a_fingerprint_that_is_read_is_written_the_same(void **state) {
    (void)state;
    static const char list[] =
        "lj-000001-abcdef-123456-0123456789abcdef,water-ffffff-000000-00000a-ffffffffffffffff";
    BenchFingerprint fingerprint;
    assert_true(bench_fingerprint_find(list, "water", &fingerprint) && fingerprint.settings == 10 &&
                fingerprint.checksum == UINT64_MAX);
    assert_true(bench_fingerprint_find(list, "chain", &fingerprint) && !fingerprint.workload[0]);
    unsigned short seed[3] = {2, 3, 5};
    for (int trial = 0; trial < 20000; trial++) {
        char line[LINE_SIZE], text[FINGERPRINT_SIZE];
        memcpy(line, list, sizeof list);
        mutate(line, seed);
        if (bench_fingerprint_find(line, "lj", &fingerprint) && fingerprint.workload[0]) {
            bench_fingerprint_format(&fingerprint, text);
            assert_non_null(strstr(line, text));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_type_of_value_is_read),
                                       cmocka_unit_test(what_is_not_given_is_left_to_the_file),
                                       cmocka_unit_test(bad_values_are_refused_by_name),
                                       cmocka_unit_test(missing_and_surplus_words_are_refused),
                                       cmocka_unit_test(a_mistyped_option_gets_a_suggestion),
                                       cmocka_unit_test(mutated_arguments_are_refused_or_valid),
                                       cmocka_unit_test(a_fingerprint_that_is_read_is_written_the_same)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
