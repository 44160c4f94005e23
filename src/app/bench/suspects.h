/* `bench --each`: every rank has run a workload alone, and here their results are set side by side.
 *
 * Ranks are alike if they have one build and one kind of processor. They must then end on the same bits, so
 * the odd one out has computed wrongly, and no trusted reference is needed. Nothing here sends a message. */
#ifndef SLABMD_APP_BENCH_SUSPECTS_H
#define SLABMD_APP_BENCH_SUSPECTS_H

#include "app/bench/bench_fingerprint.h"
#include "app/bench/workloads.h"
#include "app/report/json.h"

typedef enum { SUSPICION_NONE, SUSPICION_SLOW, SUSPICION_WRONG } Suspicion; /* from best to worst */

/* What one rank made of one workload. */
typedef struct {
    Seat seat;
    BenchFingerprint fingerprint; /* its workload is empty if the run did not reach its end */
    double seconds, ms_per_step;  /* of the fastest repeat, which others' use of the machine disturbs least */
    double joules_per_step; /* of the median repeat; NaN unless the rank has its card or node to itself */
    bool is_shared;         /* the rank had to take turns on its core or card */
    Suspicion suspicion;    /* a rank that has failed a check of its own comes with this set */
    char why[256];
} Solo;

/* Sorts them. Of an even number, it is the less of the middle two: so of two ranks, the slower can be named.
 */
double lower_median(double *seconds, int count);

/* Marks the ranks that are wrong or slow, and adds the check "each". */
void suspects_find(const char *workload, Solo *solos, int ranks, Checks *checks);

/* `worst` has, for each rank, its gravest result so far. */
void suspects_remember(Solo *worst, const Solo *solos, int ranks);

/* Prints them, and makes a wrong one the verdict. */
void suspects_show(const Solo *worst, int ranks, Error *verdict);

/* As members of the open object: `suspects`; and `each`, with every rank's result. */
void suspects_report(Json *json, const Solo *worst, int ranks);
void solos_report(Json *json, const Solo *solos, int ranks);

#endif
