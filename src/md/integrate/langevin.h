/* The friction and noise that Langevin's thermostat gives each kind of atom. */
#ifndef SLABMD_MD_INTEGRATE_LANGEVIN_H
#define SLABMD_MD_INTEGRATE_LANGEVIN_H

#include "md/integrate/verlet_formulas.h"
#include "model/freedom.h"

static inline Friction friction_at(const Model *model, double rate, double temperature, unsigned axes) {
    double half = 0.5 * rate * model->settings.dt;
    double decay = (float)((1 - half) / (1 + half)); /* the noise must balance the rounded value */
    return (Friction){(float)decay, (float)sqrt((1 - decay * decay) * model_boltzmann(model) * temperature),
                      ALL_AXES & ~axes};
}

/* Where the temperature changes, this is for a temperature of 1, and the noise is scaled at each step. */
static inline Friction langevin_friction(const Model *model, const Kind *kind) {
    const double of_type = model->types[kind->type].friction;
    if (model->settings.thermostat == THERMOSTAT_LANGEVIN) {
        const Ramp ramp = thermostat_ramp(&model->settings);
        return friction_at(model, of_type, ramp.steps ? 1 : ramp.from, ~held_in(model, kind->groups).axes);
    }
    FOR_EACH (const Bath, bath, model->protocol.baths) {
        const unsigned axes = bath->method == BATH_LANGEVIN ? axes_in_part(model, bath->part, kind) : 0;
        if (axes)
            return friction_at(model, isnan(bath->coupling_time) ? of_type : 1 / bath->coupling_time,
                               bath->schedule.rows ? 1 : bath->temperature, axes);
    }
    return friction_at(model, 0, 0, 0);
}

#endif
