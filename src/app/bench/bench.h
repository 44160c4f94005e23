/* `slabmd bench`: a speed, a breakdown, and evidence that every rank computed the right answer.
 *
 * Each repeat starts afresh from the generator, so all must end on the same bits. Energies show that the
 * physics is right, equal repeats that no bit flipped by chance, and --expect that no node is wrong in the
 * same way every time. With --each the ranks do not share the work: every one does all of it, and
 * app/bench/suspects.h names those that differ. */
#ifndef SLABMD_APP_BENCH_BENCH_H
#define SLABMD_APP_BENCH_BENCH_H

#include "app/bench/bench_fingerprint.h"
#include "app/bench/suspects.h"
#include "app/bench/workloads.h"
#include "app/run/job.h"

enum { SCALING_STRONG, SCALING_WEAK };

typedef struct {
    int64_t atoms, steps, warmup, repeats; /* negative where the workload decides */
    int scaling;
    bool each;
    const char *expect;
    Job job;
} BenchRequest;

/* All the runs of one workload. */
typedef struct {
    const Workload *workload;
    int64_t atoms, steps, warmup;
    Model model;
    Outcome *repeats;
    int repeat_count;
    const Outcome *median; /* null unless all repeats ran to their end */
    char fingerprint[FINGERPRINT_SIZE];
    Checks checks;
    const char *obstacle; /* why --expect could not compare, or null */
    Solo *solos;          /* with --each, of every rank */
} Trial;

typedef struct {
    BenchRequest request;
    Job *job;    /* the request's */
    Comm alone;  /* with --each, the job's worker is this rank by itself */
    Solo *worst; /* with --each, of every rank */
    int trial_count;
    Trial trials[WORKLOAD_COUNT];
    char fingerprints[WORKLOAD_COUNT * FINGERPRINT_SIZE]; /* of the workloads that did not fail */
} Bench;

/* ---- Running (trial.c) */

/* Collective. An unsound run is the workload's FAIL, and the others still run. Any other error ends the
 * command. */
bool trial_run(Bench *bench, Trial *trial, Error *error);
void trial_destroy(Trial *trial);

/* ---- Telling the results (summary.c). These are local. */

extern const char *const scaling_names[];

void show_trial(const Trial *trial);
void show_summary(Bench *bench, Error *verdict); /* a trial that has not passed becomes the verdict */
bool report_bench(const Bench *bench, Error verdict, Error *error);

#endif
