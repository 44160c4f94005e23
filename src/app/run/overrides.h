/* Changing the physics that a file has stored, as the options of a run ask. Most settings simply take their
 * new values. The rules here are for those that depend on each other, and refuse a change that would have no
 * effect. Every call is local, and `input` names the file in messages. */
#ifndef SLABMD_APP_RUN_OVERRIDES_H
#define SLABMD_APP_RUN_OVERRIDES_H

#include "model/model.h"

typedef struct {
    SettingChanges changes;
    double friction, ewald_tolerance; /* negative if not given */
    double strain_rate;               /* NaN if not given */
    bool new_velocities;
    bool may_be_idle; /* a change that has no effect is no mistake, as another stage may have a use for it */
    int copies[3];    /* which the model has been loaded with */
} Overrides;

/* What leaves a system as it is. Zeros would not: a strain rate of 0 removes the stored strain. */
#define NO_OVERRIDES \
    ((Overrides){.friction = -1, .ewald_tolerance = -1, .strain_rate = NAN, .copies = {1, 1, 1}})

bool overrides_apply(const Overrides *overrides, const char *input, Model *model, Error *error);

/* What a checkpoint stores, given the settings that the input had. That is the physics in force, with
 * whatever of the input's was idle in this run, and the outputs that the input asked for. */
Settings settings_to_keep(const Model *model, const Settings *stored);

/* Applies --restraint-scale, unless it is negative. It replaces the stored scale, so a job may repeat it. */
bool scale_restraints(double scale, const char *input, Model *model, Error *error);

#endif
