#include "app/run/default_names.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/paths.h"

/* A file's name may have 255 bytes, and must leave room for ".run123.checkpoint.h5.partial". */
enum { LONGEST_STEM = 220, MOST_FAILURES = 3 };

static const char *const endings[OUTPUT_KINDS] = {
    [OUTPUT_CHECKPOINT] = ".checkpoint.h5", [OUTPUT_TRAJECTORY] = ".h5md", [OUTPUT_LOG] = ".csv"};

/* The part of the input's path with which a default name begins: its folder if need be, and its stem. */
typedef struct {
    const char *text;
    int length;
} Stem;

static void drop_ending(Stem *stem, const char *ending) {
    int length = (int)strlen(ending);
    if (stem->length > length && strncmp(stem->text + stem->length - length, ending, length) == 0)
        stem->length -= length;
}

static Stem stem_of(const char *input, bool keeps_folder) {
    const char *name = path_base_name(input);
    Stem stem = {name, (int)strlen(name)};
    drop_ending(&stem, ".hdf5");
    drop_ending(&stem, ".h5");
    drop_ending(&stem, ".checkpoint");
    if (stem.length > LONGEST_STEM)
        stem.length = LONGEST_STEM;
    return keeps_folder ? (Stem){input, (int)(name - input) + stem.length} : stem;
}

/* So that the run after protein.run2 is protein.run3. */
static Stem without_number(Stem stem) {
    Stem bare = stem;
    while (bare.length > 0 && isdigit((unsigned char)bare.text[bare.length - 1]))
        bare.length--;
    int digits_start = bare.length;
    drop_ending(&bare, ".run");
    return digits_start < stem.length && bare.length < digits_start ? bare : stem;
}

/* The first name has no number. The caller frees the result. */
static char *name_of(Stem stem, int number, OutputKind kind) {
    char *name = NULL;
    if (number > 1)
        stem = without_number(stem);
    if ((number > 1 ? asprintf(&name, "%.*s.run%d%s", stem.length, stem.text, number, endings[kind])
                    : asprintf(&name, "%.*s%s", stem.length, stem.text, endings[kind])) < 0)
        fail_machine("out of memory for a file's name");
    return name;
}

/* Whether anything has the name, or with `suffix` the name of its lock file or draft. */
static bool exists(Stem stem, int number, OutputKind kind, const char *suffix) {
    struct stat status;
    char *name = name_of(stem, number, kind), *whole = path_followed(name, suffix);
    bool found = lstat(name, &status) == 0 || lstat(whole, &status) == 0;
    free(name);
    free(whole);
    return found;
}

/* Files of kinds that this run does not write count too, or one stem would hold the files of two runs. */
static bool is_taken(const Outputs *outputs, Stem stem, int number, const char *suffix) {
    for (OutputKind kind = 0; kind < OUTPUT_KINDS; kind++)
        if (endings[kind] && !outputs->paths[kind] && exists(stem, number, kind, suffix))
            return true;
    return false;
}

static void give_up(Outputs *outputs, unsigned kinds) {
    for (OutputKind kind = 0; kind < OUTPUT_KINDS; kind++)
        if (kinds >> kind & 1)
            output_release(outputs, kind);
}

static bool reserve_all(Outputs *outputs, unsigned kinds, Stem stem, int number, unsigned flags,
                        Error *error) {
    for (OutputKind kind = 0; kind < OUTPUT_KINDS; kind++) {
        if (!(kinds >> kind & 1))
            continue;
        outputs->paths[kind] = outputs->default_names[kind] = name_of(stem, number, kind);
        if (!output_reserve(outputs, kind, flags, error)) {
            give_up(outputs, kinds);
            return false;
        }
    }
    return true;
}

/* Another job may have finished, and let go of the names, between the look at them and the locking. */
static bool are_still_free(Outputs *outputs, unsigned kinds, Stem stem, int number) {
    for (OutputKind kind = 0; kind < OUTPUT_KINDS; kind++) {
        if (kinds >> kind & 1 && exists(stem, number, kind, "")) {
            give_up(outputs, kinds);
            return false;
        }
    }
    return true;
}

/* A few failures that no file explains mean that the folder takes no files. */
static bool find_free_names(Outputs *outputs, unsigned kinds, Stem stem, Error *cause) {
    for (int number = 1, failures = 0; failures < MOST_FAILURES; number++) {
        if (is_taken(outputs, stem, number, ""))
            continue;
        *cause = (Error){0};
        if (reserve_all(outputs, kinds, stem, number, LOCK_AT_ONCE, cause) &&
            are_still_free(outputs, kinds, stem, number))
            return true;
        failures += !is_taken(outputs, stem, number, ".lock") && !is_taken(outputs, stem, number, ".partial");
    }
    return false;
}

bool outputs_name_anew(Outputs *outputs, unsigned kinds, Error *error) {
    Error here = {0};
    return find_free_names(outputs, kinds, stem_of(outputs->input, false), &here) ||
           find_free_names(outputs, kinds, stem_of(outputs->input, true), &(Error){0}) ||
           error_set(error, here.status == STATUS_MACHINE ? STATUS_MACHINE : STATUS_INPUT, "%s",
                     here.message);
}

bool outputs_name_as_before(Outputs *outputs, unsigned kinds, bool renews_input, Error *error) {
    const unsigned checkpoint = kinds & 1U << OUTPUT_CHECKPOINT;
    Stem stem = stem_of(outputs->input, access(".", W_OK) != 0);
    char *name = name_of(stem, 1, OUTPUT_CHECKPOINT);
    bool is_renewed = renews_input && outputs->may_renew_input && path_is_same(name, outputs->input);
    free(name);
    return reserve_all(outputs, is_renewed ? kinds : kinds & ~checkpoint, stem, 1, 0, error) &&
           (is_renewed || !checkpoint || outputs_name_anew(outputs, checkpoint, error));
}
