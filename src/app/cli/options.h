/* The command line. A command lists its options in tables, and one parser reads them, so the help, the checks
 * and the suggestions for a mistyped name cannot drift apart. Nothing here needs MPI. */
#ifndef SLABMD_APP_CLI_OPTIONS_H
#define SLABMD_APP_CLI_OPTIONS_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "base/error.h"
#include "base/option.h"

typedef struct {
    const char *title; /* null to go on under the title before */
    const Option *options;
    size_t offset; /* of the struct that the table's offsets refer to */
    int section;   /* the group has only the table's options of this section */
} OptionGroup;

enum { MAX_OPTION_GROUPS = 8, MAX_OPERANDS = 8, MAX_GIVEN = 128 };

typedef struct {
    const char *name, *summary, *description, *examples;
    const char *operand; /* as the help shows it */
    int least_operands, most_operands;
    OptionGroup groups[MAX_OPTION_GROUPS];
} Syntax;

/* What a command line has beside the values of its options. */
typedef struct {
    int count;
    const char *words[MAX_OPERANDS]; /* the arguments that are not options */
    int given_count;
    size_t given[MAX_GIVEN]; /* the offsets of the fields that were set, each once */
} Operands;

/* Sets the fields of `values` that the arguments name, and leaves the others alone. The last of a repeated
 * option counts, and all that follows "--" is an operand. */
bool options_parse(const Syntax *syntax, int count, char *const *arguments, void *values, Operands *operands,
                   Error *error);

/* Whether an option has set the field at this offset of `values`. */
bool options_have_set(const Operands *operands, size_t offset);

void options_print_help(const Syntax *syntax, FILE *stream);

#endif
