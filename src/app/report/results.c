#include "app/report/results.h"

#include <inttypes.h>
#include <math.h>

#include "app/report/setup.h"
#include "app/report/terminal.h"
#include "io/observables.h"

/* Only the axes that are cut get columns; one rank's block is shown along z. */
void show_domains(const Outcome *outcome) {
    const char *length = unit_names(outcome->model->units)->length;
    const int *grid = outcome->grid;
    bool shown[3] = {grid[0] > 1, grid[1] > 1, grid[2] > 1};
    shown[box_dimensions(&outcome->model->box) - 1] |= outcome->ranks == 1;
    say("\n%s at step %" PRId64 " (grid %dx%dx%d, skin %.3g %s, halo width %.3g %s)\n",
        shown[0] + shown[1] + shown[2] > 1 ? "Blocks" : "Slabs", outcome->last_row.step, grid[0], grid[1],
        grid[2], outcome->skin, length, outcome->halo_width, length);
    say("%6s", "rank");
    for (int axis = 0; axis < 3; axis++)
        if (shown[axis])
            say(" %5c from %10s", "xyz"[axis], "to");
    say(" %11s %11s  %s\n", "atoms", "halo atoms", "host");
    for (int rank = 0; rank < outcome->ranks; rank++) {
        const DomainSummary *domain = &outcome->domains[rank];
        say("%6d", rank);
        for (int axis = 0; axis < 3; axis++)
            if (shown[axis])
                say(" %10.4f %10.4f", domain->low[axis], domain->high[axis]);
        say(" %11" PRId64 " %11" PRId64 "  %s\n", domain->atoms, domain->halo_atoms,
            outcome->records[rank].seat.host);
    }
}

void show_energy_heading(const Model *model) {
    const UnitNames *unit = unit_names(model->units);
    static const char format[] = "%10s %10s %14s %14s %14s %14s %11s %11s\n";
    say("\n");
    say(format, "step", "time", "potential", "kinetic", "total", "conserved", "temperature", "pressure");
    say(format, "", unit->time, unit->energy, unit->energy, unit->energy, unit->energy, unit->temperature,
        model->box.is_flat ? unit->flat_pressure : unit->pressure);
}

void show_energy_row(const EnergyRow *row) {
    const Energies *energies = &row->energies;
    say("%10" PRId64 " %10.6g %#14.8g %#14.8g %#14.8g %#14.8g %#11.5g %#11.5g\n", row->step, row->time,
        energies->potential, energies->kinetic, energies->total, energies->conserved, energies->temperature,
        energies->pressure);
}

void show_energy_terms(const Outcome *outcome) {
    const Energies *last = &outcome->last_row.energies;
    if (last->potential == last->lj)
        return;
    say("\nPotential energy at step %" PRId64 "\n", outcome->last_row.step);
    for (int n = 0; n < OBSERVABLES; n++)
        if (observables[n].is_term && *observed(last, n) != 0)
            say("  %-10s %#14.8g\n", observables[n].name, *observed(last, n));
}

static void show_exchange(const Outcome *outcome) {
    Speed speed = outcome_speed(outcome);
    Spread work = outcome_work(outcome);
    if (speed.halo_bytes_per_step > 0)
        say("Halo         %.4g kB a step in all, on a grid of %dx%dx%d; %.4g MB/s a rank while under way\n",
            1e-3 * speed.halo_bytes_per_step, outcome->grid[0], outcome->grid[1], outcome->grid[2],
            1e-6 * speed.halo_bytes_per_second);
    say("Imbalance    even shares of lists and forces would save %.1f%% of the time; rank %d on %s took "
        "longest\n",
        100 * (work.max - work.mean) / outcome->seconds, work.slowest_rank,
        outcome->records[work.slowest_rank].seat.host);
}

void show_phases(const Outcome *outcome) {
    if (outcome->timed_steps == 0)
        return;
    double scale = 1e3 / (double)outcome->timed_steps;
    say("\n%-14s %10s %10s %10s %7s  %s\n", "ms per step", "min", "mean", "max", "share", "slowest rank");
    for (int phase = 0; phase < PHASE_COUNT; phase++) {
        Spread spread = outcome_phase(outcome, phase);
        if (scale * spread.max >= 0.00005)
            say("  %-12s %10.4f %10.4f %10.4f %6.1f%%  %d on %s\n", phase_names[phase], scale * spread.min,
                scale * spread.mean, scale * spread.max, 100 * spread.mean / outcome->seconds,
                spread.slowest_rank, outcome->records[spread.slowest_rank].seat.host);
    }
    say("\nTimed        %" PRId64 " step%s with %" PRId64 " rebuild%s, in %.3g s\n", outcome->timed_steps,
        plural(outcome->timed_steps), outcome->rebuilds, plural(outcome->rebuilds), outcome->seconds);
    if (outcome->ranks > 1)
        show_exchange(outcome);
}

void show_speed(const Outcome *outcome) {
    if (outcome->timed_steps == 0)
        return;
    Speed speed = outcome_speed(outcome);
    say("Speed        %.4g ms/step, %.4g million atom-steps/s, ", speed.ms_per_step,
        1e-6 * speed.atom_steps_per_second);
    if (outcome->model->units == UNITS_MOLECULAR)
        say("%.5g ns/day\n", speed.ns_per_day);
    else
        say("%.4g tau/day\n", speed.tau_per_day);
    if (!isnan(speed.joules_per_step))
        say("Power        %.4g J a step, or %.4g W, in the %s\n", speed.joules_per_step,
            1e3 * speed.joules_per_step / speed.ms_per_step,
            outcome->machine->seat.card[0] ? "cards" : "processors");
}
