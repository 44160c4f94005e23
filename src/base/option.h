/* The description of one option: its name, the values that it takes, and the field that it sets. The parser
 * of the command line works from tables of these, and so do the files and reports that hold settings. */
#ifndef SLABMD_BASE_OPTION_H
#define SLABMD_BASE_OPTION_H

#include <stddef.h>

typedef enum {
    OPTION_FLAG,     /* bool; takes no value */
    OPTION_SWITCH,   /* bool, from "on" or "off" */
    OPTION_TEXT,     /* const char *, not empty */
    OPTION_INTEGER,  /* int64_t, from `least` to `most` */
    OPTION_REAL,     /* double, from `least` to `most` */
    OPTION_POSITIVE, /* double, likewise, but above 0 */
    OPTION_BY_AXIS,  /* double[3], likewise; the command line gives one number for all three */
    OPTION_SEED,     /* uint64_t */
    OPTION_CHOICE,   /* int or enum: the word's place in `value`, which reads "a|b|c" */
    OPTION_SET,      /* unsigned: bit n for the nth word of `value`, which reads "a,b,c" */
    OPTION_TRIPLE    /* int[3], each at least 1, from "AxBxC"; zeros from "auto", if `value` offers that */
} OptionType;

typedef struct {
    const char *name;  /* with its dashes; null ends a table */
    const char *value; /* as the help shows it; null for a flag */
    OptionType type;
    size_t offset; /* of the field that it sets */
    const char *help;
    double least, most;
    int section; /* for a table that the help shows in parts */
} Option;

#endif
