#include "md/couple/bussi.h"

#include "physics/random.h"

void bussi_init(Bussi *bussi, const Model *model, int64_t degrees_of_freedom, Reduction *reduction) {
    Device *device = reduction->device;
    const Settings *settings = &model->settings;
    *bussi = (Bussi){.reduction = reduction,
                     .model = model,
                     .freedom = degrees_of_freedom,
                     .noise = device_allocate(device, NOISE_RING, sizeof(BathNoise))};
    bussi->arguments =
        (BussiArguments){.bussi = device_allocate(device, 1, sizeof(BussiState)),
                         .noise = bussi->noise,
                         .mass = model_mass(model),
                         .restrained_axes = model_restrained_axes(model),
                         .memory = exp(-BUSSI_INTERVAL * settings->dt / settings->coupling_time),
                         .is_gathered = reduction->transport->comm->size > 1};
}

/* The sum of `count` squared normal numbers, by Marsaglia and Tsang's method for the gamma distribution. */
static double chi_squared(uint64_t seed, int64_t step, int64_t count) {
    double d = 0.5 * (double)count - 1.0 / 3;
    for (uint32_t attempt = 1; count > 0; attempt += 2) {
        float normal[3];
        random_normals(random_bits(seed, RANDOM_BUSSI, attempt, step), normal);
        double x = normal[0];
        if (count == 1)
            return x * x;
        double v = pow(1 + x / sqrt(9 * d), 3);
        double uniform = random_uniform(random_bits(seed, RANDOM_BUSSI, attempt + 1, step).word[0]);
        if (v > 0 && log(uniform) < 0.5 * x * x + d * (1 - v + log(v)))
            return 2 * d * v;
    }
    return 0;
}

/* The bath pushes on every degree of freedom. One of them lies along the present velocities. */
static BathNoise noise_at(const Bussi *bussi, int64_t step) {
    const Settings *settings = &bussi->model->settings;
    double freedom = (double)bussi->freedom;
    double temperature = ramp_at(thermostat_ramp(settings), step);
    double mean_heat = 0.5 * (model_boltzmann(bussi->model) * temperature) * freedom;
    double fresh = (1 - bussi->arguments.memory) * mean_heat / freedom;
    float normal[3];
    random_normals(random_bits(settings->seed, RANDOM_BUSSI, 0, step), normal);
    return (BathNoise){sqrt(fresh) * normal[0],
                       fresh * chi_squared(settings->seed, step, bussi->freedom - 1)};
}

void bussi_draw_noise(Bussi *bussi, int64_t from_step, int64_t to_step) {
    BathNoise noise[NOISE_RING] = {{0}};
    for (int64_t n = from_step / BUSSI_INTERVAL + 1; n <= to_step / BUSSI_INTERVAL; n++)
        noise[n % NOISE_RING] = noise_at(bussi, n * BUSSI_INTERVAL);
    if (to_step / BUSSI_INTERVAL > from_step / BUSSI_INTERVAL)
        device_copy(bussi->reduction->device, bussi->noise, noise, sizeof noise);
}

void bussi_couple(Bussi *bussi) {
    Device *device = bussi->reduction->device;
    BussiArguments *arguments = &bussi->arguments;
    if (arguments->is_gathered) {
        LAUNCH(device, gather_motion, arguments, MOTION_SUMS);
        reduce_sum(bussi->reduction, (int64_t *)arguments->bussi->sums, 2 * MOTION_SUMS);
    }
    LAUNCH(device, draw_rescaling, arguments, 1);
}

Sum bussi_take_work(Bussi *bussi) {
    Device *device = bussi->reduction->device;
    Sum work;
    device_copy(device, &work, &bussi->arguments.bussi->work, sizeof work);
    device->backend->fill(&bussi->arguments.bussi->work, 0, sizeof work);
    return work;
}
