#include "md/minimize.h"

#include "md/observe/motion_kernels.h"

/* Steps between the host's looks. Converged atoms stay where they are, so this changes no result. */
enum { STRETCH = 25 };

Model minimizer_model(const Model *model, Share *share) {
    const Settings *settings = &model->settings;
    Model still = *model;
    still.settings = (Settings){.dt = settings->dt,
                                .temperature = settings->temperature, /* the force quantum depends on it */
                                .final_temperature = -1,
                                .restraint_scale = settings->restraint_scale};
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
    return (Descent){converged ? state.converged_step : simulation->runner.step, state.max_force, converged};
}

bool minimizer_advance(Simulation *simulation, int64_t until, const StopCallback *stop, Error *error) {
    Runner *runner = &simulation->runner;
    while (runner->step < until && !runner->stopped && !minimizer_descent(simulation).converged) {
        runner_start(runner, until - runner->step < STRETCH ? until : runner->step + STRETCH);
        if (!runner_finish(runner, stop))
            return describe_fault(runner, simulation->model->step, error);
    }
    observe_all(&simulation->observables, false);
    return true;
}

void minimizer_finish(Simulation *simulation) {
    const AtomArrays *atoms = &simulation->domain.atoms.arrays;
    ScaleArguments halt = {.motion = atoms->motion}; /* a factor and an offset of 0 */
    LAUNCH(&simulation->device, scale_velocities, &halt, atoms->capacity);
    observe_all(&simulation->observables, false);
    enter_phase(&simulation->device, PHASE_OUTPUT);
}
