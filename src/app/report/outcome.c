#include "app/report/outcome.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "app/report/terminal.h"
#include "base/clock.h"
#include "base/memory.h"
#include "comm/comm.h"
#include "forces/tables/table_module.h"
#include "model/freedom.h"

enum { MAX_ROWS = 1 << 16, SECONDS_PER_DAY = 86400 };

static void share_records(Outcome *outcome, RankRecord mine) {
    struct rusage usage;
    if (getrusage(RUSAGE_SELF, &usage) == 0)
        mine.host_bytes = 1024 * (int64_t)usage.ru_maxrss;
    comm_allgather(outcome->machine->comm, &mine, sizeof mine, outcome->records);
}

void outcome_init(Outcome *outcome, const Model *model, const EngineOptions *options,
                  const Machine *machine) {
    *outcome =
        (Outcome){.model = model, .options = options, .machine = machine, .ranks = machine->comm->size};
    outcome->row_stride = 1;
    outcome->first_timed_step = -1;
    outcome->meter.joules = NAN;
    outcome->records = allocate(outcome->ranks, sizeof *outcome->records);
    share_records(outcome, (RankRecord){.seat = machine->seat});
}

void outcome_destroy(Outcome *outcome) {
    free(outcome->records);
    free(outcome->domains);
    free(outcome->rows);
    *outcome = (Outcome){0};
}

static void warn_of_overrun(Outcome *outcome, const Simulation *simulation) {
    if (outcome->has_overrun || !element_count(&outcome->model->potentials))
        return;
    int64_t ranks = eam_has_overrun(forces_find(&simulation->forces, &table_module));
    comm_sum(simulation->comm, &ranks, 1);
    outcome->has_overrun = ranks > 0;
    if (outcome->has_overrun)
        say_warning(
            "by step %lld the density at an atom has passed the end of its EAM table, beyond which the "
            "embedding energy goes on in a straight line",
            (long long)simulation_step(simulation));
}

void outcome_note_energies(Outcome *outcome, const Simulation *simulation) {
    warn_of_overrun(outcome, simulation);
    outcome->last_row = energy_row_of(simulation);
    if (outcome->rows_noted++ % outcome->row_stride != 0)
        return;
    if (outcome->row_count == MAX_ROWS) {
        outcome->row_count /= 2;
        outcome->row_stride *= 2;
        for (size_t n = 1; n < MAX_ROWS / 2; n++)
            outcome->rows[n] = outcome->rows[2 * n];
    }
    outcome->rows = reallocate(outcome->rows, outcome->row_count + 1, sizeof *outcome->rows);
    outcome->rows[outcome->row_count++] = outcome->last_row;
}

void outcome_survey(Outcome *outcome, Simulation *simulation) {
    if (!outcome->domains)
        outcome->domains = allocate(outcome->ranks, sizeof *outcome->domains);
    simulation_domains(simulation, outcome->domains);
    memcpy(outcome->grid, simulation->domain.grid.count, sizeof outcome->grid);
    outcome->skin = simulation_skin(simulation);
    outcome->halo_width = simulation_halo_width(simulation);
    outcome->degrees_of_freedom = degrees_of_freedom(outcome->model);
}

void outcome_start_clock(Outcome *outcome, Simulation *simulation) {
    if (outcome->machine->reads_meter)
        outcome->meter = meter_start(outcome->machine->seat.card);
    comm_barrier(outcome->machine->comm); /* or the others would be timed while rank 0 writes */
    simulation_reset_timings(simulation);
    outcome->first_timed_step = simulation_step(simulation);
    outcome->traffic_at_start = comm_traffic();
    outcome->clock_start = wall_clock();
}

void outcome_stop_clock(Outcome *outcome, Simulation *simulation) {
    if (outcome->first_timed_step < 0)
        return;
    const Timings *timings = simulation_timings(simulation);
    RankRecord mine = outcome->records[outcome->machine->comm->rank];
    mine.wall_seconds = wall_clock() - outcome->clock_start;
    mine.joules = outcome->machine->reads_meter ? meter_read(&outcome->meter) : 0;
    mine.traffic = comm_traffic();
    mine.traffic.messages -= outcome->traffic_at_start.messages;
    mine.traffic.bytes -= outcome->traffic_at_start.bytes;
    memcpy(mine.seconds, timings->seconds, sizeof mine.seconds);
    mine.halo_bytes = timings->halo_bytes;
    mine.halo_seconds = timings->halo_seconds;
    if (outcome->machine->messages.on_device) /* the host sees no message start or finish */
        mine.halo_seconds =
            timings->seconds[PHASE_PACK] + timings->seconds[PHASE_EXCHANGE] + timings->seconds[PHASE_UNPACK];
    share_records(outcome, mine);
    outcome->rebuilds = timings->rebuilds;
    outcome->timed_steps = simulation_step(simulation) - outcome->first_timed_step;
    for (int rank = 0; rank < outcome->ranks; rank++)
        outcome->seconds = fmax(outcome->seconds, outcome->records[rank].wall_seconds);
}

/* `phases` has a bit for each phase to be counted. */
static Spread spread_of(const Outcome *outcome, unsigned phases) {
    Spread spread = {.min = INFINITY};
    for (int rank = 0; rank < outcome->ranks; rank++) {
        double seconds = 0;
        for (int phase = 0; phase < PHASE_COUNT; phase++)
            seconds += phases >> phase & 1 ? outcome->records[rank].seconds[phase] : 0;
        spread.min = fmin(spread.min, seconds);
        spread.mean += seconds / outcome->ranks;
        if (seconds > spread.max) {
            spread.max = seconds;
            spread.slowest_rank = rank;
        }
    }
    spread.mean = fmin(fmax(spread.mean, spread.min), spread.max); /* rounding */
    return spread;
}

Spread outcome_phase(const Outcome *outcome, Phase phase) {
    return spread_of(outcome, 1U << phase);
}

Spread outcome_work(const Outcome *outcome) {
    return spread_of(outcome, 1U << PHASE_LISTS | 1U << PHASE_PAIRS | 1U << PHASE_HALO_PAIRS |
                                  1U << PHASE_BONDED | 1U << PHASE_PACK | 1U << PHASE_UNPACK);
}

Speed outcome_speed(const Outcome *outcome) {
    const Model *model = outcome->model;
    double steps = outcome->timed_steps > 0 ? (double)outcome->timed_steps : NAN;
    double time_per_day = steps / outcome->seconds * model->settings.dt * SECONDS_PER_DAY;
    double halo_bytes = 0, halo_seconds = 0, joules = 0;
    for (int rank = 0; rank < outcome->ranks; rank++) {
        joules += outcome->records[rank].joules;
        halo_bytes += (double)outcome->records[rank].halo_bytes;
        halo_seconds += outcome->records[rank].halo_seconds;
    }
    return (Speed){.ms_per_step = 1e3 * outcome->seconds / steps,
                   .atom_steps_per_second = (double)model->atoms * steps / outcome->seconds,
                   .ns_per_day = model->units == UNITS_MOLECULAR ? 1e-3 * time_per_day : NAN,
                   .tau_per_day = model->units == UNITS_REDUCED ? time_per_day : NAN,
                   .joules_per_step = joules > 0 ? joules / steps : NAN,
                   .halo_bytes_per_step = halo_bytes / steps,
                   .halo_bytes_per_second = halo_bytes > 0 ? halo_bytes / halo_seconds : NAN};
}
