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
#include "base/memory.h"
#include "model/ewald.h"

enum { SEED = 1 };

static bool show_progress(void *unused, int64_t step) {
    (void)unused;
    progress_update(step);
    return false;
}

static bool time_steps(Stage *stage, const Trial *trial, Error *error) {
    const Listener stop = {.should_stop = show_progress, .context = NULL};
    if (!stage_advance(stage, trial->warmup, &stop, error))
        return false;
    outcome_start_clock(stage->outcome, stage->simulation);
    if (!stage_advance(stage, trial->steps, &stop, error))
        return false;
    outcome_stop_clock(stage->outcome, stage->simulation);
    outcome_note_energies(stage->outcome, stage->simulation);
    stage_finish(stage);
    return simulation_conclude(stage->simulation, error);
}

/* The model is the same every time, so the trial keeps the latest. */
static bool run_once(const Bench *bench, Trial *trial, Outcome *outcome, Error *error) {
    const EngineOptions *engine = &bench->job->engine;
    int stretch[3] = {1, 1, bench->request.scaling == SCALING_WEAK ? bench->job->comm->size : 1};
    if (bench->request.scaling == SCALING_WEAK && engine->simulation.grid[0])
        memcpy(stretch, engine->simulation.grid, sizeof stretch);
    Model model;
    Share share;
    if (!load_generated(bench->job->worker.comm,
                        (Order){.kind = trial->workload->kind, .atoms = trial->atoms}, stretch, SEED, &model,
                        &share, error))
        return false;
    model_destroy(&trial->model);
    trial->model = model;
    trial->model.settings.steps = trial->steps;
    if (!ewald_choose(&trial->model, error)) {
        free(share.atoms);
        return false;
    }
    if (trial->repeat_count == 0)
        show_model(&trial->model);
    Stage stage = {.job = bench->job, .model = &trial->model, .outcome = outcome};
    bool sound = stage_start(&stage, &share, error);
    outcome->input = trial->workload->name;
    progress_begin(PROGRESS_AUTO, 0, trial->steps);
    sound = sound && time_steps(&stage, trial, error);
    progress_end();
    stage_destroy(&stage);
    return sound;
}

static bool run_repeats(const Bench *bench, Trial *trial, Error *error) {
    int count = (int)bench->request.repeats;
    trial->repeats = allocate(count, sizeof *trial->repeats);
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
                 .is_shared = comm->crowded || bench->job->machine.ranks_per_device > 1,
                 .suspicion = failure ? SUSPICION_WRONG : SUSPICION_NONE};
    if (failure)
        snprintf(mine.why, sizeof mine.why, "%s failed the %s check: %.200s", trial->workload->name,
                 failure->name, failure->detail);
    for (int n = 0; n < trial->repeat_count; n++)
        mine.seconds = fmin(mine.seconds, trial->repeats[n].seconds);
    mine.ms_per_step = 1e3 * mine.seconds / (double)(trial->steps - trial->warmup);
    trial->solos = allocate(comm->size, sizeof *trial->solos);
    comm_allgather(comm, &mine, sizeof mine, trial->solos);
    suspects_find(trial->workload->name, trial->solos, comm->size, &trial->checks);
    suspects_remember(bench->worst, trial->solos, comm->size);
}

bool trial_run(Bench *bench, Trial *trial, Error *error) {
    say("\n---- %s ----\n", trial->workload->name);
    Error failure = {0};
    BenchFingerprint fingerprint = {0};
    if (run_repeats(bench, trial, &failure)) {
        fingerprint = bench_fingerprint_make(trial->workload->name, &trial->repeats[0]);
        bench_fingerprint_format(&fingerprint, trial->fingerprint);
        workload_check_physics(trial->workload, &trial->repeats[0], &trial->checks);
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
