/* The thermostat of the settings and those of a protocol's groups, seen alike. */
#ifndef SLABMD_MD_INTEGRATE_BATHS_H
#define SLABMD_MD_INTEGRATE_BATHS_H

#include "device/device.h"
#include "model/freedom.h"

/* Those that work by this method, and their number. That of the settings has neither a temperature nor a
 * schedule. */
static inline int baths_with(const Model *model, BathMethod method, Bath baths[MOST_ITEMS]) {
    int count = 0;
    if (model->settings.thermostat == (method == BATH_BUSSI ? THERMOSTAT_BUSSI : THERMOSTAT_LANGEVIN))
        baths[count++] = (Bath){.part = WHOLE_SYSTEM,
                                .method = method,
                                .temperature = NAN,
                                .coupling_time = method == BATH_BUSSI ? model->settings.coupling_time : NAN};
    FOR_EACH (const Bath, bath, model->protocol.baths) {
        if (bath->method == method)
            baths[count++] = *bath;
    }
    return count;
}

static inline bool has_bath(const Model *model, BathMethod method) {
    Bath baths[MOST_ITEMS];
    return baths_with(model, method, baths) > 0;
}

/* For the host. A null bath has the temperature of the settings. */
static inline Timetable timetable_of(const Model *model, const Bath *bath) {
    if (bath && bath->schedule.rows)
        return (Timetable){.count = bath->schedule.rows,
                           .points = (const double(*)[2])bath->schedule.values,
                           .period = isnan(bath->period) ? 0 : bath->period,
                           .clock = model_clock(model, bath->start_time)};
    return (Timetable){.ramp = bath && !isnan(bath->temperature) ? (Ramp){.from = bath->temperature}
                                                                 : thermostat_ramp(&model->settings)};
}

/* For kernels. */
static inline Timetable timetable_upload(Device *device, const Model *model, const Bath *bath) {
    Timetable table = timetable_of(model, bath);
    if (table.count)
        table.points = device_upload(device, table.points, table.count, sizeof *table.points);
    return table;
}

#endif
