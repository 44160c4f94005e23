/* Requests to stop a run cleanly: the signals that schedulers and terminals send, and a limit on the wall
 * time. A signal may reach the ranks at different steps, or reach only one. So it is only noted here, and the
 * engine lets all ranks agree on the step. */
#ifndef SLABMD_APP_RUN_STOPS_H
#define SLABMD_APP_RUN_STOPS_H

#include <stdbool.h>

#include "comm/comm.h"

/* Call this before MPI starts: the time limit counts from here, and an early signal must not kill. */
void stops_listen(void);

double seconds_since_start(void);

/* Local. A negative `max_time` is no limit. */
bool stop_is_requested(double max_time);

/* Collective. The name of a signal that some rank got, or "--max-time", or null if no rank was asked to stop.
 */
const char *stop_cause(const Comm *comm, double max_time);

#endif
