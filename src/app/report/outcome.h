/* What there is to tell about a run. It is gathered once, and the terminal and the report both read from it,
 * so the two cannot disagree. */
#ifndef SLABMD_APP_REPORT_OUTCOME_H
#define SLABMD_APP_REPORT_OUTCOME_H

#include "app/engine_options.h"
#include "app/report/meter.h"

/* One rank's part in the timed steps. */
typedef struct {
    Seat seat;
    double seconds[PHASE_COUNT], wall_seconds;
    int64_t halo_bytes;
    double halo_seconds;
    Traffic traffic;
    double joules;      /* of its card or its node, if it is the first rank there; else 0 */
    int64_t host_bytes; /* the most that the process has held */
} RankRecord;

typedef struct {
    int64_t step;
    double time;
    Energies energies;
} EnergyRow;

static inline EnergyRow energy_row_of(const Simulation *simulation) {
    return (EnergyRow){simulation_step(simulation), simulation_time(simulation),
                       simulation_energies(simulation)};
}

typedef struct {
    const Model *model;
    const EngineOptions *options;
    const Machine *machine;
    const char *input; /* the file, or the workload; for the caller to set */
    int ranks;
    int grid[3];            /* ranks along each axis; zeros until outcome_survey() */
    RankRecord *records;    /* one per rank */
    DomainSummary *domains; /* likewise; null until outcome_survey() */
    double skin, halo_width;
    int64_t degrees_of_freedom;

    EnergyRow *rows; /* every `row_stride`th of those noted; the stride grows to bound the memory */
    int row_count;
    int64_t rows_noted, row_stride;
    EnergyRow last_row;

    double clock_start;
    Traffic traffic_at_start;
    Meter meter;
    int64_t first_timed_step; /* -1 until the clock starts */
    int64_t timed_steps, rebuilds;
    double seconds; /* of the rank that took longest */

    int64_t steps_before; /* of the same run, in earlier stages, which are to be reported with these */
    uint64_t checksum;
    const char *stopped_by; /* null if the run went to its end */
    bool has_overrun;       /* the user has been told of a density beyond its EAM table */
} Outcome;

/* Collective, all of them. What the outcome points to must outlive it. */
void outcome_init(Outcome *outcome, const Model *model, const EngineOptions *options, const Machine *machine);
void outcome_destroy(Outcome *outcome);
void outcome_note_energies(Outcome *outcome, const Simulation *simulation);
void outcome_survey(Outcome *outcome, Simulation *simulation); /* the blocks, as they are now */
void outcome_start_clock(Outcome *outcome, Simulation *simulation);
void outcome_stop_clock(Outcome *outcome, Simulation *simulation);

/* The rest is local. A figure that cannot be had, such as the speed of no steps, is NaN. */
typedef struct {
    double min, mean, max;
    int slowest_rank;
} Spread;

Spread outcome_phase(const Outcome *outcome, Phase phase); /* in seconds */
Spread outcome_work(const Outcome *outcome); /* all phases in which a rank does not wait for others */

typedef struct {
    double ms_per_step, atom_steps_per_second;
    double ns_per_day, tau_per_day;              /* whichever suits the units */
    double joules_per_step, halo_bytes_per_step; /* all ranks together */
    double halo_bytes_per_second;                /* one rank's, while its messages are under way */
} Speed;

Speed outcome_speed(const Outcome *outcome);

#endif
