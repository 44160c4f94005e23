#include "app/run/default_names.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/paths.h"
#include "model/model.h"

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

static Stem stem_of(const char *input, bool keeps_folder, bool has_stages) {
    const char *name = path_base_name(input);
    Stem stem = {name, (int)strlen(name)};
    drop_ending(&stem, ".hdf5");
    drop_ending(&stem, ".h5");
    drop_ending(&stem, ".checkpoint");
    stem.length = lesser(stem.length, has_stages ? LONGEST_STEM - STAGE_NAME_SIZE : LONGEST_STEM);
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
static char *name_of(Stem stem, int number, const char *stage, OutputKind kind) {
    char *name = NULL, run[32] = "";
    if (number > 1) {
        stem = without_number(stem);
        snprintf(run, sizeof run, ".run%d", number);
    }
    if (asprintf(&name, "%.*s%s%s%s%s", stem.length, stem.text, run, stage ? "." : "", stage ? stage : "",
                 endings[kind]) < 0)
        fail_machine("out of memory for a file's name");
    return name;
}

/* Names that are chosen together, and the stem and number that are being tried for them. */
typedef struct {
    const Naming *begin, *end;
    Stem stem;
    int number;
} Attempt;

/* Declares `naming` and `kind`. */
#define FOR_OUTPUTS(attempt)                                                         \
    for (const Naming *naming = (attempt)->begin; naming < (attempt)->end; naming++) \
        for (OutputKind kind = 0; kind < OUTPUT_KINDS; kind++)

/* Whether anything has the name, or with `suffix` the name of its lock file or draft. */
static bool exists(const Attempt *attempt, const Naming *naming, OutputKind kind, const char *suffix) {
    struct stat status;
    char *name = name_of(attempt->stem, attempt->number, naming->stage, kind);
    char *whole = path_followed(name, suffix);
    bool found = lstat(name, &status) == 0 || lstat(whole, &status) == 0;
    free(name);
    free(whole);
    return found;
}

/* Files of kinds that this run does not write count too, or one stem would hold the files of two runs. */
static bool is_taken(const Attempt *attempt, const char *suffix) {
    FOR_OUTPUTS(attempt) {
        if (endings[kind] && !naming->outputs->paths[kind] && exists(attempt, naming, kind, suffix))
            return true;
    }
    return false;
}

static void give_up(const Attempt *attempt) {
    FOR_OUTPUTS(attempt) {
        if (naming->kinds >> kind & 1)
            output_release(naming->outputs, kind);
    }
}

/* `skipped` has a bit for each kind that is left for later. */
static bool reserve_all(const Attempt *attempt, unsigned skipped, unsigned flags, Error *error) {
    FOR_OUTPUTS(attempt) {
        Outputs *outputs = naming->outputs;
        if (!((naming->kinds & ~skipped) >> kind & 1))
            continue;
        outputs->paths[kind] = outputs->default_names[kind] =
            name_of(attempt->stem, attempt->number, naming->stage, kind);
        if (!output_reserve(outputs, kind, flags, error)) {
            give_up(attempt);
            return false;
        }
    }
    return true;
}

/* Another job may have finished, and let go of the names, between the look at them and the locking. */
static bool are_still_free(const Attempt *attempt) {
    FOR_OUTPUTS(attempt) {
        if (naming->kinds >> kind & 1 && exists(attempt, naming, kind, "")) {
            give_up(attempt);
            return false;
        }
    }
    return true;
}

/* A few failures that no file explains mean that the folder takes no files. */
static bool find_free_names(const Naming *namings, int count, bool keeps_folder, Error *cause) {
    Attempt attempt = {namings, namings + count, stem_of(namings->outputs->input, keeps_folder, count > 1),
                       1};
    for (int failures = 0; failures < MOST_FAILURES; attempt.number++) {
        if (is_taken(&attempt, ""))
            continue;
        *cause = (Error){0};
        if (reserve_all(&attempt, 0, LOCK_AT_ONCE, cause) && are_still_free(&attempt))
            return true;
        failures += !is_taken(&attempt, ".lock") && !is_taken(&attempt, ".partial");
    }
    return false;
}

static bool name_anew(const Naming *namings, int count, Error *error) {
    Error here = {0};
    return find_free_names(namings, count, false, &here) ||
           find_free_names(namings, count, true, &(Error){0}) ||
           error_set(error, here.status == STATUS_MACHINE ? STATUS_MACHINE : STATUS_INPUT, "%s",
                     here.message);
}

bool outputs_name_anew(Outputs *outputs, unsigned kinds, Error *error) {
    return name_anew(&(Naming){outputs, kinds, NULL}, 1, error);
}

bool outputs_name_together(const Naming *namings, int count, bool renews_input, Error *error) {
    Outputs *common = namings[count - 1].outputs;
    if (!common->append)
        return name_anew(namings, count, error);
    const unsigned checkpoint = namings[count - 1].kinds & 1U << OUTPUT_CHECKPOINT;
    Attempt attempt = {namings, namings + count, stem_of(common->input, access(".", W_OK) != 0, count > 1),
                       1};
    char *name = name_of(attempt.stem, 1, NULL, OUTPUT_CHECKPOINT);
    bool is_renewed = renews_input && common->may_renew_input && path_is_same(name, common->input);
    free(name);
    return reserve_all(&attempt, is_renewed ? 0 : checkpoint, 0, error) &&
           (is_renewed || !checkpoint || outputs_name_anew(common, checkpoint, error));
}
