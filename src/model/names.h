/* What people call the atoms: names that pass from a system file to checkpoints and trajectories, and never
 * reach the engine. One rank keeps them in unnamed temporary files. So they take no memory, and outlast an
 * input that is replaced during the run. io/system/names_file.h reads and writes them. */
#ifndef SLABMD_MODEL_NAMES_H
#define SLABMD_MODEL_NAMES_H

#include <stdint.h>
#include <stdio.h>

enum { NAME_COLUMNS = 4, LONGEST_NAME = 15 };

/* All zero is a system without names. A file is null if the input lacks that column. */
typedef struct {
    int64_t atoms;             /* in the input, of which the system may hold several copies */
    FILE *texts[NAME_COLUMNS]; /* atom, residue, segment and element: strings, each with its closing zero */
    int width[NAME_COLUMNS];   /* the longest string's length */
    FILE *residue_numbers;     /* int32 */
    int64_t residue_span;      /* what each copy adds to the residue numbers of the one before */
} Names;

void names_destroy(Names *names);

#endif
