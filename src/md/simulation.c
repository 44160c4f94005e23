#include "md/simulation.h"
#include "md/integrate/baths.h"

#include <stdlib.h>

#include "base/memory.h"
#include "md/admit.h"
#include "md/begin.h"
#include "md/clusters/clusters.h"
#include "md/start.h"
#include "model/flat.h"
#include "model/tiling.h"

/* ---- The runner's client ---- */

/* A minimiser conserves nothing. */
static bool is_judged(const Simulation *sim) {
    return !sim->field.tables.caps_forces;
}

static int64_t next_verdict(const Simulation *sim, int64_t step) {
    return is_judged(sim) ? conservation_next_step(&sim->conservation, step) : INT64_MAX;
}

static int64_t next_row(const Simulation *sim, int64_t step) {
    const Listener *listener = sim->listener;
    return listener && listener->next_row ? listener->next_row(listener->context, step - 1) : INT64_MAX;
}

static int64_t next_observation(void *context, int64_t step) {
    int64_t verdict = next_verdict(context, step), row = next_row(context, step);
    return verdict < row ? verdict : row;
}

static bool take_observation(void *context, int64_t step, const Observation *observation, Error *error) {
    Simulation *sim = context;
    bool is_new = step > sim->step;
    sim->step = step;
    observables_update(&sim->observables, observation);
    if (is_new && step == next_verdict(sim, step) &&
        !conservation_judge(&sim->conservation, &sim->observables, step, error))
        return false;
    if (is_new && step == next_row(sim, step)) {
        sim->listener->take_row(sim->listener->context);
        comm_barrier(
            sim->comm); /* A blocked terminal may hold rank 0 for longer than the other devices would wait. */
    }
    return true;
}

static bool should_stop(void *context, int64_t step) {
    const Listener *listener = ((const Simulation *)context)->listener;
    return listener && listener->should_stop(listener->context, step);
}

static Client client_of(Simulation *sim, const Listener *listener) {
    sim->listener = listener;
    return (Client){sim, next_observation, take_observation, should_stop};
}

void simulation_observe_velocities(Simulation *sim) {
    observe(&sim->observer);
    sim->device.backend->wait();
    observables_update(&sim->observables, observation_of(&sim->observer, sim->runner.queued));
}

/* ---- Making one ---- */

/* A minimiser's cycles have all lengths, and it ends before long graphs or new plans have paid. Where steps
 * prune the list, a thick skin does no harm. */
static void suit_runner_to_minimizer(Runner *runner) {
    Skin *skin = &runner->plan.skin;
    runner->longest_segment = 4;
    runner->steps_ahead = 8;
    if (skin->tuned && runner->md.device->backend->tuning.pruned > 0) {
        skin->wanted = 0.38 * skin->cutoff;
        skin->tuned = false;
    }
}

static void assemble(Simulation *sim, Share *share, Pieces *pieces, const Backend *backend,
                     const SimulationOptions *options) {
    const Model *model = sim->model;
    device_init(&sim->device, backend, options->trace);
    reduction_init(&sim->reduction, &sim->device, &sim->transport);
    sim->field = force_field_upload(&sim->device, model);
    sim->field.tables.caps_forces = options->force_tolerance > 0;
    if (sim->field.tables.caps_forces && model->units == UNITS_MOLECULAR)
        sim->field.tables.fusion_distance2 = 0.07f * 0.07f; /* nm; the bond in H2 is longer */

    Skin skin = skin_create(sim->field.cutoff, options->skin, sim->transport.devices, model->atoms);
    if (!sim->device.backend->queues && sim->field.tables.pairs.has_plain_coulomb)
        skin.solvent = 3 * (double)sim->field.triangles / (double)model->atoms;
    int grid[3] = {options->grid[0], options->grid[1], options->grid[2]};
    if (!grid[0])
        blocks_choose(&model->box, skin_list_radius(&skin, &model->box), sim->comm->size, grid);
    domain_init(&sim->domain, model, share, sim->field.traits, grid, &sim->reduction);
    forces_init(&sim->forces, model, &sim->field, &sim->domain, &sim->reduction);

    Integrator integrator = verlet_init(&sim->verlet, model, &sim->field, &sim->device);
    if (options->force_tolerance > 0)
        integrator =
            fire_init(&sim->fire, integrator, model, &sim->field, options->force_tolerance, &sim->reduction);
    sim->verlet.clusters = clusters_create(pieces, &sim->domain, &sim->verlet,
                                           options->force_tolerance > 0 ? &sim->fire : NULL, &integrator);
    integrator = guides_init(&sim->guides, integrator, &sim->verlet, model);
    couplings_init(&sim->couplings, model, &sim->forces, &sim->verlet);
    sim->observer = observer_create(&sim->reduction, &sim->verlet, model);
    Md md = {&sim->device, &sim->reduction, &sim->domain,  &sim->forces,
             integrator,   &sim->couplings, &sim->observer};
    runner_init(&sim->runner, md, sim->model, skin, options->balance);
    if (options->force_tolerance > 0)
        suit_runner_to_minimizer(&sim->runner);
    sim->observables = observables_create(model, &sim->field);
    sim->collector = (Collector){.atoms = &sim->domain.atoms,
                                 .comm = sim->comm,
                                 .total = model->atoms,
                                 .fixed_per_force = sim->field.tables.fixed_per_force};
}

static void set_history(Simulation *sim, History history) {
    device_copy(&sim->device, &sim->device.state.control->history, &history, sizeof history);
    sim->observables.friction_work = (Sum){0};
}

/* A checkpoint's history counts only if its atoms have not been edited, which their checksum tells. */
static bool start(Simulation *sim, bool drew_velocities, Error *error) {
    const Model *model = sim->model;
    bool resumes = model->has_history && !drew_velocities;
    if (resumes)
        set_history(sim, model->history);
    Client client = client_of(sim, NULL);
    if (!runner_evaluate(&sim->runner, &client, error))
        return false;
    if (!resumes || sim->observables.history.checksum != model->history.checksum) {
        if (drew_velocities)
            set_temperature(&sim->couplings);
        set_history(sim, begin_history(&sim->couplings));
        simulation_observe_velocities(sim);
    }
    sim->conservation = conservation_create(&sim->observables, model->step);
    enter_phase(&sim->device, PHASE_OUTPUT);
    return true;
}

static bool prepare(const Comm *comm, Model *model, Share *share, bool draws, Error *error) {
    if (draws)
        draw_velocities(model, comm, share);
    if (model->is_replicated)
        tiling_nudge(model, share);
    return begin_protocol(comm, model, share, error);
}

Simulation *simulation_create(Model *model, Share *share, const Backend *backend, Transport transport,
                              const SimulationOptions *options, Error *error) {
    Pieces pieces;
    bool draws = !model->has_velocities && model->settings.temperature >= 0;
    if (!flat_check_triple(&model->box, "--grid", options->grid, error) ||
        !admit_system(transport.comm, model, share, error) ||
        !prepare(transport.comm, model, share, draws, error) ||
        !pieces_find(transport.comm, model, share, &pieces, error)) {
        free(share->atoms);
        *share = (Share){0};
        return NULL;
    }

    Simulation *sim = allocate(1, sizeof *sim);
    *sim = (Simulation){.model = model, .comm = transport.comm, .transport = transport, .step = model->step};
    assemble(sim, share, &pieces, backend, options);
    if (start(sim, draws, error))
        return sim;
    simulation_destroy(sim);
    return NULL;
}

void simulation_destroy(Simulation *sim) {
    if (!sim)
        return;
    runner_destroy(&sim->runner);
    collector_destroy(&sim->collector);
    observer_destroy(&sim->observer);
    couplings_destroy(&sim->couplings);
    clusters_destroy(sim->verlet.clusters);
    forces_destroy(&sim->forces);
    domain_destroy(&sim->domain);
    reduction_destroy(&sim->reduction);
    device_destroy(&sim->device);
    free(sim);
}

/* ---- Running it ---- */

/* Once, before the first step from an input or from rest. */
static void stir_if_needed(Simulation *sim) {
    History history = sim->observables.history;
    if (!has_bath(sim->model, BATH_BUSSI) || sim->step > sim->model->step ||
        (history.has_stepped && sim->observables.energies.kinetic > 0))
        return;
    sum_add(&history.work, stir_velocities(&sim->couplings, sim->step));
    set_history(sim, history);
}

bool simulation_advance(Simulation *sim, int64_t until, const Listener *listener, Error *error) {
    if (until <= sim->step || sim->runner.stopped)
        return true;
    stir_if_needed(sim);
    Client client = client_of(sim, listener);
    bool sound = runner_run(&sim->runner, until, &client, error);
    enter_phase(&sim->device, PHASE_OUTPUT);
    return sound;
}

void simulation_resume(Simulation *sim) {
    runner_forget_stop(&sim->runner);
}

bool simulation_conclude(Simulation *sim, Error *error) {
    return conservation_holds(&sim->conservation, &sim->observables, sim->step, error);
}

/* ---- Asking about it ---- */

int64_t simulation_step(const Simulation *sim) {
    return sim->step;
}

double simulation_time(const Simulation *sim) {
    return model_time_at(sim->model, sim->step);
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
    return sim->runner.plan.skin.length;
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
    DomainSummary mine = {.atoms = counts.home,
                          .halo_atoms = counts.halo,
                          .work = balance_work(&sim->device, counts.home),
                          .device_bytes = (int64_t)sim->device.peak_bytes};
    for (int axis = 0; axis < 3; axis++) {
        double low = block->low[axis], high = low + block->last[axis] + 1;
        mine.low[axis] = box->origin[axis] + low * 0x1p-32 * box->edges[axis];
        mine.high[axis] = box->origin[axis] + high * 0x1p-32 * box->edges[axis];
    }
    comm_allgather(sim->comm, &mine, sizeof mine, one_per_rank);
}
