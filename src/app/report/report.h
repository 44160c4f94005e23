/* The JSON report (docs/running.md). Local: rank 0 writes it. */
#ifndef SLABMD_APP_REPORT_REPORT_H
#define SLABMD_APP_REPORT_REPORT_H

#include "app/report/json.h"
#include "app/report/outcome.h"

/* Its parts, as members of the open object. */
void report_job(Json *json, const Machine *machine);
void report_seat(Json *json, const Seat *seat);
void report_verdict(Json *json, const Error *verdict, const char *unless_pass);
void report_run(Json *json, const Outcome *outcome, bool passed);

/* The job and the run together. One that has not passed has neither a checksum nor a speed. */
void report_outcome(Json *json, const Outcome *outcome, bool passed);

#endif
