#include "app/run/minimization.h"

#include <inttypes.h>

#include "app/report/setup.h"
#include "app/report/terminal.h"
#include "app/run/stops.h"

enum { STEPS_PER_ROW = 100, ROWS_PER_PACE = 10 };
static const double DEFAULT_TOLERANCE[] = {[UNITS_REDUCED] = 0.01, [UNITS_MOLECULAR] = 10};

static double tolerance_of(const Minimization *work) {
    return work->stage.job->engine.simulation.force_tolerance;
}

void minimization_init(Minimization *work, Job *job, const Model *model, Share *share, double tolerance,
                       int64_t most_steps) {
    job->engine.simulation.force_tolerance = tolerance > 0 ? tolerance : DEFAULT_TOLERANCE[model->units];
    *work = (Minimization){.stage = {.job = job, .model = &work->still, .outcome = &work->outcome},
                           .still = minimizer_model(model, share),
                           .most_steps = most_steps,
                           .max_time = -1};
    work->still.step = model->stage.descent_steps;
}

void minimization_destroy(Minimization *work) {
    stage_destroy(&work->stage);
    outcome_destroy(&work->outcome);
    work->stage.job->engine.simulation.force_tolerance = 0;
}

static void show_setup(const Minimization *work) {
    const UnitNames *unit = unit_names(work->still.units);
    show_system(&work->still);
    say("Minimiser    FIRE, for up to %" PRId64 " steps, until no force is above %g %s/%s\n",
        work->most_steps, tolerance_of(work), unit->energy, unit->length);
    say("\n%10s %16s %14s\n", "step", "potential", "largest force");
}

static void note_descent(Minimization *work) {
    const Simulation *simulation = work->stage.simulation;
    work->descent = minimizer_descent(simulation);
    say("%10" PRId64 " %#16.9g %#14.5g\n", work->descent.step, simulation_energies(simulation).potential,
        work->descent.max_force);
}

static bool watch(void *context, int64_t step) {
    Minimization *work = context;
    (void)step;
    meter_keep_up(&work->outcome.meter);
    return stop_is_requested(work->max_time);
}

/* The rows on the terminal come ever further apart. */
static int64_t next_row(int64_t step) {
    int64_t pace = STEPS_PER_ROW;
    while (step >= ROWS_PER_PACE * pace)
        pace *= ROWS_PER_PACE;
    return (step / pace + 1) * pace;
}

bool minimization_descend(Minimization *work, Share *share, Error *error) {
    const Job *job = work->stage.job;
    const int64_t last = work->most_steps;
    show_setup(work);
    if (!stage_start(&work->stage, share, error))
        return false;
    Simulation *simulation = work->stage.simulation;
    if (work->still.stage.descent_steps > 0)
        minimizer_recall(simulation, work->still.stage.fire_memory);
    note_descent(work);
    outcome_start_clock(&work->outcome, simulation);
    while (work->descent.step < last && !work->descent.converged && !simulation_was_stopped(simulation)) {
        int64_t until = next_row(work->descent.step);
        if (!simulation_advance(simulation, until < last ? until : last,
                                &(Listener){.should_stop = watch, .context = work}, error) ||
            !inspect_start(&job->inspection, simulation, error))
            return false;
        note_descent(work);
    }
    outcome_stop_clock(&work->outcome, simulation);
    if (simulation_was_stopped(simulation) && !work->descent.converged && work->descent.step < last)
        work->outcome.stopped_by = stop_cause(job->comm, work->max_time);
    return true;
}

void minimization_finish(Minimization *work) {
    Outcome *outcome = &work->outcome;
    minimizer_finish(work->stage.simulation);
    if (work->descent.step > work->still.step)
        outcome_note_energies(outcome, work->stage.simulation);
    EnergyRow *final = &outcome->rows[outcome->row_count - 1];
    final->step = work->descent.step;
    final->time = outcome->rows[0].time;
    outcome->last_row = *final;
    stage_finish(&work->stage);
    work->has_result = true;
}

void minimization_show_result(const Minimization *work) {
    say("Checksum     %016" PRIx64 "\n", work->outcome.checksum);
    say("Verdict      %s after %" PRId64 " steps\n", work->descent.converged ? "converged" : "NOT converged",
        work->descent.step);
}

void minimization_report(Json *json, const void *context) {
    const Minimization *work = context;
    json_boolean(json, "converged", work->has_result && work->descent.converged);
    json_number(json, "max_force", work->has_result ? work->descent.max_force : NAN);
    json_number(json, "force_tolerance", tolerance_of(work));
}
