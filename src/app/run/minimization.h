/* One minimisation, for `slabmd minimize` and for a stage of a study. The calls are collective, unless they
 * say otherwise. */
#ifndef SLABMD_APP_RUN_MINIMIZATION_H
#define SLABMD_APP_RUN_MINIMIZATION_H

#include "app/report/json.h"
#include "app/run/job.h"
#include "md/minimize.h"

typedef struct {
    Stage stage; /* whose model is `still` */
    Model still; /* the one that is simulated, without a thermostat or a barostat */
    Outcome outcome;
    int64_t most_steps;
    double max_time; /* negative for no limit */
    Descent descent;
    bool has_result;
} Minimization;

/* Local. Stops the share's atoms. A tolerance of 0 takes the default, which the job's engine options then
 * hold. The work must not move in memory from now on. */
void minimization_init(Minimization *work, Job *job, const Model *model, Share *share, double tolerance,
                       int64_t most_steps);
void minimization_destroy(Minimization *work);

/* Goes downhill until it has converged, has run out of steps or is stopped. The atoms keep FIRE's velocities
 * until minimization_finish(). The model's stage may say where an earlier one was stopped. */
bool minimization_descend(Minimization *work, Share *share, Error *error);
void minimization_finish(Minimization *work);

/* Local. */
void minimization_show_result(const Minimization *work);
void minimization_report(Json *json, const void *context); /* its own members; the context is the work */

#endif
