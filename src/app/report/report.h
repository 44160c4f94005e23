/* The JSON report (docs/running.md). Local: rank 0 writes it. */
#ifndef SLABMD_APP_REPORT_REPORT_H
#define SLABMD_APP_REPORT_REPORT_H

#include "app/report/json.h"
#include "app/report/outcome.h"

/* A stage's report is these two calls, with any members of the command's own between them. `verdict` is what
 * went wrong, if anything did. Without a result, the report has neither a checksum nor a speed. */
bool report_begin(Json *json, const char *path, const Error *verdict, Error *error);
bool report_end(Json *json, const char *path, const Outcome *outcome, bool has_result, Error *error);

/* Its parts, as members of the open object. */
void report_job(Json *json, const Machine *machine);
void report_seat(Json *json, const Seat *seat);
void report_verdict(Json *json, const Error *verdict, const char *unless_pass);
void report_run(Json *json, const Outcome *outcome, bool passed);

#endif
