#include "md/simulation.h"

#include <stdlib.h>

#include "base/memory.h"
#include "md/admit.h"
#include "md/thermostat.h"
#include "model/flat.h"
#include "model/tiling.h"

/* ---- Making one ---- */

static void assemble(Simulation *sim, Share *share, const Backend *backend,
                     const SimulationOptions *options) {
    const Model *model = sim->model;
    device_init(&sim->device, backend, options->trace);
    reduction_init(&sim->reduction, &sim->device, &sim->transport);
    sim->field = force_field_upload(&sim->device, model);
    sim->field.tables.caps_forces = options->force_tolerance > 0;

    Skin skin = skin_create(sim->field.cutoff, options->skin, sim->transport.devices);
    int grid[3] = {options->grid[0], options->grid[1], options->grid[2]};
    if (!grid[0])
        blocks_choose(&model->box, skin_list_radius(&skin, &model->box), sim->comm->size, grid);
    domain_init(&sim->domain, model, share, sim->field.traits, grid, &sim->reduction);
    forces_init(&sim->forces, model, &sim->field, &sim->domain, &sim->reduction);

    Md md = {&sim->device, &sim->reduction, &sim->domain, &sim->forces,
             verlet_init(&sim->verlet, model, &sim->field, degrees_of_freedom(model), &sim->reduction)};
    if (options->force_tolerance > 0)
        md.integrator = fire_init(&sim->fire, md.integrator, model, &sim->field, options->force_tolerance,
                                  &sim->reduction);
    runner_init(&sim->runner, md, skin, options->balance, model->step);
    sim->observables = observables_create(model, sim->comm, &sim->forces, &sim->verlet);
    sim->barostat = barostat_create(sim->model, &sim->runner, &sim->observables);
    sim->collector = (Collector){.atoms = &sim->domain.atoms,
                                 .comm = sim->comm,
                                 .total = model->atoms,
                                 .fixed_per_force = sim->field.tables.fixed_per_force};
}

/* True if the run carries on the checkpoint's history. Otherwise it begins one, without the drift that
 * Langevin's thermostat or released restraints have left, or that the settings forbid. */
static bool resume_history(Observables *observables) {
    const Model *model = observables->model;
    if (model->has_history && observe_checksum(observables) == model->history.checksum) {
        observables->history = model->history;
        return true;
    }
    if (model->settings.remove_drift ||
        ((model->after_langevin || model->is_released) && model->settings.thermostat != THERMOSTAT_LANGEVIN))
        remove_drift(observables);
    observables->history = (History){0};
    if (model->settings.remove_drift)
        observe_centre_of_mass(observables, observables->history.centre);
    return false;
}

static bool start(Simulation *sim, bool drew_velocities, Error *error) {
    const Model *model = sim->model;
    Observables *observables = &sim->observables;
    if (!runner_evaluate(&sim->runner))
        return describe_fault(&sim->runner, model->step, error);
    if (drew_velocities)
        set_temperature(observables);
    bool resumed = resume_history(observables);
    observables->is_cold = resumed && model->settings.thermostat == THERMOSTAT_LANGEVIN;
    observe_all(observables, false);
    if (observables->is_cold) /* it was taken in mid-step */
        observables->energies.temperature = observables->history.temperature = model->history.temperature;
    sim->conservation = conservation_create(observables, model->step);
    enter_phase(&sim->device, PHASE_OUTPUT);
    return true;
}

Simulation *simulation_create(Model *model, Share *share, const Backend *backend, Transport transport,
                              const SimulationOptions *options, Error *error) {
    if (!flat_check_triple(&model->box, "--grid", options->grid, error) ||
        !admit_system(transport.comm, model, share, error)) {
        free(share->atoms);
        *share = (Share){0};
        return NULL;
    }
    bool draws = !model->has_velocities && model->settings.temperature >= 0;
    if (draws)
        draw_velocities(model, transport.comm, share);
    if (model->is_replicated)
        tiling_nudge(model, share);

    Simulation *sim = allocate(1, sizeof *sim);
    *sim = (Simulation){.model = model, .comm = transport.comm, .transport = transport};
    assemble(sim, share, backend, options);
    if (start(sim, draws, error))
        return sim;
    simulation_destroy(sim);
    return NULL;
}

void simulation_destroy(Simulation *sim) {
    if (!sim)
        return;
    runner_destroy(&sim->runner);
    forces_destroy(&sim->forces);
    domain_destroy(&sim->domain);
    reduction_destroy(&sim->reduction);
    device_destroy(&sim->device);
    free(sim);
}

/* ---- Running it ---- */

/* Up to the next step at which the host has something to do. */
static bool run_stretch(Simulation *sim, int64_t until, const StopCallback *stop, Error *error) {
    Runner *runner = &sim->runner;
    Observables *observables = &sim->observables;
    int64_t pause = thermostat_next_pause(&sim->model->settings, runner->step);
    pause = sim->conservation.next_step < pause ? sim->conservation.next_step : pause;

    if (!barostat_before_drift(&sim->barostat, &pause, error))
        return false;
    observables_begin_stretch(observables);
    pause = until < pause ? until : pause;
    thermostat_before_stretch(observables, runner->step, pause);
    runner_start(runner, pause);
    thermostat_after_drift(observables, runner->step + 1);
    barostat_after_drift(&sim->barostat);
    if (!runner_finish(runner, stop))
        return describe_fault(runner, sim->model->step, error);
    barostat_at_pause(&sim->barostat);
    thermostat_at_pause(observables, runner->step);

    bool judged = runner->step == sim->conservation.next_step;
    if (judged || runner->step == until || runner->stopped)
        observe_all(observables, sim->model->settings.thermostat == THERMOSTAT_LANGEVIN);
    return !judged || conservation_judge(&sim->conservation, observables, runner->step, error);
}

bool simulation_advance(Simulation *sim, int64_t until, const StopCallback *stop, Error *error) {
    bool sound = true;
    while (sound && sim->runner.step < until && !sim->runner.stopped)
        sound = run_stretch(sim, until, stop, error);
    enter_phase(&sim->device, PHASE_OUTPUT);
    return sound;
}

void simulation_resume(Simulation *sim) {
    runner_resume(&sim->runner);
}

bool simulation_conclude(Simulation *sim, Error *error) {
    return conservation_holds(&sim->conservation, &sim->observables, sim->runner.step, error);
}

/* ---- Asking about it ---- */

int64_t simulation_step(const Simulation *sim) {
    return sim->runner.step;
}

double simulation_time(const Simulation *sim) {
    return model_time_at(sim->model, sim->runner.step);
}

History simulation_history(const Simulation *sim) {
    return sim->observables.history;
}

uint64_t simulation_checksum(const Simulation *sim) {
    return sim->observables.history.checksum;
}

bool simulation_was_stopped(const Simulation *sim) {
    return sim->runner.stopped;
}

Energies simulation_energies(const Simulation *sim) {
    return sim->observables.energies;
}

double simulation_skin(const Simulation *sim) {
    return sim->runner.skin.length;
}

double simulation_halo_width(const Simulation *sim) {
    return sim->domain.reach.halo;
}

const Timings *simulation_timings(Simulation *sim) {
    return timers_read(&sim->device.timers);
}

void simulation_reset_timings(Simulation *sim) {
    timers_reset(&sim->device.timers);
}

void simulation_domains(Simulation *sim, DomainSummary *one_per_rank) {
    const Box *box = &sim->domain.box;
    const Block *block = &sim->domain.block;
    AtomCounts counts = device_read_control(&sim->device)->atoms;
    DomainSummary mine = {
        .atoms = counts.home, .halo_atoms = counts.halo, .device_bytes = (int64_t)sim->device.peak_bytes};
    for (int axis = 0; axis < 3; axis++) {
        double low = block->low[axis], high = low + block->last[axis] + 1;
        mine.low[axis] = box->origin[axis] + low * 0x1p-32 * box->edges[axis];
        mine.high[axis] = box->origin[axis] + high * 0x1p-32 * box->edges[axis];
    }
    comm_allgather(sim->comm, &mine, sizeof mine, one_per_rank);
}

void simulation_collect(Simulation *sim, AtomSink sink, void *context) {
    collect_atoms(&sim->collector, sink, context);
}
