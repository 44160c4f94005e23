#include "app/report/meter.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

static const double MOST_WATTS = 1000; /* of one package, which bounds how soon its counter can come round */

/* NVML is loaded by name, so that slabmd also starts where there is no driver. Its calls return 0 for
 * success. */
static double read_card(const char *uuid) {
    static bool is_tried;
    static int (*find_card)(const char *uuid, void **card);
    static int (*read_millijoules)(void *card, unsigned long long *energy);
    if (!is_tried) {
        is_tried = true;
        void *nvml = dlopen("libnvidia-ml.so.1", RTLD_NOW);
        int (*start)(void) = nvml ? dlsym(nvml, "nvmlInit_v2") : NULL;
        if (start && start() == 0) {
            find_card = dlsym(nvml, "nvmlDeviceGetHandleByUUID");
            read_millijoules = dlsym(nvml, "nvmlDeviceGetTotalEnergyConsumption");
        }
    }
    void *card = NULL;
    unsigned long long energy = 0;
    bool tells =
        find_card && read_millijoules && find_card(uuid, &card) == 0 && read_millijoules(card, &energy) == 0;
    return tells ? 1e-3 * (double)energy : NAN;
}

static bool read_line(const char *folder, const char *name, char *line, int size) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "r");
    if (!file)
        return false;
    bool has_line = fgets(line, size, file);
    fclose(file);
    return has_line;
}

static double read_joules(const char *folder, const char *name) {
    char line[32];
    return read_line(folder, name, line, sizeof line) ? 1e-6 * strtod(line, NULL) : NAN;
}

/* Other zones are parts of a package, or contain them all. Returns how many packages there are. */
static int read_packages(double *counters, double *ranges) {
    glob_t zones = {0};
    int count = 0;
    bool found = glob("/sys/class/powercap/intel-rapl:*", 0, NULL, &zones) == 0;
    for (size_t n = 0; found && n < zones.gl_pathc && count < MOST_PACKAGES; n++) {
        char name[32];
        if (!read_line(zones.gl_pathv[n], "name", name, sizeof name) || strncmp(name, "package", 7) != 0)
            continue;
        counters[count] = read_joules(zones.gl_pathv[n], "energy_uj");
        ranges[count++] = read_joules(zones.gl_pathv[n], "max_energy_range_uj");
    }
    globfree(&zones);
    return count;
}

Meter meter_start(const char *card) {
    Meter meter = {.card = card[0] ? card : NULL, .counter_count = 1, .read_at = wall_clock()};
    double ranges[MOST_PACKAGES];
    if (meter.card)
        meter.counters[0] = read_card(card);
    else
        meter.counter_count = read_packages(meter.counters, ranges);
    meter.joules = meter.counter_count && !isnan(meter.counters[0]) ? 0 : NAN;
    return meter;
}

static void add_packages(Meter *meter) {
    double counters[MOST_PACKAGES], ranges[MOST_PACKAGES], now = wall_clock();
    int count = read_packages(counters, ranges);
    for (int n = 0; n < count; n++) {
        double used = counters[n] - meter->counters[n];
        bool may_have_come_round = MOST_WATTS * (now - meter->read_at) > ranges[n];
        meter->joules += may_have_come_round ? NAN : used < 0 ? used + ranges[n] : used;
        meter->counters[n] = counters[n];
    }
    meter->joules = count == meter->counter_count ? meter->joules : NAN;
    meter->read_at = now;
}

void meter_keep_up(Meter *meter) {
    if (!meter->card && !isnan(meter->joules) && wall_clock() > meter->read_at + 1)
        add_packages(meter);
}

double meter_read(Meter *meter) {
    if (isnan(meter->joules))
        return NAN;
    if (meter->card)
        return read_card(meter->card) - meter->counters[0];
    add_packages(meter);
    return meter->joules;
}
