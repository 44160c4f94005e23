#include "app/run/inspection.h"

#include <stdlib.h>

#include "app/run/check_halo.h"
#include "app/run/explain.h"

Inspection inspection_create(const Comm *world, bool check_halo, bool explain) {
    const char *request = getenv("SLABMD_FLIP_BIT");
    char *comma = NULL;
    bool mine = request && strtol(request, &comma, 10) == world->rank && *comma == ',';
    Inspection inspection = {check_halo, {explain, explain}, mine ? strtoll(comma + 1, NULL, 10) : -1, mine};
    comm_max(world, &inspection.flip_step, 1);
    return inspection;
}

bool inspect_start(const Inspection *inspection, Simulation *simulation, Error *error) {
    return !inspection->check_halo || check_halo(simulation, error);
}

/* The lowest bit of one velocity. */
static void flip_bit(Simulation *simulation) {
    Device *device = &simulation->device;
    Motion *first = simulation->domain.atoms.arrays.motion;
    int32_t word = 0;
    device_copy(device, &word, first, sizeof word);
    word ^= 1;
    device_copy(device, first, &word, sizeof word);
}

bool advance_inspected(Inspection *inspection, Simulation *simulation, int64_t until,
                       const Listener *listener, Error *error) {
    bool *explain = inspection->explain;
    for (int64_t step = simulation_step(simulation); step < until && !simulation_was_stopped(simulation);) {
        int64_t pause =
            inspection->flip_step > step && inspection->flip_step < until ? inspection->flip_step : until;
        if (!simulation_advance(simulation,
                                inspection->check_halo || explain[0] || explain[1] ? step + 1 : pause,
                                listener, error))
            return false;
        step = simulation_step(simulation);
        bool rebuilt = simulation->runner.cursor.age == 0;
        if (explain[rebuilt])
            explain_step(simulation);
        explain[rebuilt] = false;
        if (inspection->check_halo && !check_halo(simulation, error))
            return false;
        if (step != inspection->flip_step)
            continue;
        if (inspection->flips_here)
            flip_bit(simulation);
        simulation_observe_velocities(simulation);
        inspection->flip_step = -1;
    }
    return true;
}
