/* `slabmd bench`: a speed, a breakdown, and evidence that every rank computed the right answer.
 *
 * Each repeat starts afresh from the generator or the file, so all must end on the same bits. Energies show
 * that the physics is right, equal repeats that no bit flipped by chance, and --expect that no node is wrong
 * in the same way every time. With --each the ranks do not share the work: every one does all of it, and
 * app/bench/suspects.h names those that differ. */
#ifndef SLABMD_APP_BENCH_BENCH_H
#define SLABMD_APP_BENCH_BENCH_H

#include "app/bench/bench_fingerprint.h"
#include "app/bench/links.h"
#include "app/bench/suspects.h"
#include "app/bench/workloads.h"
#include "app/run/job.h"

enum { SCALING_STRONG, SCALING_WEAK };
enum { MOST_TRIALS = 8 };

typedef struct {
    int64_t atoms, steps, warmup, repeats; /* negative where the workload decides */
    int scaling;
    int copies[3];  /* of a file */
    double burn_in; /* seconds, for all workloads together */
    bool each, links;
    const char *expect;
    Job job;
} BenchRequest;

/* All the runs of one workload. */
typedef struct {
    const Workload *workload; /* a standard one, or else null, */
    const char *path;         /* and a system file */
    const char *name;
    char label[8]; /* in a fingerprint */
    int64_t atoms, steps, warmup;
    int stretch[3];  /* under weak scaling, the grid of ranks; else ones */
    uint64_t system; /* a hash of a file's contents */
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
    Trial trials[MOST_TRIALS];
    Links links;
    char fingerprints[MOST_TRIALS * FINGERPRINT_SIZE]; /* of the workloads that did not fail */
} Bench;

/* ---- Running (trial.c) */

/* Collective. Settles the trial's box. It reads a file once, so that a bad one is refused before any workload
 * has run. */
bool trial_prepare(Bench *bench, Trial *trial, Error *error);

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
