/* The friction and noise that Langevin's thermostat gives each kind of atom. */
#ifndef SLABMD_MD_INTEGRATE_LANGEVIN_H
#define SLABMD_MD_INTEGRATE_LANGEVIN_H

#include "md/integrate/baths.h"
#include "md/integrate/verlet_formulas.h"

static inline Friction friction_at(const Model *model, double rate, double temperature, unsigned axes) {
    double half = 0.5 * rate * model->settings.dt;
    double decay = (float)((1 - half) / (1 + half)); /* the noise must balance the rounded value */
    return (Friction){(float)decay, (float)sqrt((1 - decay * decay) * model_boltzmann(model) * temperature),
                      ALL_AXES & ~axes};
}

/* Where the temperature changes, this is for a temperature of 1, and the noise is scaled at each step. */
static inline Friction langevin_friction(const Model *model, const Kind *kind) {
    Bath baths[MOST_ITEMS];
    const int count = baths_with(model, BATH_LANGEVIN, baths);
    for (const Bath *bath = baths; bath < baths + count; bath++) {
        const unsigned axes = axes_in_part(model, bath->part, kind);
        if (!axes)
            continue;
        const Timetable table = timetable_of(model, bath);
        const double rate =
            isnan(bath->coupling_time) ? model->types[kind->type].friction : 1 / bath->coupling_time;
        return friction_at(model, rate, table.count || table.ramp.steps ? 1 : table.ramp.from, axes);
    }
    return friction_at(model, 0, 0, 0);
}

#endif
