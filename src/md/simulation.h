/* A running simulation: the modules, put together. Every call is collective unless it says otherwise, and an
 * Error comes back the same on all ranks. */
#ifndef SLABMD_MD_SIMULATION_H
#define SLABMD_MD_SIMULATION_H

#include "domain/collect.h"

#include "md/couple/guides.h"
#include "md/integrate/fire.h"
#include "md/observe/conservation.h"
#include "md/runner.h"

/* Follows the steps while the device goes on with them. */
typedef struct {
    /* Asked on each rank, many times a second while steps are short. True on any rank stops all at one step
     * soon after. */
    bool (*should_stop)(void *context, int64_t step);
    void *context;

    /* Both may be null. The first tells the next step after `step` whose energies are wanted. At each such
     * step all ranks call the second, which may use the local calls below. */
    int64_t (*next_row)(void *context, int64_t step);
    void (*take_row)(void *context);
} Listener;

/* None but the last changes a result. */
typedef struct {
    int grid[3]; /* ranks along each axis; zeros leave it to blocks_choose() */
    double skin; /* negative: chosen, and adjusted during the run */
    bool balance;
    bool trace;             /* keep Timings.spans */
    double force_tolerance; /* above 0 for a minimiser (md/minimize.h) */
} SimulationOptions;

typedef struct {
    Model *model;
    const Comm *comm;
    Transport transport;
    Device device;
    Reduction reduction;
    ForceField field;
    Domain domain;
    Forces forces;
    Verlet verlet;
    Fire fire; /* of a minimiser */
    Guides guides;
    Couplings couplings;
    Observer observer;
    Runner runner;
    int64_t step; /* of the last observation */
    const Listener *listener;
    Observables observables;
    Conservation conservation;
    Collector collector;
} Simulation;

/* Spreads the atoms over the blocks, and computes the first forces and energies. Takes over and frees the
 * share's atoms. If the model has a temperature and no velocities, they are drawn. The model must outlive the
 * simulation, and under PME have its grid chosen; a barostat keeps its box and grid up to date. Returns null
 * on failure: STATUS_UNSOUND if the first forces cannot be computed, STATUS_INPUT if the system is beyond the
 * engine's limits. */
Simulation *simulation_create(Model *model, Share *share, const Backend *backend, Transport transport,
                              const SimulationOptions *options, Error *error);
void simulation_destroy(Simulation *simulation);

/* Steps on to step `until`, or less far if the listener (which may be null) says so, and measures the
 * energies there. False, with STATUS_UNSOUND, if the run has gone wrong; after that only the calls marked
 * "local" are of use. */
bool simulation_advance(Simulation *simulation, int64_t until, const Listener *listener, Error *error);

/* Lets a simulation that its Listener has stopped go on. The pause changes no bit of the trajectory. */
void simulation_resume(Simulation *simulation);

/* Measures anew, after the host has changed a velocity. */
void simulation_observe_velocities(Simulation *simulation);

/* Judges energy conservation at the end of a run; simulation_advance() does so at fixed steps. */
bool simulation_conclude(Simulation *simulation, Error *error);

/* All local. */
int64_t simulation_step(const Simulation *simulation);
double simulation_time(const Simulation *simulation);
History simulation_history(const Simulation *simulation); /* for a checkpoint */
uint64_t simulation_checksum(const Simulation *simulation);
bool simulation_was_stopped(const Simulation *simulation); /* the same on all ranks */
Energies simulation_energies(const Simulation *simulation);
double simulation_skin(const Simulation *simulation);
double simulation_halo_width(const Simulation *simulation);
const Timings *simulation_timings(Simulation *simulation); /* waits for the device */
void simulation_reset_timings(Simulation *simulation);     /* spans are kept */

typedef struct {
    double low[3], high[3]; /* the block's faces */
    int64_t atoms, halo_atoms;
    int64_t work;         /* as domain/balance.h counts it */
    int64_t device_bytes; /* the most that the back end has held */
} DomainSummary;

void simulation_domains(Simulation *simulation, DomainSummary *one_per_rank);

#endif
