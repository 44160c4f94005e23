#include "app/bench/workloads.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

enum { SETTLING_STEPS = 100, DRIFT_STEPS = 10000, DEVIATIONS = 5 };
static const double temperature_bias = 0.01; /* what a finite time step may add or take */

// clang-format off
const Workload workloads[WORKLOAD_COUNT] = {
    {"lj", "lj", .on_cpu = {32000, 500}, .on_gpu = {2048000, 1000},
     .potential = -6.332812, .tolerance = 1e-4, .drift = 1e-3, .coldest = 0.68, .hottest = 0.78},
    {"chain", "chain", .on_cpu = {32000, 1000}, .on_gpu = {2048000, 2000},
     .potential = 20.864216, .tolerance = 1e-4, .coldest = 0.99, .hottest = 1.01},
    {"water", "water", .on_cpu = {17496, 250}, .on_gpu = {331776, 1000},
     .potential = -12.948715, .tolerance = 1e-2, .drift = 5e-3, .coldest = 270, .hottest = 330},
    {"eam", "copper", .on_cpu = {32000, 200}, .on_gpu = {2048000, 500},
     .potential = -341.908159, .tolerance = 2e-3, .drift = 1e-2, .coldest = 760, .hottest = 860}};
// clang-format on

const Workload *workload_named(const char *name) {
    for (const Workload *workload = workloads; workload < workloads + WORKLOAD_COUNT; workload++)
        if (strcmp(workload->name, name) == 0)
            return workload;
    return NULL;
}

void checks_add(Checks *checks, const char *name, CheckResult result, const char *format, ...) {
    Check *check = &checks->items[checks->count++];
    check->name = name;
    check->result = result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(check->detail, sizeof check->detail, format, arguments);
    va_end(arguments);
}

const Check *checks_first_failure(const Checks *checks) {
    for (int n = 0; n < checks->count; n++)
        if (checks->items[n].result == CHECK_FAIL)
            return &checks->items[n];
    return NULL;
}

/* Every condition is written so that a NaN fails it. */
static CheckResult judged(bool condition) {
    return condition ? CHECK_PASS : CHECK_FAIL;
}

static void check_temperature(const Workload *workload, const Outcome *outcome, Checks *checks) {
    const EnergyRow *last = &outcome->last_row;
    if (last->step < SETTLING_STEPS) {
        checks_add(checks, "temperature", CHECK_NOT_COMPARABLE, "it takes %d steps to settle",
                   SETTLING_STEPS);
        return;
    }
    double noise = temperature_bias + DEVIATIONS * sqrt(2.0 / (double)outcome->degrees_of_freedom);
    double low = workload->coldest * (1 - noise), high = workload->hottest * (1 + noise);
    double temperature = last->energies.temperature;
    checks_add(checks, "temperature", judged(temperature >= low && temperature <= high),
               "%.4g at the end; %.4g to %.4g is right", temperature, low, high);
}

void workload_check_physics(const Workload *workload, const Outcome *outcome, Checks *checks) {
    const Energies *first = &outcome->rows[0].energies, *last = &outcome->last_row.energies;
    double potential = first->potential / (double)outcome->model->atoms;
    checks_add(checks, "energy", judged(fabs(potential - workload->potential) <= workload->tolerance),
               "%.6f per atom at step 0; the reference is %.6f, within %g", potential, workload->potential,
               workload->tolerance);
    if (outcome->model->settings.thermostat == THERMOSTAT_NONE) {
        double drift = (last->conserved - first->conserved) / first->kinetic;
        double allowed = workload->drift * fmax(1, (double)outcome->last_row.step / DRIFT_STEPS);
        checks_add(checks, "conservation", judged(fabs(drift) <= allowed),
                   "the energy changed by %.2g of the kinetic energy; %g is allowed", drift, allowed);
    }
    check_temperature(workload, outcome, checks);
}
