/* The thermostat of Bussi, Donadio and Parrinello (2007). It draws a new kinetic energy K' from the exact
 * solution of its stochastic equation over an interval, so that the interval costs no accuracy:
 *
 *     K' = (sqrt(c K) + sqrt(k) R)^2 + k X,    c = exp(-interval / time constant),    k = (1 - c) kT / 2
 *
 * R is a normal number, and X the sum of squares of one for each other degree of freedom. K includes the half
 * kicks' energy (md/observe/kinetics.h). All velocities are then multiplied by the root of K' / K. */
#ifndef SLABMD_MD_COUPLE_BUSSI_KERNELS_H
#define SLABMD_MD_COUPLE_BUSSI_KERNELS_H

#include "md/couple/rescaling_kernels.h"
#include "physics/timetable.h"

typedef struct {
    union {
        State state;
        RescaleArguments rescale;
    };
    int64_t freedom; /* degrees of */
    double memory;   /* c */
    double boltzmann;
    Timetable temperature;
    uint64_t seed;
    uint32_t first_number; /* of its random numbers, which sets each bath apart */
} BussiArguments;

INLINE RandomBits bussi_bits(const BussiArguments *bussi, uint32_t number) {
    return random_bits(bussi->seed, RANDOM_BUSSI, bussi->first_number + number, current_step(&bussi->state));
}

INLINE double bussi_normal(const BussiArguments *bussi, uint32_t number) {
    float normal[3];
    random_normals(bussi_bits(bussi, number), normal);
    return normal[0];
}

/* The sum of `count` squared normal numbers, by Marsaglia and Tsang's method for the gamma distribution. */
INLINE double chi_squared(const BussiArguments *bussi, int64_t count) {
    double d = 0.5 * (double)count - 1.0 / 3;
    for (uint32_t attempt = 1; count > 0; attempt += 2) {
        double x = bussi_normal(bussi, attempt);
        if (count == 1)
            return x * x;
        double root = 1 + x / sqrt(9 * d), v = root * root * root;
        double uniform = random_uniform(bussi_bits(bussi, attempt + 1).word[0]);
        if (v > 0 && log(uniform) < 0.5 * x * x + d * (1 - v + log(v)))
            return 2 * d * v;
    }
    return 0;
}

/* One thread. */
INLINE void draw_rescaling(const BussiArguments *bussi, int thread) {
    (void)thread;
    int64_t step = current_step(&bussi->state);
    Kinetics now = present_kinetics(&bussi->rescale);
    double energy = heat_of(now) + now.kick_energy;
    double fresh = (1 - bussi->memory) * 0.5 * bussi->boltzmann * timetable_at(&bussi->temperature, step);
    double root = sqrt(bussi->memory * energy) + sqrt(fresh) * bussi_normal(bussi, 0);
    double drawn = root * root + fresh * chi_squared(bussi, bussi->freedom - 1);
    Rescaling rescaling = *bussi->rescale.rescaling = rescaling_by(now, drawn / energy);
    note_work(&bussi->state, ((double)rescaling.factor * rescaling.factor - 1) * heat_of(now));
}

#define BUSSI_KERNELS(X) X(draw_rescaling, BussiArguments, is_idle)
BUSSI_KERNELS(DECLARE_KERNEL)

#endif
