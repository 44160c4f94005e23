#include "app/cli/options.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "app/cli/suggestion.h"
#include "base/words.h"

enum { HELP_COLUMN = 28 };

static bool read_real(const char *text, double *value) {
    char *end = NULL;
    *value = strtod(text, &end);
    return end != text && *end == '\0' && isfinite(*value);
}

/* Digits only: strtoull() alone would take "-1" for a very large number. */
static bool read_digits(const char *text, const char **rest, uint64_t *value) {
    char *end = NULL;
    errno = 0;
    *value = strtoull(text, &end, 10);
    *rest = end;
    return isdigit((unsigned char)*text) && errno == 0;
}

static bool read_triple(const char *text, int triple[3]) {
    for (int axis = 0; axis < 3; axis++, text++) {
        uint64_t count = 0;
        if (!read_digits(text, &text, &count) || count < 1 || count > INT32_MAX ||
            *text != (axis < 2 ? 'x' : '\0'))
            return false;
        triple[axis] = (int)count;
    }
    return true;
}

static bool offers_auto(const Option *option) {
    return words_find(option->value, "auto", strlen("auto")) >= 0;
}

static bool read_value(const Option *option, const char *text, void *field) {
    double number = 0;
    switch (option->type) {
    case OPTION_FLAG:
        *(bool *)field = true;
        return true;
    case OPTION_SWITCH:
        *(bool *)field = strcmp(text, "on") == 0;
        return *(bool *)field || strcmp(text, "off") == 0;
    case OPTION_TEXT:
        *(const char **)field = text;
        return *text != '\0';
    case OPTION_INTEGER: /* read as a real, so that 1e6 will do; every `most` is below 2^53 */
        if (!read_real(text, &number) || number != floor(number) || number < option->least ||
            number > option->most)
            return false;
        *(int64_t *)field = (int64_t)number;
        return true;
    case OPTION_REAL:
    case OPTION_POSITIVE:
    case OPTION_BY_AXIS:
        if (!read_real(text, &number) || number < option->least || number > option->most)
            return false;
        for (int n = 0; n < (option->type == OPTION_BY_AXIS ? 3 : 1); n++)
            ((double *)field)[n] = number;
        return option->type != OPTION_POSITIVE || number > 0;
    case OPTION_SEED:
        return read_digits(text, &text, field) && *text == '\0';
    case OPTION_CHOICE:
        *(int *)field = words_find(option->value, text, strlen(text));
        return *(int *)field >= 0;
    case OPTION_SET:
        return words_read_set(option->value, text, field);
    case OPTION_TRIPLE:
        memset(field, 0, sizeof(int[3]));
        return (offers_auto(option) && strcmp(text, "auto") == 0) || read_triple(text, field);
    }
    return false;
}

static bool refuse_value(const Option *option, const char *text, Error *error) {
    char wanted[160];
    if (option->type == OPTION_INTEGER)
        snprintf(wanted, sizeof wanted, "a whole number from %.10g to %.10g", option->least, option->most);
    else if (option->type == OPTION_REAL || option->type == OPTION_BY_AXIS)
        snprintf(wanted, sizeof wanted, "a number from %g to %g", option->least, option->most);
    else if (option->type == OPTION_POSITIVE)
        snprintf(wanted, sizeof wanted, "a number above 0 and up to %g", option->most);
    else if (option->type == OPTION_SEED)
        snprintf(wanted, sizeof wanted, "a whole number from 0 to %" PRIu64, UINT64_MAX);
    else if (option->type == OPTION_TRIPLE)
        snprintf(wanted, sizeof wanted, "three counts of 1 or more, such as 2x2x4%s",
                 offers_auto(option) ? ", or auto" : "");
    else if (option->type == OPTION_TEXT)
        snprintf(wanted, sizeof wanted, "a %s", option->value);
    else
        snprintf(wanted, sizeof wanted, "%s of %s", option->type == OPTION_SET ? "some" : "one",
                 option->value);
    if (!text)
        return error_set(error, STATUS_INPUT, "%s needs a value: %s", option->name, wanted);
    return error_set(error, STATUS_INPUT, "%s takes %s, not '%.200s'", option->name, wanted, text);
}

static const Option *find_option(const Syntax *syntax, const char *name, size_t *offset, Error *error) {
    Suggestion suggestion = {.typed = name};
    suggestion_consider(&suggestion, "--help");
    for (int g = 0; g < MAX_OPTION_GROUPS; g++)
        for (const Option *option = syntax->groups[g].options; option && option->name; option++) {
            if (option->section != syntax->groups[g].section)
                continue;
            if (strcmp(option->name, name) == 0) {
                *offset = syntax->groups[g].offset + option->offset;
                return option;
            }
            suggestion_consider(&suggestion, option->name);
        }
    if (suggestion.best)
        error_set(error, STATUS_INPUT, "unknown option %s; did you mean %s?", name, suggestion.best);
    else
        error_set(error, STATUS_INPUT, "unknown option %s; see 'slabmd %s --help'", name, syntax->name);
    return NULL;
}

bool options_have_set(const Operands *operands, size_t offset) {
    for (int n = 0; n < operands->given_count; n++)
        if (operands->given[n] == offset)
            return true;
    return false;
}

/* Returns how many arguments it used, or 0 on an error. `next` is null after the last argument. */
static int parse_option(const Syntax *syntax, const char *argument, const char *next, void *values,
                        Operands *operands, Error *error) {
    char name[LONGEST_WORD + 1];
    const char *equals = strchr(argument, '=');
    snprintf(name, sizeof name, "%.*s", (int)strcspn(argument, "="), argument);
    size_t offset = 0;
    const Option *option = find_option(syntax, name, &offset, error);
    if (!option)
        return 0;
    if (option->type == OPTION_FLAG && equals)
        return error_set(error, STATUS_INPUT, "%s takes no value", name);

    bool uses_next = option->type != OPTION_FLAG && !equals;
    /* In "--report --append" the file's name was forgotten. */
    if (uses_next && (!next || strncmp(next, "--", 2) == 0))
        return refuse_value(option, NULL, error);
    const char *text = equals ? equals + 1 : uses_next ? next : "";
    if (!read_value(option, text, (char *)values + offset))
        return refuse_value(option, text, error);
    if (!options_have_set(operands, offset) && operands->given_count < MAX_GIVEN)
        operands->given[operands->given_count++] = offset;
    return 1 + uses_next;
}

bool options_parse(const Syntax *syntax, int count, char *const *arguments, void *values, Operands *operands,
                   Error *error) {
    bool only_operands = false;
    operands->count = operands->given_count = 0;
    for (int n = 0, used = 1; n < count; n += used) {
        const char *argument = arguments[n];
        used = 1;
        if (!only_operands && strcmp(argument, "--") == 0)
            only_operands = true;
        else if (!only_operands && argument[0] == '-')
            used = parse_option(syntax, argument, n + 1 < count ? arguments[n + 1] : NULL, values, operands,
                                error);
        else if (operands->count < syntax->most_operands)
            operands->words[operands->count++] = argument;
        else
            return error_set(error, STATUS_INPUT, "'%.200s' is one argument too many for 'slabmd %s %s'",
                             argument, syntax->name, syntax->operand);
        if (!used)
            return false;
    }
    if (operands->count < syntax->least_operands)
        return error_set(error, STATUS_INPUT, "%s needs %s; see 'slabmd %s --help'", syntax->name,
                         syntax->operand, syntax->name);
    return true;
}

void options_print_help(const Syntax *syntax, FILE *stream) {
    fprintf(stream, "Usage: slabmd %s %s%s\n\n%s\n", syntax->name, syntax->operand,
            syntax->groups[0].options ? " [options]" : "", syntax->description);
    for (int g = 0; g < MAX_OPTION_GROUPS && syntax->groups[g].options; g++) {
        if (syntax->groups[g].title)
            fprintf(stream, "\n%s:\n", syntax->groups[g].title);
        for (const Option *option = syntax->groups[g].options; option->name; option++) {
            if (option->section != syntax->groups[g].section)
                continue;
            int column = fprintf(stream, "  %s %s", option->name, option->value ? option->value : "");
            if (column >= HELP_COLUMN)
                fprintf(stream, "\n%*s%s\n", HELP_COLUMN, "", option->help);
            else
                fprintf(stream, "%*s%s\n", HELP_COLUMN - column, "", option->help);
        }
    }
    fprintf(stream, "\nExamples:\n%s", syntax->examples);
}
