/* The results of `bench`, on the terminal and in its report. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "app/bench/bench.h"
#include "app/report/report.h"
#include "app/report/results.h"
#include "app/report/terminal.h"

static const double MUCH_SCATTER = 0.1;

const char *const scaling_names[] = {"strong", "weak"};
static const char *const result_names[] = {"pass", "fail", "not comparable"};
static const char *const result_marks[] = {"PASS", "FAIL", "not comparable"};

/* A workload does not pass if the comparison that was asked for could not be made. */
static CheckResult trial_result(const Trial *trial) {
    if (checks_first_failure(&trial->checks))
        return CHECK_FAIL;
    return trial->obstacle ? CHECK_NOT_COMPARABLE : CHECK_PASS;
}

/* Of the repeats' times: from the fastest to the slowest, as a share of the median. */
static double scatter(const Trial *trial) {
    double least = INFINITY, most = 0;
    for (int n = 0; n < trial->repeat_count; n++) {
        least = fmin(least, trial->repeats[n].seconds);
        most = fmax(most, trial->repeats[n].seconds);
    }
    return (most - least) / trial->median->seconds;
}

void show_trial(const Trial *trial) {
    say("\n");
    for (const Check *check = trial->checks.items; check < trial->checks.items + trial->checks.count; check++)
        say("  %-13s %s: %s\n", check->name, result_marks[check->result], check->detail);
    if (checks_first_failure(&trial->checks))
        return;
    show_phases(trial->median);
    show_speed(trial->median);
    say("Each repeat ");
    for (int n = 0; n < trial->repeat_count; n++)
        say(" %.4g", outcome_speed(&trial->repeats[n]).ms_per_step);
    say(" ms/step\n");
    if (scatter(trial) > MUCH_SCATTER)
        say("Note         the repeats scatter by %.0f%%: something else is using the machine, or the run is "
            "too "
            "short\n",
            100 * scatter(trial));
}

static int slowest_rank(const Trial *trial, int ranks) {
    int slowest = 0;
    for (int rank = 1; rank < ranks; rank++)
        slowest = trial->solos[rank].ms_per_step > trial->solos[slowest].ms_per_step ? rank : slowest;
    return slowest;
}

/* A job is as fast as its slowest rank, so under --each that rank's speed is the one to tell. */
static void show_speed_and_verdict(const Trial *trial, int ranks) {
    int slowest = trial->solos ? slowest_rank(trial, ranks) : 0;
    double ms_per_step =
        trial->solos ? trial->solos[slowest].ms_per_step : outcome_speed(trial->median).ms_per_step;
    say(" %#10.4g %#22.4g  %s", ms_per_step, 1e-3 * (double)trial->model.atoms / ms_per_step,
        result_marks[trial_result(trial)]);
    if (trial->solos && ranks > 1)
        say("; %s rank %d on %s",
            trial->solos[slowest].suspicion == SUSPICION_SLOW ? "SLOW on" : "the slowest is", slowest,
            printable(trial->solos[slowest].seat.host));
    say("\n");
}

void show_summary(Bench *bench, Error *verdict) {
    int width = 9;
    for (int n = 0; n < bench->trial_count; n++)
        width = greater(width, (int)strlen(bench->trials[n].name));
    say("\n%-*s %11s %10s %22s  %s\n", width, "workload", "atoms", "ms/step", "million atom-steps/s",
        "verdict");
    for (const Trial *trial = bench->trials; trial < bench->trials + bench->trial_count; trial++) {
        const Check *failure = checks_first_failure(&trial->checks);
        say("%-*s %11" PRId64, width, printable(trial->name), trial->model.atoms);
        if (failure) {
            say(" %10s %22s  FAIL\n", "-", "-");
            bool bits_differ = strcmp(failure->name, "expect") == 0 ||
                               strcmp(failure->name, "repeats") == 0 || strcmp(failure->name, "burn-in") == 0;
            error_set(verdict, STATUS_UNSOUND, "%s failed the %s check: %s%s", trial->name, failure->name,
                      failure->detail,
                      bits_differ ? "; `bench --each` on the same nodes names the faulty one" : "");
            continue;
        }
        show_speed_and_verdict(trial, bench->job->comm->size);
        size_t used = strlen(bench->fingerprints);
        snprintf(bench->fingerprints + used, sizeof bench->fingerprints - used, "%s%s", used ? "," : "",
                 trial->fingerprint);
    }
    if (bench->fingerprints[0])
        say("\nChecksum, for --expect:\n%s\n", bench->fingerprints);
    /* The first error counts, so a failure goes before this. */
    for (const Trial *trial = bench->trials; trial < bench->trials + bench->trial_count; trial++)
        if (trial->obstacle)
            error_set(verdict, STATUS_INPUT, "--expect cannot be compared with %s: %s", trial->name,
                      trial->obstacle);
}

static void report_trial(Json *json, const Trial *trial, int ranks) {
    bool passed = !checks_first_failure(&trial->checks);
    json_open(json, NULL, '{');
    json_string(json, "name", trial->name);
    json_string(json, "verdict", result_names[trial_result(trial)]);
    json_string(json, "checksum", trial->fingerprint[0] ? trial->fingerprint : NULL);
    json_number(json, "reference_potential_per_atom", trial->workload ? trial->workload->potential : NAN);
    json_open(json, "checks", '{');
    for (const Check *check = trial->checks.items; check < trial->checks.items + trial->checks.count;
         check++) {
        json_open_row(json, check->name, '{');
        json_string(json, "result", result_names[check->result]);
        json_string(json, "detail", check->detail);
        json_close(json, '}');
    }
    json_close(json, '}');
    json_open_row(json, "repeats_ms_per_step", '[');
    for (int n = 0; passed && n < trial->repeat_count; n++)
        json_number(json, NULL, outcome_speed(&trial->repeats[n]).ms_per_step);
    json_close(json, ']');
    json_number(json, "repeats_scatter", passed ? scatter(trial) : NAN);
    if (trial->solos)
        solos_report(json, trial->solos, ranks);
    report_run(json, passed ? trial->median : &trial->repeats[0], passed);
    json_close(json, '}');
}

bool report_bench(const Bench *bench, Error verdict, Error *error) {
    Json json;
    if (!json_create(&json, bench->job->outputs.paths[OUTPUT_REPORT], error))
        return false;
    json_open(&json, NULL, '{');
    report_verdict(&json, &verdict,
                   result_names[verdict.status == STATUS_INPUT ? CHECK_NOT_COMPARABLE : CHECK_FAIL]);
    json_string(&json, "checksum", bench->fingerprints[0] ? bench->fingerprints : NULL);
    json_string(&json, "scaling", scaling_names[bench->request.scaling]);
    report_job(&json, &bench->job->machine);
    if (bench->request.each)
        suspects_report(&json, bench->worst, bench->job->comm->size);
    if (bench->request.links)
        links_report(&json, &bench->links);
    json_open(&json, "workloads", '[');
    for (int n = 0; n < bench->trial_count; n++)
        report_trial(&json, &bench->trials[n], bench->job->comm->size);
    json_close(&json, ']');
    json_close(&json, '}');
    return json_commit(&json, bench->job->outputs.paths[OUTPUT_REPORT], error);
}
