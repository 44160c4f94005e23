/* One workload of `bench`: its repeats, and the checks of them. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "app/bench/bench.h"
#include "app/report/setup.h"
#include "app/report/terminal.h"
#include "app/run/load.h"
#include "app/run/overrides.h"
#include "app/run/study.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/memory.h"
#include "domain/blocks.h"
#include "model/ewald.h"

enum { SEED = 1 };

/* ---- The system ---- */

static bool load_system(const Bench *bench, const Trial *trial, Model *model, Share *share, Error *error) {
    const Comm *comm = bench->job->worker.comm;
    Overrides overrides = NO_OVERRIDES;
    for (int axis = 0; axis < 3; axis++)
        overrides.copies[axis] =
            (int)fmin((double)bench->request.copies[axis] * trial->stretch[axis], INT32_MAX);
    bool loaded = trial->path
                      ? load_last_run(comm, trial->path, overrides.copies, model, share, error)
                      : load_generated(comm, (Order){.kind = trial->workload->kind, .atoms = trial->atoms},
                                       trial->stretch, SEED, model, share, error);
    if (!loaded)
        return false;
    model->settings.steps = trial->steps;
    model->unfinished.steps_done = 0;
    if (trial->path ? overrides_apply(&overrides, trial->path, model, error) : ewald_choose(model, error))
        return true;
    model_destroy(model);
    free(share->atoms);
    return false;
}

/* Of all that decides where the run goes: the force field, the settings, and each atom's place and velocity.
 */
static uint64_t hash_system(const Comm *comm, const Model *model, const Share *share) {
    uint64_t atoms = 0;
    for (const Atom *atom = share->atoms; atom < share->atoms + share->count; atom++)
        atoms += hash_bytes(hash_bytes(atom->id, atom->position, sizeof atom->position), atom->velocity,
                            sizeof atom->velocity) >>
                 32; /* so that the sum cannot overflow */
    comm_sum(comm, (int64_t *)&atoms, 1);
    return fingerprint_of_state(model, fingerprints_of_system(comm, model, share).system, atoms);
}

bool trial_prepare(Bench *bench, Trial *trial, Error *error) {
    int dimensions = 3;
    trial->stretch[0] = trial->stretch[1] = trial->stretch[2] = 1;
    Model model;
    Share share;
    if (trial->path && load_system(bench, trial, &model, &share, error)) {
        dimensions = box_dimensions(&model.box);
        trial->system = hash_system(bench->job->worker.comm, &model, &share);
        model_destroy(&model);
        free(share.atoms);
    }
    const int *grid = bench->job->engine.simulation.grid;
    if (bench->request.scaling == SCALING_WEAK && grid[0])
        memcpy(trial->stretch, grid, sizeof trial->stretch);
    else if (bench->request.scaling == SCALING_WEAK)
        blocks_nearest_cube(bench->job->comm->size, dimensions, trial->stretch);
    return comm_agree(bench->job->comm, error);
}

/* ---- Its runs ---- */

static bool show_progress(void *outcome, int64_t step) {
    progress_update(step);
    meter_keep_up(&((Outcome *)outcome)->meter);
    return false;
}

static bool time_steps(Stage *stage, const Trial *trial, Error *error) {
    const Listener stop = {.should_stop = show_progress, .context = stage->outcome};
    int64_t first = stage->model->step;
    if (!stage_advance(stage, first + trial->warmup, &stop, error))
        return false;
    outcome_start_clock(stage->outcome, stage->simulation);
    if (!stage_advance(stage, first + trial->steps, &stop, error))
        return false;
    outcome_stop_clock(stage->outcome, stage->simulation);
    outcome_note_energies(stage->outcome, stage->simulation);
    stage_finish(stage);
    return simulation_conclude(stage->simulation, error);
}

/* The model is the same every time, so the trial keeps the latest. */
static bool run_once(const Bench *bench, Trial *trial, Outcome *outcome, Error *error) {
    Model model;
    Share share;
    if (!load_system(bench, trial, &model, &share, error))
        return false;
    if (!trial->model.atoms)
        show_model(&model);
    model_destroy(&trial->model);
    trial->model = model;
    int *grid = bench->job->engine.simulation.grid;
    if (bench->request.scaling == SCALING_WEAK)
        memcpy(grid, trial->stretch, sizeof trial->stretch);
    Stage stage = {.job = bench->job, .model = &trial->model, .outcome = outcome};
    bool sound = stage_start(&stage, &share, error);
    outcome->input = trial->path ? trial->path : trial->name;
    progress_begin(PROGRESS_AUTO, model.step, model.step + trial->steps);
    sound = sound && time_steps(&stage, trial, error);
    progress_end();
    stage_destroy(&stage);
    return sound;
}

typedef struct {
    int64_t runs, odd_runs; /* the second counts those that end on other bits than the first */
    uint64_t checksum;
    double seconds, fastest, slowest; /* in all; and of a step, in milliseconds */
} BurnIn;

/* Runs the workload again and again, so that the machine is hot when it is timed, and a rare fault has its
 * chance. A run that is unsound is kept as the trial's only repeat. Under --each, the other ranks then stop
 * too. */
static bool burn_in(const Bench *bench, Trial *trial, BurnIn *burn, Error *error) {
    double began = wall_clock(), seconds = bench->request.burn_in / bench->trial_count;
    bool sound = true;
    for (int64_t ends = seconds <= 0; !ends;) {
        Outcome *outcome = &trial->repeats[0];
        sound = run_once(bench, trial, outcome, error);
        trial->repeat_count = !sound;
        if (sound) {
            burn->checksum = burn->runs++ ? burn->checksum : outcome->checksum;
            burn->odd_runs += outcome->checksum != burn->checksum;
            burn->fastest = fmin(burn->fastest, outcome_speed(outcome).ms_per_step);
            burn->slowest = fmax(burn->slowest, outcome_speed(outcome).ms_per_step);
            outcome_destroy(outcome);
        }
        burn->seconds = wall_clock() - began;
        ends = !sound || burn->seconds >= seconds;
        comm_max(bench->job->comm, &ends, 1);
    }
    return sound;
}

static bool run_repeats(const Bench *bench, Trial *trial, Error *error) {
    int count = (int)bench->request.repeats;
    for (int n = 0; n < count; n++) {
        Outcome *outcome = &trial->repeats[n];
        bool sound = run_once(bench, trial, outcome, error);
        trial->repeat_count++;
        if (!sound)
            return false;
        say("Repeat %-5d checksum %016" PRIx64 "\n", n + 1, outcome->checksum);
    }
    /* The median is the fastest repeat that more than half are no slower than. Of an even number of repeats,
     * that is the slower of the middle two. */
    for (const Outcome *candidate = trial->repeats; candidate < trial->repeats + count; candidate++) {
        int no_slower = 0;
        for (int n = 0; n < count; n++)
            no_slower += trial->repeats[n].seconds <= candidate->seconds;
        if (no_slower > count / 2 && (!trial->median || candidate->seconds < trial->median->seconds))
            trial->median = candidate;
    }
    return true;
}

/* ---- Its checks ---- */

static void check_burn_in(Trial *trial, const BurnIn *burn) {
    bool is_steady = burn->odd_runs == 0 && burn->checksum == trial->repeats[0].checksum;
    checks_add(&trial->checks, "burn-in", is_steady ? CHECK_PASS : CHECK_FAIL,
               "%" PRId64
               " run%s in %.1f s, at %.4g to %.4g ms/step; they %s on the bits of the first repeat",
               burn->runs, plural(burn->runs), burn->seconds, burn->fastest, burn->slowest,
               is_steady ? "all end" : "do not all end");
}

static void check_repeats(Trial *trial) {
    int other = 1;
    while (other < trial->repeat_count && trial->repeats[other].checksum == trial->repeats[0].checksum)
        other++;
    if (trial->repeat_count == 1)
        checks_add(&trial->checks, "repeats", CHECK_NOT_COMPARABLE, "there is only one");
    else if (other < trial->repeat_count)
        checks_add(&trial->checks, "repeats", CHECK_FAIL, "repeats 1 and %d end on different bits",
                   other + 1);
    else
        checks_add(&trial->checks, "repeats", CHECK_PASS, "all %d end on the same bits", trial->repeat_count);
}

static void check_expected(Trial *trial, const BenchFingerprint *fingerprint, const char *list) {
    BenchFingerprint expected;
    bench_fingerprint_find(list, fingerprint->workload, &expected);
    trial->obstacle = expected.workload[0] ? bench_fingerprint_obstacle(fingerprint, &expected)
                                           : "it has no part for this workload";
    if (trial->obstacle)
        checks_add(&trial->checks, "expect", CHECK_NOT_COMPARABLE, "%s", trial->obstacle);
    else
        checks_add(&trial->checks, "expect",
                   expected.checksum == fingerprint->checksum ? CHECK_PASS : CHECK_FAIL,
                   "the checksum is %016" PRIx64 ", and the other run's was %016" PRIx64,
                   fingerprint->checksum, expected.checksum);
}

static void compare_ranks(Bench *bench, Trial *trial, const BenchFingerprint *fingerprint) {
    const Comm *comm = bench->job->comm;
    const Check *failure = checks_first_failure(&trial->checks);
    Solo mine = {.seat = bench->job->machine.seat,
                 .fingerprint = *fingerprint,
                 .seconds = INFINITY,
                 .joules_per_step = trial->median ? outcome_speed(trial->median).joules_per_step : NAN,
                 .is_shared = comm->crowded || bench->job->machine.ranks_per_device > 1,
                 .suspicion = failure ? SUSPICION_WRONG : SUSPICION_NONE};
    if (failure)
        snprintf(mine.why, sizeof mine.why, "%.60s failed the %s check: %.160s", trial->name, failure->name,
                 failure->detail);
    for (int n = 0; n < trial->repeat_count; n++)
        mine.seconds = fmin(mine.seconds, trial->repeats[n].seconds);
    mine.ms_per_step = 1e3 * mine.seconds / (double)(trial->steps - trial->warmup);
    trial->solos = allocate(comm->size, sizeof *trial->solos);
    comm_allgather(comm, &mine, sizeof mine, trial->solos);
    suspects_find(trial->name, trial->solos, comm->size, &trial->checks);
    suspects_remember(bench->worst, trial->solos, comm->size);
}

bool trial_run(Bench *bench, Trial *trial, Error *error) {
    say("\n---- %s ----\n", printable(trial->name));
    Error failure = {0};
    BenchFingerprint fingerprint = {0};
    BurnIn burn = {.fastest = INFINITY};
    trial->repeats = allocate(bench->request.repeats, sizeof *trial->repeats);
    if (burn_in(bench, trial, &burn, &failure) && run_repeats(bench, trial, &failure)) {
        fingerprint = bench_fingerprint_make(trial->label, trial->system, &trial->repeats[0]);
        bench_fingerprint_format(&fingerprint, trial->fingerprint);
        if (trial->workload)
            workload_check_physics(trial->workload, &trial->repeats[0], &trial->checks);
        else
            checks_add(&trial->checks, "soundness", CHECK_PASS,
                       "the run has the verdict pass; a file has no reference energy");
        if (burn.runs)
            check_burn_in(trial, &burn);
        check_repeats(trial);
        if (bench->request.expect)
            check_expected(trial, &fingerprint, bench->request.expect);
    } else if (failure.status == STATUS_UNSOUND) {
        checks_add(&trial->checks, "soundness", CHECK_FAIL, "%s", failure.message);
    } else {
        *error = failure;
    }
    if (!comm_agree(bench->job->comm, error))
        return false;
    if (bench->request.each)
        compare_ranks(bench, trial, &fingerprint);
    return true;
}

void trial_destroy(Trial *trial) {
    for (int n = 0; n < trial->repeat_count; n++)
        outcome_destroy(&trial->repeats[n]);
    free(trial->repeats);
    free(trial->solos);
    model_destroy(&trial->model);
}
