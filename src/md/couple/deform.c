/* Straining the box at a set rate, as Couplings: the jump, and its closing one step later.
 * md/couple/deform_kernels.h has the method. */
#include "md/couple/deform_kernels.h"
#include "md/couple/strain.h"

static const double LARGEST_JUMP = 2e-4; /* of strain */

typedef struct {
    const Couplings *couplings;
    DeformArguments arguments;
} Deformer;

static void take_pressure(void *self) {
    Deformer *deformer = self;
    queue_pressure(deformer->couplings, &deformer->arguments.strain);
}

static void jump(void *self) {
    Deformer *deformer = self;
    LAUNCH(deformer->couplings->device, deform_box, &deformer->arguments, 1);
    queue_following_box(deformer->couplings, &deformer->arguments.strain);
}

static void close_last_jump(void *self) {
    Deformer *deformer = self;
    take_pressure(deformer);
    LAUNCH(deformer->couplings->device, close_jump, &deformer->arguments, 1);
}

static EdgeRule rule_of(const Model *model, const Deformation *given) {
    const double length = given->start_length;
    return (EdgeRule){.start_length = length,
                      .speed = isnan(given->length) ? given->speed + given->rate * length
                                                    : (given->length - length) / given->duration,
                      .true_rate = given->true_rate,
                      .duration = isnan(given->duration) ? INFINITY : given->duration,
                      .clock = model_clock(model, given->start_time),
                      .keeps_volume = given->keeps_volume};
}

/* These divide the intervals of most output, which then finds the box where it should be. */
static int interval_for(double strain_per_step) {
    static const int intervals[] = {50, 20, 10, 5, 2};
    for (size_t n = 0; n < sizeof intervals / sizeof *intervals; n++)
        if (intervals[n] * strain_per_step <= LARGEST_JUMP * (1 + 1e-9))
            return intervals[n];
    return 1;
}

/* The box has its new edges at the steps where the number modulo the period is the phase. */
static void add_jumps(Couplings *couplings, Deformer *deformer, int64_t period, int64_t phase) {
    couplings_add(couplings, (Coupling){.period = period,
                                        .phase = phase,
                                        .needs_virial = true,
                                        .act[ON_FULL_STEP] = close_last_jump,
                                        .self = deformer});
    couplings_add(couplings, (Coupling){.period = period,
                                        .phase = (phase + period - 1) % period,
                                        .needs_virial = true,
                                        .act = {[BEFORE_DRIFT] = take_pressure, [AFTER_DRIFT] = jump},
                                        .self = deformer});
}

void add_deformation(Couplings *couplings) {
    const Model *model = couplings->model;
    const Settings *settings = &model->settings;
    if (!model->protocol.deformations.count)
        return;
    DeformArguments arguments = {.strain = strain_create(couplings)};
    double fastest = 0, last_step = 0;
    FOR_EACH (const Deformation, given, model->protocol.deformations) {
        const EdgeRule rule = arguments.edges[deformed_axis(given)] = rule_of(model, given);
        fastest = fmax(fastest, fabs(rule.speed) / rule.start_length + fabs(rule.true_rate));
        double end = (double)rule.clock.step + ceil((rule.duration - rule.clock.time) / settings->dt - 1e-6);
        last_step = end <= MOST_STEPS ? fmax(last_step, end) : last_step;
    }
    const int interval = interval_for(fastest * settings->dt);
    arguments.last_step = (int64_t)last_step;
    if (settings->barostat.kind != BAROSTAT_NONE && barostat_interval(&settings->barostat, settings->dt) > 1)
        arguments.barostat_interval = barostat_interval(&settings->barostat, settings->dt);

    Deformer *deformer = couplings_allocate(couplings, sizeof *deformer);
    *deformer = (Deformer){couplings, arguments};
    add_jumps(couplings, deformer, interval, 0);
    if (arguments.last_step % interval != 0) /* once more, so that the last edges are exact */
        add_jumps(couplings, deformer, 2 * (int64_t)MOST_STEPS, arguments.last_step);
}
