/* Steps that the host does not watch, for a rank that is alone.
 *
 * A small system's step is shorter than a round trip to the GPU, so the host records a cycle once and queues
 * it many times over:
 *
 *     rebuild | forces, move | forces, move | forces, move | ...
 *                  slot 0         slot 1         slot 2
 *
 * The device keeps the step count. When a move finds the lists stale, the cycle's remaining slots do nothing,
 * and the next cycle's rebuild takes up from there. After a fault or a full list, or at the target, all
 * cycles do nothing. The host looks in between batches of cycles, to choose how many slots a cycle should
 * have. A CPU runs the same cycles without recording them, and simply leaves out the idle slots. */
#include "engine/engine.h"
#include "kernels/shared.h"

static const double BATCH_SECONDS =
    0.02; /* long enough to hide a look, short enough to notice a request to stop */

static void queue_cycle(Simulation *sim, int slots) {
    Device *device = &sim->device;
    View *view = &device->view;
    enter_phase(device, PHASE_MIGRATE);
    LAUNCH(device, open_rebuild, 1, slots);
    for (int slot = 0; slot < slots && !(device->backend->is_host && slot >= view->control->limit); slot++) {
        view->slot = slot;
        if (slot == 0)
            sort_alone(sim);
        pme_forces(sim); /* needs no lists, so a GPU runs it while they are built */
        if (slot == 0)
            queue_lists(sim);
        if (device->backend->is_host && !view->control->limit)
            break; /* a list was full */
        short_range_forces(sim);
        move(sim, MOVE_FINISH | MOVE_START);
    }
    view->slot = NOT_REPLAYING;
}

static void replay_cycle(Simulation *sim, int slots) {
    Device *device = &sim->device;
    void **recording = &sim->replay.recordings[slots];
    enter_phase(device, PHASE_REPLAY);
    if (!*recording) {
        device->clock.stopped = true;
        device->backend->begin_recording();
        queue_cycle(sim, slots);
        *recording = device->backend->end_recording();
        device->clock.stopped = false;
    }
    device->backend->replay(*recording);
}

/* See clock.h. */
static void sample_cycle(Simulation *sim, int slots) {
    Device *device = &sim->device;
    device->one_queue = device->clock.sampling = true;
    queue_cycle(sim, slots);
    device->one_queue = device->clock.sampling = false;
    enter_phase(device, PHASE_REPLAY);
}

static const Control *run_batch(Simulation *sim, int64_t until) {
    Device *device = &sim->device;
    Replay *replay = &sim->replay;
    Control *start = device->control;
    size_t first = offsetof(Control, limit);
    *start = (Control){.step = sim->step, .target = until};
    device->backend->copy((char *)device->view.control + first, (char *)start + first, sizeof *start - first);

    int slots = device->backend->is_host ? (int)MAX_SLOTS : replay->slots;
    int64_t needed = (until - sim->step + slots - 1) / slots;
    int cycles = needed < replay->batch ? (int)needed : replay->batch;
    /* A sample comes late in its batch, when the host is well ahead of the device and cannot hold it up.
     * It waits a while for a batch long enough for that. */
    bool sample = replay->batches++ >= replay->next_sample + (cycles > 2 ? 0 : 8);
    if (sample)
        replay->next_sample = 4 * replay->batches;
    for (int cycle = 0; cycle < cycles; cycle++) {
        if (device->backend->is_host)
            queue_cycle(sim, slots);
        else if (sample && cycle == greater(cycles - 2, 0))
            sample_cycle(sim, slots);
        else
            replay_cycle(sim, slots);
    }
    return device_read_control(device);
}

static int expected_life(const Lists *lists) {
    double speed = lists->usual_speed > 0 ? lists->usual_speed : lists->speed;
    return speed > 0 ? (int)fmax(1, fmin(0.5 * lists->skin / speed, MAX_SLOTS)) : MAX_SLOTS;
}

/* An idle slot costs a few empty launches, or with PME two whole transforms. Too few slots cost rebuilds. */
static void choose_slots(Simulation *sim, const Control *control, int cycles) {
    Replay *replay = &sim->replay;
    replay->cycles += cycles;
    replay->idle_slots += control->idle_slots + control->planned - control->limit;
    double idle = (double)replay->idle_slots / greater(replay->cycles, 1);
    double tolerated = sim->tables.has_mesh ? 0.25 : 1.0;
    if (replay->cycles < 16 && replay->idle_slots < 16 * tolerated &&
        expected_life(&sim->lists) <= replay->slots + 1)
        return;
    if (idle > tolerated)
        replay->slots = greater(1, replay->slots - (int)ceil(idle - tolerated));
    else if (idle < 0.1 * tolerated)
        replay->slots = lesser(greater(replay->slots + 1, expected_life(&sim->lists)), MAX_SLOTS);
    replay->cycles = replay->idle_slots = 0;
}

/* Enters and leaves in mid-step: drifted, with the forces still to be computed. */
void replay_steps(Simulation *sim, int64_t until) {
    Device *device = &sim->device;
    Replay *replay = &sim->replay;
    while (sim->step < until) {
        if (!replay->slots) {
            replay->slots = expected_life(&sim->lists);
            replay->batch = 1;
        }
        double began = wall_clock();
        const Control *control = run_batch(sim, until);
        double seconds = wall_clock() - began;
        int cycles = control->cycles + (control->limit > 0);
        sim->step = control->step + control->limit;
        sim->lists.age = control->limit ? control->limit : control->age;
        sim->lists.due = false;
        device->clock.timings.rebuilds += cycles;
        if (has_fault(control))
            break; /* the next review reports it */

        bool full = control->counts.overflowed;
        if (!full) {
            double moved = sqrt((double)float_of_bits(control->moved2));
            skin_observe(sim, moved);
            sim->lists.due = moved > 0.5 * sim->lists.skin;
            choose_slots(sim, control, cycles);
        }
        if (cycles == replay->batch)
            replay->batch = (int)fmax(1, fmin(fmin(2 * cycles, 128), cycles * BATCH_SECONDS / seconds + 1));
        if (full && sim->tables.has_mesh)
            mesh_clear(&sim->mesh); /* PME was cut short */
        if (skin_retune(sim) || full) {
            rebuild(sim);
            sim->lists.due = false;
        }
        if (watcher_says_stop(sim)) {
            stop_soon(sim);
            break;
        }
    }
}

/* A recording holds pointers and sizes, so it does not survive a change in either. */
void replay_forget(Simulation *sim) {
    Replay *replay = &sim->replay;
    for (int slots = 0; slots <= MAX_SLOTS; slots++)
        if (replay->recordings[slots])
            sim->device.backend->release_recording(replay->recordings[slots]);
    *replay = (Replay){0};
}
