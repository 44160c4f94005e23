/* The standard workloads of `bench`, and the checks by which a run of one is judged. */
#ifndef SLABMD_APP_BENCH_WORKLOADS_H
#define SLABMD_APP_BENCH_WORKLOADS_H

#include "app/report/outcome.h"

typedef struct {
    int64_t atoms, steps;
} WorkloadSize;

typedef struct {
    const char *name, *kind; /* the second is the generator's */
    WorkloadSize on_cpu, on_gpu;
    /* Per atom at step 0, and the same at any size, since the atoms start as copies of one cell.
     * tests/engine/test_bench.py recomputes it without slabmd. */
    double potential, tolerance;
    double drift; /* the most that the energy may change in 10,000 steps, over the kinetic energy */
    double coldest, hottest; /* the temperature of a large system, once the starting lattice has given way */
} Workload;

enum { USUAL_WORKLOADS = 3, WORKLOAD_COUNT = 4 }; /* the rest run only when named */
extern const Workload workloads[WORKLOAD_COUNT];

const Workload *workload_named(const char *name); /* or null */

typedef enum { CHECK_PASS, CHECK_FAIL, CHECK_NOT_COMPARABLE } CheckResult;

typedef struct {
    const char *name;
    CheckResult result;
    char detail[sizeof((Error *)0)->message];
} Check;

enum { MAX_CHECKS = 8 };

typedef struct {
    int count;
    Check items[MAX_CHECKS];
} Checks;

void checks_add(Checks *checks, const char *name, CheckResult result, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
const Check *checks_first_failure(const Checks *checks); /* null if there is none */

void workload_check_physics(const Workload *workload, const Outcome *outcome, Checks *checks);

#endif
