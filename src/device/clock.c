#include "device/clock.h"

#include <stdlib.h>
#include <time.h>

#include "base/memory.h"

const char *const phase_names[PHASE_COUNT] = {
    [PHASE_INTEGRATE] = "integrate", [PHASE_MIGRATE] = "migrate", [PHASE_HALO_PLAN] = "halo_plan",
    [PHASE_LISTS] = "lists",         [PHASE_PACK] = "pack",       [PHASE_EXCHANGE] = "exchange",
    [PHASE_UNPACK] = "unpack",       [PHASE_PAIRS] = "pairs",     [PHASE_HALO_PAIRS] = "halo_pairs",
    [PHASE_BONDED] = "bonded",       [PHASE_PME] = "pme",         [PHASE_REDUCE] = "reduce",
    [PHASE_MEASURE] = "measure",     [PHASE_OUTPUT] = "output",
};

double wall_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static const char *name_of(Phase phase) {
    return phase == PHASE_REPLAY ? "replayed steps" : phase_names[phase];
}

static void add_span(Clock *clock, Span span) {
    if (clock->trace && clock->timings.span_count < MAX_SPANS)
        clock->timings.spans[clock->timings.span_count++] = span;
}

static void account(Clock *clock, Phase phase, double start, double end) {
    if (phase == PHASE_REPLAY)
        clock->replayed += end - start;
    else
        clock->timings.seconds[phase] += end - start;
    add_span(clock, (Span){name_of(phase), 0, start, end});
}

static void stamp(Clock *clock) {
    clock->stamped[clock->stamps].phase = clock->phase;
    clock->stamped[clock->stamps].sampling = clock->sampling;
    clock->backend->stamp(clock->stamps++, name_of(clock->phase));
}

/* Brings the timings up to the present. */
static void catch_up(Clock *clock) {
    const Backend *backend = clock->backend;
    if (!backend->stamp) {
        double now = wall_clock();
        account(clock, clock->phase, clock->since, now);
        clock->since = now;
        return;
    }
    int last = clock->stamps;
    stamp(clock);
    backend->wait();
    double start = wall_clock() - backend->stamp_seconds(0, last);
    for (int n = 0; n < last; n++) {
        double seconds = backend->stamp_seconds(n, n + 1);
        account(clock, clock->stamped[n].phase, start, start + seconds);
        if (clock->stamped[n].sampling)
            clock->sampled[clock->stamped[n].phase] += seconds;
        start += seconds;
    }
    clock->stamps = 0;
    stamp(clock);
}

void clock_init(Clock *clock, const Backend *backend, bool trace) {
    *clock = (Clock){.backend = backend, .trace = trace, .phase = PHASE_OUTPUT, .since = wall_clock()};
    if (trace)
        clock->timings.spans = allocate(MAX_SPANS, sizeof(Span));
    if (backend->stamp)
        stamp(clock);
}

void clock_destroy(Clock *clock) {
    free(clock->timings.spans);
}

void clock_enter(Clock *clock, Phase phase) {
    if (clock->stopped || phase == clock->phase)
        return;
    if (!clock->backend->stamp || clock->stamps >= STAMP_COUNT - 2)
        catch_up(clock);
    clock->phase = phase;
    if (clock->backend->stamp)
        stamp(clock);
}

void clock_note_message(Clock *clock, const char *name, double start, double end) {
    add_span(clock, (Span){name, 1, start, end});
}

const Timings *clock_read(Clock *clock) {
    catch_up(clock);
    double sampled = 0;
    for (int phase = 0; phase < PHASE_COUNT; phase++)
        sampled += clock->sampled[phase];
    for (int phase = 0; phase < PHASE_COUNT; phase++) {
        double share = sampled > 0 ? clock->sampled[phase] / sampled : phase == PHASE_PAIRS;
        clock->timings.seconds[phase] += share * clock->replayed;
    }
    clock->replayed = 0;
    return &clock->timings;
}

void clock_reset(Clock *clock) {
    clock_read(clock);
    clock->timings = (Timings){.spans = clock->timings.spans, .span_count = clock->timings.span_count};
}
