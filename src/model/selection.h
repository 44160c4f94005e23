/* Some of a system's atoms, as ranges of their rows. */
#ifndef SLABMD_MODEL_SELECTION_H
#define SLABMD_MODEL_SELECTION_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum { MAX_RANGES = 1024 };

typedef struct {
    int32_t first, last;
    int32_t before; /* atoms in earlier ranges */
} RowRange;

/* Without ranges it holds every atom. They are in order, and do not touch. */
typedef struct {
    int count;
    RowRange *ranges;
} Selection;

/* Brings ranges that are in any order, and may overlap, into that form. */
void selection_settle(Selection *selection);

/* From "A-B,C,D-E", both ends included, in any order. False, with STATUS_INPUT, for other text, or for a row
 * that a system of `atoms` atoms lacks. The selection must have room for MAX_RANGES. */
bool selection_parse(Selection *selection, const char *option, const char *text, int64_t atoms, Error *error);

int64_t selection_size(const Selection *selection, int64_t atoms);
int32_t selection_place(const Selection *selection, int32_t id);  /* among the selected; or -1 */
int32_t selection_row(const Selection *selection, int64_t place); /* the inverse of that */
uint64_t selection_hash(const Selection *selection);              /* 0 for every atom */

#endif
