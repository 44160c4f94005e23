#include "device/timers.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"

#define PHASE_OVERLAPPED PHASE_COUNT

const char *const phase_names[PHASE_COUNT] = {
    [PHASE_INTEGRATE] = "integrate", [PHASE_MIGRATE] = "migrate", [PHASE_HALO_PLAN] = "halo_plan",
    [PHASE_LISTS] = "lists",         [PHASE_PACK] = "pack",       [PHASE_EXCHANGE] = "exchange",
    [PHASE_UNPACK] = "unpack",       [PHASE_PAIRS] = "pairs",     [PHASE_HALO_PAIRS] = "halo_pairs",
    [PHASE_BONDED] = "bonded",       [PHASE_PME] = "pme",         [PHASE_REDUCE] = "reduce",
    [PHASE_MEASURE] = "measure",     [PHASE_OUTPUT] = "output",
};

static const char *name_of(Phase phase) {
    return phase == PHASE_OVERLAPPED ? "overlapped steps" : phase_names[phase];
}

static void add_span(Timers *timers, Span span) {
    if (timers->trace && timers->timings.span_count < MAX_SPANS)
        timers->timings.spans[timers->timings.span_count++] = span;
}

static void account(Timers *timers, Phase phase, double start, double end) {
    if (phase == PHASE_OVERLAPPED)
        timers->overlapped += end - start;
    else
        timers->timings.seconds[phase] += end - start;
    add_span(timers, (Span){name_of(phase), 0, start, end});
}

static void stamp(Timers *timers) {
    timers->stamped[timers->stamps].phase = timers->phase;
    timers->stamped[timers->stamps].sampling = timers->sampling;
    timers->backend->queues->stamp(timers->stamps++, name_of(timers->phase));
}

/* Brings the timings up to the present. */
static void catch_up(Timers *timers) {
    const Queues *queues = timers->backend->queues;
    if (!queues) {
        double now = wall_clock();
        account(timers, timers->phase, timers->since, now);
        timers->since = now;
        return;
    }
    int last = timers->stamps;
    stamp(timers);
    timers->backend->wait();
    double start = wall_clock() - queues->stamp_seconds(0, last);
    for (int n = 0; n < last; n++) {
        double seconds = queues->stamp_seconds(n, n + 1);
        account(timers, timers->stamped[n].phase, start, start + seconds);
        if (timers->stamped[n].sampling && timers->stamped[n].phase != PHASE_OVERLAPPED)
            timers->sampled[timers->stamped[n].phase] += seconds;
        start += seconds;
    }
    timers->stamps = 0;
    stamp(timers);
}

void timers_init(Timers *timers, const Backend *backend, bool trace) {
    *timers = (Timers){.backend = backend, .trace = trace, .phase = PHASE_OUTPUT, .since = wall_clock()};
    if (trace)
        timers->timings.spans = allocate(MAX_SPANS, sizeof(Span));
    if (backend->queues)
        stamp(timers);
}

void timers_destroy(Timers *timers) {
    free(timers->timings.spans);
}

void timers_enter(Timers *timers, Phase phase) {
    if (timers->overlapping || phase == timers->phase)
        return;
    if (!timers->backend->queues || timers->stamps >= STAMP_COUNT - 2)
        catch_up(timers);
    timers->phase = phase;
    if (timers->backend->queues)
        stamp(timers);
}

/* Whatever phase a rank is in, the time that it waits for others goes to one of the two that say so. */
void timers_note_wait(void *context, bool begins) {
    Timers *timers = context;
    if (begins)
        timers->interrupted = timers->phase;
    if (timers->interrupted != PHASE_EXCHANGE)
        timers_enter(timers, begins ? PHASE_REDUCE : timers->interrupted);
}

void timers_overlap(Timers *timers, bool overlapping) {
    if (overlapping)
        timers_enter(timers, PHASE_OVERLAPPED);
    timers->overlapping = overlapping;
}

void timers_note_message(Timers *timers, const char *name, double start, double end) {
    add_span(timers, (Span){name, 1, start, end});
}

const Timings *timers_read(Timers *timers) {
    catch_up(timers);
    double sampled = 0;
    for (int phase = 0; phase < PHASE_COUNT; phase++)
        sampled += timers->sampled[phase];
    for (int phase = 0; phase < PHASE_COUNT; phase++) {
        double share = sampled > 0 ? timers->sampled[phase] / sampled : phase == PHASE_PAIRS;
        timers->timings.seconds[phase] += share * timers->overlapped;
    }
    timers->overlapped = 0;
    return &timers->timings;
}

void timers_reset(Timers *timers) {
    timers_read(timers);
    timers->timings = (Timings){.spans = timers->timings.spans, .span_count = timers->timings.span_count};
}
