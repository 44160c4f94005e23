#include "app/report/setup.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "app/report/build.h"
#include "app/report/protocol.h"
#include "app/report/provenance.h"
#include "app/report/terminal.h"
#include "comm/library.h"
#include "io/describe.h"
#include "model/ewald.h"

enum { MOST_TYPES_SHOWN = 8 };

const UnitNames *unit_names(Units units) {
    static const UnitNames names[] = {
        [UNITS_REDUCED] = {"sigma", "tau", "epsilon", "epsilon/k", "eps/sigma^3", "eps/sigma^2"},
        [UNITS_MOLECULAR] = {"nm", "ps", "kJ/mol", "K", "bar", "bar nm"}};
    return &names[units];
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
    say("Ranks        %d, transport %s%s\n", machine->comm->size, machine->transport,
        machine->messages.courier ? ", with a courier" : "");
    if (machine->courier_lacks_core && !machine->oversubscribed)
        say("             the courier has no core of its own, which slows it; give each rank two\n");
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
    double charge = model_charge(model);
    say("Coulomb      %s, cutoff %g %s", coulomb_method_names[coulomb->method], coulomb->cutoff, length);
    if (coulomb->method == COULOMB_REACTION_FIELD)
        say(", dielectric %g%s", coulomb->dielectric,
            coulomb->excluded_pairs ? ", on excluded pairs too" : "");
    say(", net charge %g\n", round(1e4 * charge) / 1e4 + 0.0); /* adding 0 turns -0 into 0 */
    if (coulomb->method != COULOMB_PME)
        return;
    const Ewald *ewald = &coulomb->ewald;
    say("PME mesh     %d x %d x %d, order %d, pairs to %g %s; force error about %.1e, for %.1e from %s\n",
        ewald->points[0], ewald->points[1], ewald->points[2], ewald->scheme->order, ewald->cutoff, length,
        ewald_error(model), ewald->error,
        ewald->error < coulomb->tolerance ? "the input's alpha, grid and order" : "the tolerance");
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
    say(" %s", unit->pressure);
    for (int axis = 0; axis < box_dimensions(&model->box); axis++)
        if (barostat->compressibility[axis] == 0)
            say("; %c is fixed", "xyz"[axis]);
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
    say("Thermostat   %s",
        model->protocol.baths.count ? "for each group" : thermostat_names[settings->thermostat]);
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
    show_group_controls(model);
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
    if (outputs->trajectory_every && outputs->trajectory_precision > 0)
        say("             with positions rounded to %g\n", outputs->trajectory_precision);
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
    show_surroundings(model);
}

void show_stage(const StageInfo *stage) {
    say("Stage        %d of %d, %s: a %s%s\n", stage->number, stage->count, stage->name,
        stage->task == TASK_MINIMIZE ? "minimisation" : "run", stage->is_done ? " that is done" : "");
}

void show_model(const Model *model) {
    show_system(model);
    show_settings(model);
}
