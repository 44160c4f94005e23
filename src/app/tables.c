#include "app/tables.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "app/build.h"
#include "app/provenance.h"
#include "app/terminal.h"
#include "comm/comm.h"
#include "io/describe.h"
#include "io/observables.h"

enum { MOST_TYPES_SHOWN = 8 };

const UnitNames *unit_names(Units units) {
    static const UnitNames names[] = {
        [UNITS_REDUCED] = {"sigma", "tau", "epsilon", "epsilon/k", "eps/sigma^3", "eps/sigma^2"},
        [UNITS_MOLECULAR] = {"nm", "ps", "kJ/mol", "K", "bar", "bar nm"}};
    return &names[units];
}

static const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

void show_build(void) {
    say("slabmd %s\n", SLABMD_VERSION);
    if (build_commit())
        say("Commit       %s\n", build_commit());
    say("Build        %s, %s, %s, %s CUDA\n", BUILD_COMPILER, comm_library(), hdf5_library(),
        BUILD_HAS_CUDA ? "with" : "without");
    say("             %s\n", SLABMD_CFLAGS);
}

void show_machine(const Machine *machine) {
    say("Back end     %s on %s%s%s\n", machine->backend, machine->seat.device, machine->isa[0] ? ", " : "",
        machine->isa);
    if (machine->why[0])
        say("             no GPU is used: %s\n", machine->why);
    say("Ranks        %d, transport %s\n", machine->comm->size, machine->transport);
    if (machine->oversubscribed)
        say("             oversubscribed: a node has more ranks than cores, so the speed says little\n");
    if (machine->ranks_per_device > 1)
        say("             %d ranks share one card, so the speed is not that of several GPUs\n",
            machine->ranks_per_device);
}

void show_contents(const char *title, Units units, int64_t atoms, const Box *box) {
    if (title[0])
        say("Title        %s\n", printable(title));
    say("Atoms        %" PRId64 " in a %sbox of %g x %g", atoms, box->is_flat ? "two-dimensional " : "",
        box->edges[0], box->edges[1]);
    if (!box->is_flat)
        say(" x %g", box->edges[2]);
    say(" %s, in %s units\n", unit_names(units)->length, units_names[units]);
    if (box_is_tilted(box) && box->is_flat)
        say("Tilt         xy %g\n", box->tilt[TILT_XY]);
    else if (box_is_tilted(box))
        say("Tilts        xy %g, xz %g, yz %g; opposite faces are %g, %g and %g apart\n", box->tilt[TILT_XY],
            box->tilt[TILT_XZ], box->tilt[TILT_YZ], box_width(box, 0), box_width(box, 1), box_width(box, 2));
}

static void show_types(const Model *model) {
    say("Types        %d: ", model->type_count);
    for (int type = 0; type < model->type_count && type < MOST_TYPES_SHOWN; type++)
        say("%s%s", type ? ", " : "", printable(model->types[type].name));
    say("%s\n", model->type_count > MOST_TYPES_SHOWN ? ", ..." : "");
}

static void show_coulomb(const Model *model) {
    const Coulomb *coulomb = &model->coulomb;
    const char *length = unit_names(model->units)->length;
    double charge = 0;
    for (int kind = 0; kind < model->kind_count; kind++)
        charge += model->kinds[kind].charge * (double)model->population[kind];
    say("Coulomb      %s, cutoff %g %s", coulomb_method_names[coulomb->method], coulomb->cutoff, length);
    if (coulomb->method == COULOMB_REACTION_FIELD)
        say(", dielectric %g%s", coulomb->dielectric,
            coulomb->excluded_pairs ? ", on excluded pairs too" : "");
    say(", net charge %g\n", round(1e4 * charge) / 1e4 + 0.0); /* adding 0 turns -0 into 0 */
    if (coulomb->method == COULOMB_PME)
        say("PME mesh     %d x %d x %d, order %d, alpha %g /%s\n", coulomb->grid[0], coulomb->grid[1],
            coulomb->grid[2], coulomb->order, coulomb->alpha, length);
}

static void show_potentials(const Model *model) {
    const Potentials *given = &model->potentials;
    const char *length = unit_names(model->units)->length;
    double longest = 0;
    for (int table = 0; table < table_count(given); table++)
        longest = fmax(longest, potentials_row(given, TABLE_RANGE, table)[1]);
    if (table_count(given))
        say("Pair tables  %d of %d points, cutoff %g %s%s\n", table_count(given),
            given->arrays[TABLE_ENERGY].columns, longest, length,
            given->arrays[TABLE_TAIL].rows ? ", with tail correction" : "");
    if (element_count(given))
        say("EAM          %d element%s, cutoff %g %s\n", element_count(given),
            element_count(given) > 1 ? "s" : "", given->eam_cutoff, length);
}

static void show_lj(const Model *model) {
    const LennardJones *lj = &model->lj;
    double cutoff = 0;
    for (int pair = 0; pair < model->type_count * model->type_count; pair++)
        cutoff = fmax(cutoff, lj->cutoff[pair]);
    if (cutoff == 0)
        return;
    say("LJ           cutoff %g %s, modifier %s", cutoff, unit_names(model->units)->length,
        lj_modifier_names[lj->modifier]);
    if (lj_is_switched(lj))
        say(" from %g", lj->switch_distance);
    say("%s%s\n", lj->tail ? ", with tail correction" : "",
        lj->tail && !lj->tail_pressure ? " of the energy alone" : "");
}

static void show_force_field(const Model *model) {
    show_lj(model);
    show_potentials(model);
    if (model->coulomb.method != COULOMB_NONE)
        show_coulomb(model);
    if (model->restraints.count)
        say("Restraints   %d, scaled by %g\n", model->restraints.count, model->settings.restraint_scale);
    const char *label = "Topology";
    for (int style = 0; style < STYLE_COUNT; style++)
        if (model->term_count[style] > 0) {
            say("%-12s %" PRId64 " %s\n", label, model->term_count[style], style_info[style].name);
            label = "";
        }
}

static void show_by_axis(const double values[3]) {
    say("%g", values[0]);
    if (values[1] != values[0] || values[2] != values[0])
        say(", %g, %g", values[1], values[2]);
}

static void show_barostat(const Model *model) {
    const BarostatSettings *barostat = &model->settings.barostat;
    const UnitNames *unit = unit_names(model->units);
    double dt = model->settings.dt;
    say("Barostat     %s at ", barostat_names[barostat->kind]);
    show_by_axis(barostat->pressure);
    say(" %s; compressibility ", unit->pressure);
    show_by_axis(barostat->compressibility);
    say("; time %g %s, every %d steps\n", barostat_time(barostat, dt), unit->time,
        barostat_interval(barostat, dt));
}

static void show_settings(const Model *model) {
    const Settings *settings = &model->settings;
    const UnitNames *unit = unit_names(model->units);
    say("Steps        %" PRId64 " of %g %s, from step %" PRId64 " at time %g\n",
        model_last_step(model) - model->step, settings->dt, unit->time, model->step, model->time);
    if (model->unfinished.steps_done > 0)
        say("             these are the rest of a run of %" PRId64 "\n", settings->steps);
    say("Thermostat   %s", thermostat_names[settings->thermostat]);
    if (settings->thermostat != THERMOSTAT_NONE && settings->temperature >= 0)
        say(" at %g %s", ramp_at(thermostat_ramp(settings), model->step), unit->temperature);
    if (settings->thermostat == THERMOSTAT_BUSSI)
        say(", coupling time %g %s", settings->coupling_time, unit->time);
    if (settings->thermostat == THERMOSTAT_LANGEVIN) {
        double least = INFINITY, most = 0;
        for (int type = 0; type < model->type_count; type++) {
            least = fmin(least, model->types[type].friction);
            most = fmax(most, model->types[type].friction);
        }
        say(", friction %g", least);
        if (most > least)
            say(" to %g", most);
        say(" /%s", unit->time);
    }
    say(", seed %" PRIu64 "\n", settings->seed);
    if (settings->final_temperature >= 0) {
        int64_t first = settings->ramp_steps ? settings->ramp_first_step : model->step;
        say("Ramp         from %g at step %" PRId64 " to %g %s at step %" PRId64 ", then level\n",
            settings->temperature, first, settings->final_temperature, unit->temperature,
            settings->ramp_steps ? first + settings->ramp_steps : model_last_step(model));
    }
    if (settings->barostat.kind != BAROSTAT_NONE)
        show_barostat(model);
    if (settings->remove_drift)
        say("Drift        removed: the centre of mass stays at rest\n");
    if (model->has_velocities)
        say("Velocities   as stored\n");
    else if (settings->temperature >= 0)
        say("Velocities   drawn at %g %s\n", ramp_at(thermostat_ramp(settings), model->step),
            unit->temperature);
    else
        say("Velocities   none, and no temperature: the atoms start at rest\n");
}

void show_output_settings(const OutputSettings *outputs) {
    if (outputs->trajectory_every)
        say("Frames       every %" PRId64 " step%s\n", outputs->trajectory_every,
            plural(outputs->trajectory_every));
    if (outputs->log_every)
        say("Log          a row every %" PRId64 " step%s\n", outputs->log_every, plural(outputs->log_every));
    if (outputs->checkpoint_every)
        say("Checkpoints  every %" PRId64 " step%s\n", outputs->checkpoint_every,
            plural(outputs->checkpoint_every));
}

void show_system(const Model *model) {
    show_contents(model->title, model->units, model->atoms, &model->box);
    show_types(model);
    show_force_field(model);
}

void show_model(const Model *model) {
    show_system(model);
    show_settings(model);
}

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
}
