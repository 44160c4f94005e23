/* The JSON writer's output, byte for byte. tests/files/test_report.py gives whole reports to a real parser.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "app/report/json.h"

static char text[1024];

static Json begin(void) {
    Json json = {.stream = fmemopen(text, sizeof text, "w")};
    assert_non_null(json.stream);
    return json;
}

static const char *end(Json *json) {
    assert_int_equal(fclose(json->stream), 0);
    return text;
}

static const char *quoted(const char *string) {
    Json json = begin();
    json_string(&json, NULL, string);
    return end(&json);
}

static const char *number(double value) {
    Json json = begin();
    json_number(&json, NULL, value);
    return end(&json);
}

static void values_nest_with_commas_between_them(void **state) {
    (void)state;
    Json json = begin();
    json_open(&json, NULL, '{');
    json_open(&json, "empty", '[');
    json_close(&json, ']');
    json_open_row(&json, "row", '{');
    json_numbers(&json, "pair", (double[]){1, 0.5}, 2);
    json_boolean(&json, "yes", true);
    json_close(&json, '}');
    json_integer(&json, "least", INT64_MIN);
    json_unsigned(&json, "most", UINT64_MAX);
    json_string(&json, "nothing", NULL);
    json_close(&json, '}');
    assert_string_equal(end(&json), "{\n"
                                    "  \"empty\": [],\n"
                                    "  \"row\": {\"pair\": [1, 0.5], \"yes\": true},\n"
                                    "  \"least\": -9223372036854775808,\n"
                                    "  \"most\": 18446744073709551615,\n"
                                    "  \"nothing\": null\n"
                                    "}\n");
}

static void quotes_and_control_characters_are_escaped(void **state) {
    (void)state;
    assert_string_equal(quoted("a\"b\\c\n\x01"), "\"a\\\"b\\\\c\\u000a\\u0001\"");
}

static void utf8_passes_and_other_bytes_are_replaced(void **state) {
    (void)state;
    assert_string_equal(quoted("Å水💧"), "\"Å水💧\"");
    assert_string_equal(quoted("caf\xe9!"), "\"caf\\ufffd!\"");                          /* Latin-1 */
    assert_string_equal(quoted("\xe6\xb0"), "\"\\ufffd\\ufffd\"");                       /* cut short */
    assert_string_equal(quoted("\xc0\xaf"), "\"\\ufffd\\ufffd\"");                       /* overlong */
    assert_string_equal(quoted("\xed\xa0\x80"), "\"\\ufffd\\ufffd\\ufffd\"");            /* a surrogate */
    assert_string_equal(quoted("\xf4\x90\x80\x80"), "\"\\ufffd\\ufffd\\ufffd\\ufffd\""); /* beyond Unicode */
}

static void numbers_that_are_not_finite_become_null(void **state) {
    (void)state;
    assert_string_equal(number(NAN), "null");
    assert_string_equal(number(-INFINITY), "null");
}

static void numbers_are_short_and_read_back_exactly(void **state) {
    (void)state;
    assert_string_equal(number(0.005), "0.005");
    unsigned short seed[3] = {1, 2, 3};
    for (int exponent = -1000; exponent <= 1000; exponent++) {
        double value = ldexp(erand48(seed) - 0.5, exponent) / 3;
        assert_true(strtod(number(value), NULL) == value);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(values_nest_with_commas_between_them),
                                       cmocka_unit_test(quotes_and_control_characters_are_escaped),
                                       cmocka_unit_test(utf8_passes_and_other_bytes_are_replaced),
                                       cmocka_unit_test(numbers_that_are_not_finite_become_null),
                                       cmocka_unit_test(numbers_are_short_and_read_back_exactly)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
