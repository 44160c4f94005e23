/* When and how this program was started, and what it was built from: what it takes to repeat a report. */
#ifndef SLABMD_APP_REPORT_PROVENANCE_H
#define SLABMD_APP_REPORT_PROVENANCE_H

#include "app/report/json.h"

void provenance_note(int argc, char *const *argv); /* first thing; the arguments must stay */
void provenance_report(Json *json);                /* `date` and `command`, as members of the open object */

/* The commit of the sources, ending in "-modified" if they had been edited. Null if it is not known. */
const char *build_commit(void);

#endif
