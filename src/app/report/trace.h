/* A timeline in Chrome's trace event format, which Perfetto opens: a process per rank, with one track for the
 * phases and one for the messages in flight. Rank 0 writes it, holding one rank's spans at a time. */
#ifndef SLABMD_APP_REPORT_TRACE_H
#define SLABMD_APP_REPORT_TRACE_H

#include "app/report/outcome.h"

/* Collective; the Error is rank 0's alone. */
bool trace_write(const char *path, const Timings *timings, const Outcome *outcome, Error *error);

#endif
