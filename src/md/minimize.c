#include "md/minimize.h"

#include "md/couple/rescaling.h"

Model minimizer_model(const Model *model, Share *share) {
    const Settings *settings = &model->settings;
    Model still = *model;
    still.settings = (Settings){.dt = settings->dt,
                                .temperature = settings->temperature, /* the force quantum depends on it */
                                .final_temperature = -1,
                                .restraint_scale = settings->restraint_scale};
    still.protocol = protocol_at_rest(&model->protocol);
    still.step = 0;
    still.has_velocities = true;
    still.has_history = still.after_langevin = false;
    for (int n = 0; n < share->count; n++)
        memset(share->atoms[n].velocity, 0, sizeof share->atoms[n].velocity);
    return still;
}

Descent minimizer_descent(const Simulation *simulation) {
    FireState state = fire_read_state(&simulation->fire);
    bool converged = state.converged_step >= 0;
    return (Descent){converged ? state.converged_step : simulation->step, state.max_force, converged};
}

void minimizer_finish(Simulation *simulation) {
    RescaleArguments halt =
        rescaling_create(&simulation->couplings, WHOLE_SYSTEM); /* with a factor and an offset of 0 */
    queue_rescaling(&simulation->couplings, &halt);
    simulation_observe_velocities(simulation);
    enter_phase(&simulation->device, PHASE_OUTPUT);
}

void minimizer_remember(const Simulation *simulation, double memory[FIRE_MEMORY]) {
    FireState state = fire_read_state(&simulation->fire);
    const double values[FIRE_MEMORY] = {state.force_unit, state.dt,       state.bend,       state.dt_limit,
                                        state.force2,     state.downhill, state.force_limit};
    memcpy(memory, values, sizeof values);
}

void minimizer_recall(Simulation *simulation, const double memory[FIRE_MEMORY]) {
    FireState state = fire_read_state(&simulation->fire);
    state.force_unit = memory[0];
    state.dt = memory[1];
    state.bend = memory[2];
    state.dt_limit = memory[3];
    state.force2 = memory[4];
    state.downhill = (int32_t)fmin(memory[5], INT32_MAX / 2);
    state.force_limit = memory[6];
    device_copy(&simulation->device, simulation->fire.arguments.fire, &state, sizeof state);
}
