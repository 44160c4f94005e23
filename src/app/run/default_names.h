/* Names for the outputs that a run needs and the command line has not named. From protein.h5 come
 * protein.h5md, protein.csv and protein.checkpoint.h5, in the working folder, or beside the input if that
 * cannot be written. If any of them is taken, all become protein.run2.h5md and so on. The names are locked as
 * they are chosen, so replicas that start at the same moment get different ones. Both calls are for rank 0.
 */
#ifndef SLABMD_APP_RUN_DEFAULT_NAMES_H
#define SLABMD_APP_RUN_DEFAULT_NAMES_H

#include "app/run/outputs.h"

/* `kinds` has a bit for each OutputKind to be named and reserved. No file of the chosen names exists. */
bool outputs_name_anew(Outputs *outputs, unsigned kinds, Error *error);

/* The outputs of one stage, which get its name too: protein.nvt.h5md. `stage` is null for those of the job.
 */
typedef struct {
    Outputs *outputs;
    unsigned kinds;
    const char *stage;
} Naming;

/* Names them all from one stem; the last must be those of the job. They are new, unless the job appends. Then
 * from protein.run2.checkpoint.h5 it goes on with protein.run2.h5md and protein.run2.csv, whether they exist
 * or not. If `renews_input`, an input of such a name is also its checkpoint. */
bool outputs_name_together(const Naming *namings, int count, bool renews_input, Error *error);

#endif
