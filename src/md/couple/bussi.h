/* The host's side of Bussi's thermostat (md/couple/bussi_kernels.h). */
#ifndef SLABMD_MD_COUPLE_BUSSI_H
#define SLABMD_MD_COUPLE_BUSSI_H

#include "comm/reduction.h"
#include "md/couple/bussi_kernels.h"
#include "model/model.h"

typedef struct {
    Reduction *reduction;
    const Model *model;
    int64_t freedom;
    BussiArguments arguments;
    BathNoise *noise; /* the device's ring */
} Bussi;

/* The longest stretch for which the noise can be drawn in advance. */
enum { LONGEST_BUSSI_STRETCH = BUSSI_INTERVAL * (NOISE_RING - 1) };

void bussi_init(Bussi *bussi, const Model *model, int64_t degrees_of_freedom, Reduction *reduction);

/* Before a stretch, for the couplings after its first step and up to its last. */
void bussi_draw_noise(Bussi *bussi, int64_t from_step, int64_t to_step);

/* Collective. Queues the way from the atoms' sums to BussiState.rescaling. */
void bussi_couple(Bussi *bussi);

/* The energy added to the whole system since the last call. */
Sum bussi_take_work(Bussi *bussi);

#endif
